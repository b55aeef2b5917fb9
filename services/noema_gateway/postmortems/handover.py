"""Gathers what a shift hands over: what has happened since a time, and whatever is still open."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any

from noema_core import briefing
from noema_core.api import models
from noema_core.api.models import M, Resource
from noema_core.base.values import EPOCH
from noema_core.events.incidents import WHOLE_MIND
from noema_core.hosting.internal_lists import ENDINGS, MindProfile
from noema_gateway.postmortems.records import Reader, downtimes

_AGE = attrgetter("created_at")
_IDS_AT_ONCE = 500
# What ended in the period, and was for no incident, is looked for this far back.
_BEGUN_WITHIN = timedelta(days=7)


async def _with_ids(reader: Reader, resource: Resource[M], ids: Iterable[str | None]) -> list[M]:
    wanted = tuple(dict.fromkeys(filter(None, ids)))
    parts = (wanted[at : at + _IDS_AT_ONCE] for at in range(0, len(wanted), _IDS_AT_ONCE))
    return [each for part in parts for each in await reader.all(resource, ids=part)]


async def _with_status(reader: Reader, resource: Resource[M], *statuses: str) -> list[M]:
    return [e for one in statuses for e in await reader.all(resource, filters={"status": one})]


async def handover(reader: Reader, mind: MindProfile, since: datetime) -> models.HandoverReport:
    async def recent(
        resource: Resource[Any], begun: datetime, ended_at: str, *live: str
    ) -> list[Any]:
        """Those that have one of the `live` statuses, or ended in the period."""
        found = [
            each
            for each in await reader.all(resource, since=begun)
            if (getattr(each, ended_at) or each.created_at) >= since
        ]
        distinct = {each.id: each for each in found + await _with_status(reader, resource, *live)}
        return sorted(distinct.values(), key=_AGE)

    opened = await _with_status(reader, models.INCIDENTS, *briefing.OPEN)
    ids = [each.id for each in [*opened, *await reader.all(ENDINGS, since=since)]]
    incidents = sorted(await _with_ids(reader, models.INCIDENTS, ids), key=briefing.urgency)
    outages = await _with_ids(reader, models.OUTAGES, (each.outage_id for each in incidents))
    both: list[models.Incident | models.Outage] = [*incidents, *outages]
    # Notes on what is still open are wanted however old they are.
    earliest = min([since, *(each.created_at for each in both)])
    unended = {each.id for each in both if each.closed_at is None}
    done = await reader.all(models.ACTIVITY, since=earliest)
    activity = [each for each in done if each.created_at >= since or each.about_id in unended]
    begun = max(earliest, EPOCH + _BEGUN_WITHIN) - _BEGUN_WITHIN
    return models.HandoverReport(
        mind=mind.mind,
        mind_origin=str(mind.origin) if mind.origin else None,
        since=since,
        incidents=incidents,
        outages=sorted(outages, key=_AGE),
        approvals=await recent(models.APPROVALS, begun, "ended_at", "pending"),
        executions=await recent(models.EXECUTIONS, begun, "ended_at", "started", "outcome_unknown"),
        silences=await recent(models.SILENCES, EPOCH, "until", "active"),
        paused=mind.is_paused,
        capability_requests=await _with_status(reader, models.CAPABILITY_REQUESTS, "pending"),
        proposals=await _with_status(reader, models.PROPOSALS, "open"),
        activity=[each for each in activity if each.about_id != WHOLE_MIND],
        stats=await reader.all(models.OUTAGE_STATS, since=earliest),
        changes=await reader.all(models.REPORTED_CHANGES, since=since),
        pauses=[each for each in activity if each.about_id == WHOLE_MIND],
        downtimes=await downtimes(reader.call, max(since, mind.created_at)),
    )
