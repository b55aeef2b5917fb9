"""Runs an investigation: every source at once, within one limit on time."""

import asyncio
from collections.abc import Mapping
from copy import copy
from dataclasses import fields, replace
from functools import partial

import structlog

from noema_core.base.clock import Clock, wall_clock
from noema_core.base.errors import Unavailable, error_location
from noema_core.domain.diagnosis import KUBERNETES_INSPECT, LOGS_PATTERNS, METRICS_RANGE
from noema_core.events.investigations import InvestigationCompleted
from noema_executor.decider.investigations import Investigate, without_evidence
from noema_executor.evidence.conclusion import Conclusion, Hide, conclude
from noema_executor.evidence.reading import Gathered, Inquiry, Reader
from noema_executor.evidence.store import EvidenceStore

# In a storm, a few that finish are worth more than many that are all cut off.
_AT_ONCE = 4
# With the reading, the ranking and the storing, these keep an investigation within a minute.
_MAX_WAIT_S = 25
_MAX_READING_S = 25
_MAX_STORING_S = 5
# After this long, a slow source is awaited only if the others have shown no cause.
_PATIENCE_S = 8
_SOURCES = {
    METRICS_RANGE: "The metrics",
    LOGS_PATTERNS: "The logs",
    KUBERNETES_INSPECT: "The state in Kubernetes",
    "service.status": "The status",
}

logger = structlog.get_logger()


class Investigator:
    """Reads what policy allowed, ranks it, and stores it. It always gives a result."""

    def __init__(
        self,
        readers: Mapping[str, Reader],
        store: EvidenceStore | None,
        clock: Clock = wall_clock,
        *,
        hide: Hide = str,
        in_thread: bool = True,
    ) -> None:
        """A virtual clock would jump while a thread ranks, so a sandbox uses none, and no store."""
        self._readers, self._store, self._clock = readers, store, clock
        self._hide, self._in_thread = hide, in_thread
        self._slots = asyncio.Semaphore(_AT_ONCE)
        self._running: dict[tuple[str, str], asyncio.Task[InvestigationCompleted]] = {}

    async def __call__(self, job: Investigate) -> InvestigationCompleted:
        key = job.mind, job.request.outage_id
        if earlier := self._running.get(key):
            earlier.cancel()
        task = self._running[key] = asyncio.create_task(self._investigate(job))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            if self._running.get(key) is task:
                del self._running[key]
        if task.cancelled():
            reason = "a later investigation replaced it"
        elif error := task.exception():
            reason = f"the investigation broke ({error_location(error)})"
            logger.error("an investigation failed", mind=job.mind, error=error_location(error))
        else:
            return task.result()
        return without_evidence(job.authorisation.investigation_id, job.request.outage_id, reason)

    async def _investigate(self, job: Investigate) -> InvestigationCompleted:
        try:
            async with asyncio.timeout(_MAX_WAIT_S):
                await self._slots.acquire()
        except TimeoutError:
            found = Gathered()
            found.miss("The evidence", "too many investigations were under way")
            conclusion = await self._conclude(job, found, self._inquiry(job))
        else:
            try:
                conclusion = await self._read(job)
            finally:
                self._slots.release()
        event = conclusion.event
        try:
            async with asyncio.timeout(_MAX_STORING_S):
                stored = event.investigation_id, event.evidence_digest, conclusion.content
                if self._store:
                    await self._store.put(job.mind, *stored)
        except (Unavailable, TimeoutError):
            # The page needs the ranking more than anyone needs the file.
            logger.warning("evidence could not be stored", mind=job.mind)
        return event

    def _inquiry(self, job: Investigate) -> Inquiry:
        request, now = job.request, self._clock().timestamp()
        at = min(request.alerts[0].since.timestamp(), now) if request.alerts else now
        return Inquiry(job.mind, request.to_read, at, now, request.alerts)

    async def _read(self, job: Investigate) -> Conclusion:
        inquiry, found, tasks = self._inquiry(job), Gathered(), {}
        for name, allowed in job.authorisation.allowed.items():
            if name in self._readers:
                suspects = [each for each in inquiry.suspects if each.name in allowed]
                reading = self._read_source(name, replace(inquiry, suspects=suspects), found)
                tasks[name] = asyncio.create_task(reading)
        clock = asyncio.get_running_loop().time
        began = clock()
        try:
            for limit_s in (_PATIENCE_S, _MAX_READING_S):
                if tasks:
                    await asyncio.wait(tasks.values(), timeout=max(began + limit_s - clock(), 0))
                # A copy, since the slow readers go on while it is ranked.
                so_far = Gathered(*(copy(getattr(found, each.name)) for each in fields(found)))
                slow = [name for name, task in tasks.items() if not task.done()]
                for name in slow:
                    so_far.miss(_SOURCES[name], f"no full answer came in {limit_s} s")
                conclusion = await self._conclude(job, so_far, inquiry)
                if not slow or conclusion.event.ranking.trusted_cause:
                    break
            return conclusion
        finally:
            for task in tasks.values():
                task.cancel()

    async def _read_source(self, name: str, inquiry: Inquiry, found: Gathered) -> None:
        with found.reading(_SOURCES[name]):
            await self._readers[name](inquiry, found)

    async def _conclude(self, job: Investigate, found: Gathered, inquiry: Inquiry) -> Conclusion:
        work = partial(conclude, job, found, inquiry.at, inquiry.now, self._hide)
        return await asyncio.to_thread(work) if self._in_thread else work()
