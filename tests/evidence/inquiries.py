"""Requests for investigations, and a way to run one as the executor does."""

import zlib
from datetime import UTC, datetime, timedelta
from unittest.mock import AsyncMock

from noema_core.domain.dependencies import Edge
from noema_core.events.investigations import (
    InvestigationAuthorised,
    InvestigationRequested,
    Suspect,
    SuspectAlert,
)
from noema_core.sandbox.virtual_time import START
from noema_diagnosis.evidence import parse_evidence
from noema_executor.decider.investigations import Investigate
from noema_executor.evidence.investigator import Investigator


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC)


def requested(*suspects, since=START, outage="outage", alert=None, **more):
    """The first suspect is alerting, and depends on the others."""
    first, *others = placed = [Suspect(name=e) if isinstance(e, str) else e for e in suspects]
    firing = {"subject": first.name, "name": "HighErrorRate", "since": since} | (alert or {})
    return InvestigationRequested(
        outage_id=outage,
        incident_ids=("incident",),
        alerts=(SuspectAlert(**firing),),
        suspects=tuple(placed),
        edges=tuple(Edge(subject=first.name, target=each.name) for each in others),
        **more,
    )


def job(request, capabilities, id="investigation"):
    """With every read allowed."""
    names = tuple(each.name for each in request.suspects)
    allowed = InvestigationAuthorised(
        investigation_id=id,
        outage_id=request.outage_id,
        allowed=dict.fromkeys(capabilities, names),
        expires_at=START + timedelta(days=10_000),
    )
    return Investigate("atlas", request, allowed)


async def investigate(executor, request, now=None, only=None):
    """Gives the event, and the evidence as it was stored."""

    def clock():
        return moment(now) if now else datetime.now(UTC)

    registry, store = executor.registry, AsyncMock()
    investigator = Investigator(registry.readers, store, clock, hide=registry.secrets.hide)
    event = await investigator(job(request, [only] if only else registry.readers))
    assert store.put.called, event.ranking.unread
    *place, content = store.put.call_args.args
    assert place == ["atlas", event.investigation_id, event.evidence_digest]
    return event, parse_evidence(zlib.decompress(content))
