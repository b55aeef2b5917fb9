import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from weakref import WeakValueDictionary

import orjson

from noema_core.base.clock import Clock, log_clock
from noema_core.base.errors import error_location
from noema_core.base.masking.structures import masked_json
from noema_core.base.masking.text import masked
from noema_core.base.storable import storable, storable_text
from noema_core.base.values import Json, format_duration
from noema_core.decider.rules import Effect
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.events.dry_runs import DryRunCompleted
from noema_core.events.envelope import Payload
from noema_core.events.execution import ToolEvent, ToolExecuted, ToolFailed, ToolOutcomeUnknown
from noema_core.runtime.effects import TryAgain
from noema_executor.capabilities.prometheus import Prometheus
from noema_executor.capabilities.tool import Call, Inconclusive, Tool, ToolError
from noema_executor.decider.investigations import Investigate
from noema_executor.decider.service_graph import ReadGraph
from noema_executor.decider.state import MAX_TRIES, DryRunJob, Job
from noema_executor.evidence.investigator import Investigator
from noema_executor.evidence.service_graph import read_graph

MAX_OUTPUT_BYTES = 64 * 1024
# Cancelling a write would not undo it, and even a late result is worth having.
_WRITE_GRACE = timedelta(minutes=5)
# A read's result counts only while its authorisation lasts. After that it would be run again.
_MAX_READ_TIME = timedelta(minutes=4, seconds=30)
_MAX_DRY_RUN_TIME = timedelta(seconds=30)
_MAX_REASON_CHARACTERS = 2000
# Writes have their own concurrency limit, which one mind's hanging backend cannot use up.
_MAX_WRITES, _MAX_WRITES_PER_MIND = 256, 64


@dataclass(frozen=True, slots=True)
class _Retry:
    job: Job
    number: int


class Performer:
    """Runs a tool or an investigation, and turns whatever happens into an event."""

    def __init__(
        self,
        tools: Sequence[Tool],
        clock: Clock = log_clock,
        investigator: Investigator | None = None,
        prometheus: Prometheus | None = None,
    ) -> None:
        """With no investigator, an investigation ranks only what its request holds."""
        self._investigate = investigator or Investigator({}, None, clock, in_thread=False)
        self._prometheus = prometheus
        self._tools = {tool.capability.name: tool for tool in tools}
        self._clock = clock
        self._slots = asyncio.Semaphore(_MAX_WRITES)
        self._mind_slots = WeakValueDictionary[str, asyncio.Semaphore]()

    async def __call__(self, effect: Effect) -> Payload:
        if isinstance(effect.job, Investigate):
            return await self._investigate(effect.job)
        if isinstance(effect.job, ReadGraph):
            return await read_graph(self._prometheus, effect.job)
        if isinstance(effect.job, _Retry):
            return await self._run(effect.job.job, effect.job.number)
        if isinstance(effect.job, DryRunJob):
            return await self._dry_run(effect.job)
        job: Job = effect.job
        # Only writes set this. The runtime limits how many reads run at once.
        if not effect.bounds_itself:
            return await self._run(job)
        own = self._mind_slots.setdefault(job.mind, asyncio.Semaphore(_MAX_WRITES_PER_MIND))
        async with own, self._slots:
            return await self._run(job)

    async def _dry_run(self, job: DryRunJob) -> DryRunCompleted | ToolFailed:
        """An action that cannot be shown is not put to anyone, whatever the reason."""
        tool = self._tools.get(job.capability)
        if tool is None or tool.dry_run is None:
            return ToolFailed(**job.about, error="this executor has no such capability")
        try:
            async with asyncio.timeout(_MAX_DRY_RUN_TIME.total_seconds()):
                found = await tool.dry_run(Call(job.id, job.target, job.parameters, job.mind))
            shown = DryRun.model_validate(_capped(found.model_dump(mode="json")))
            return DryRunCompleted(dry_run_id=job.id, request_id=job.request_id, dry_run=shown)
        except Exception as error:
            reason = _reason(error, _MAX_DRY_RUN_TIME)
            return ToolFailed(**job.about, error=f"its dry run failed: {reason}")

    async def _run(self, job: Job, number: int = 1) -> ToolEvent:
        about, tool = job.about, self._tools.get(job.capability)
        if tool is None:
            return ToolFailed(**about, error="this executor has no such capability")
        if self._clock() >= job.start_by:
            return ToolFailed(**about, error="the executor was too busy to begin it in time")
        capability = tool.capability
        writes = capability.access == "write"
        timeout = capability.timeout
        limit = timeout + _WRITE_GRACE if writes else min(timeout, _MAX_READ_TIME)
        # Only the decider retries a write, since each try must be announced in the log.
        may_retry = capability.idempotent and not writes
        tries = min(MAX_TRIES, _MAX_READ_TIME // limit) if may_retry else 1
        call = Call(job.id, job.target, job.parameters, job.mind, job.dry_run)
        try:
            async with asyncio.timeout(limit.total_seconds()):
                output = _capped(await tool.run(call))
            return ToolExecuted(**about, output=output, trust=capability.output_trust)
        except Exception as error:
            if isinstance(error, TimeoutError) and number < tries and self._clock() < job.start_by:
                raise TryAgain(_Retry(job, number + 1)) from None
            if writes and not isinstance(error, ToolError):
                return ToolOutcomeUnknown(**about, reason=_reason(error, limit))
            return ToolFailed(**about, error=_reason(error, limit))


def _reason(error: Exception, limit: timedelta) -> str:
    if isinstance(error, ToolError | Inconclusive):
        return masked(storable_text(str(error)))[:_MAX_REASON_CHARACTERS]
    if isinstance(error, TimeoutError):
        return f"no answer came in {format_duration(limit)}"
    return f"the tool broke ({error_location(error)})"


def _capped(output: Json) -> Json:
    # Masked first, as a secret that is cut in two may no longer look like one.
    cleaned: Json = masked_json(storable(output, lenient=True))
    data = orjson.dumps(cleaned)
    if len(data) <= MAX_OUTPUT_BYTES:
        return cleaned
    return {"truncated": True, "start": data[: MAX_OUTPUT_BYTES // 2].decode(errors="ignore")}
