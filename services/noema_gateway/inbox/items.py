"""Reads the whole records of the matters on one page, and of no others."""

import asyncio
from collections import Counter
from collections.abc import Iterable

from noema_core import briefing
from noema_core.api import models
from noema_core.api.models import M
from noema_core.base.values import Json
from noema_gateway.inbox.matters import Matter, likeness
from noema_gateway.inbox.reader import InboxReader, Records

_MAX_INCIDENTS = 4
_MAX_APPROVALS = 2


def _among(records: Records[M], outlines: Iterable[Json], id: str = "id") -> list[M]:
    keys = ((each["mind"], each.get(id, "")) for each in outlines)
    return [records[key] for key in keys if key in records]


def _title(item: models.InboxItem) -> str:
    if item.incidents:
        return briefing.headline(item.incidents[0], item.outage)
    if item.proposal:
        return item.proposal.summary
    asked = item.grant_request or next(iter(item.approvals), None)
    return briefing.action_of(asked) if asked else "It cannot be read just now"


async def items_of(
    reader: InboxReader, matters: list[Matter], pending: list[Json]
) -> list[models.InboxItem]:
    """`pending` has the outlines of all approvals, by which those that are alike are counted."""
    members = [each for one in matters for each in one.incidents[:_MAX_INCIDENTS]]
    asked = [each for one in matters for each in one.approvals[:_MAX_APPROVALS]]

    def leads(kind: str) -> list[Json]:
        return [one.lead for one in matters if one.kind == kind]

    incidents, outages, approvals, requests, proposals = await asyncio.gather(
        reader.whole(models.INCIDENTS, members),
        reader.whole(models.OUTAGES, members, "outage_id"),
        reader.whole(models.APPROVALS, asked),
        reader.whole(models.CAPABILITY_REQUESTS, leads("grant_request")),
        reader.whole(models.PROPOSALS, leads("proposal")),
    )
    alike = Counter(map(likeness, pending))

    def item(matter: Matter) -> models.InboxItem:
        lead = matter.lead
        outage = next(iter(_among(outages, [lead], "outage_id")), None)
        made = models.InboxItem(
            id=matter.id,
            mind=lead["mind"],
            mind_origin=lead["mind_origin"],
            kind=matter.kind,
            state=matter.state,
            title="",
            severity=matter.severity,
            since=matter.since,
            outage=outage if outage and briefing.says_more(outage) else None,
            incidents=_among(incidents, matter.incidents),
            incident_count=len(matter.incidents),
            approvals=_among(approvals, matter.approvals),
            approval_count=len(matter.approvals),
            alike=alike[likeness(matter.approvals[0])] - 1 if matter.approvals else 0,
            grant_request=requests.get((lead["mind"], lead["id"])),
            proposal=proposals.get((lead["mind"], lead["id"])),
        )
        made.title = _title(made)
        made.since = min([made.since, *(e.since for one in made.incidents for e in one.alerts)])
        return made

    return [*map(item, matters)]
