"""Positions in a mind's history, each with its checksum and its archive."""

from pydantic import Field

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.values import Moment, StrictModel
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.events.history import SnapshotTaken
from noema_core.hosting import queries
from noema_core.hosting.queries import Page
from noema_gateway.http.calls import Call, M, Mind, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.routes.archives import archived_where_possible

router = api_router("history")


class NewSnapshot(StrictModel):
    """The position to take a snapshot at. By default it is now."""

    seq: int | None = Field(default=None, ge=0, description="Through this event's commit.")
    at: Moment | None = Field(default=None, description="Up to this time.")
    label: str = Field(default="", max_length=200)


async def capture_of(call: Call, mind: str, seq: int | None = None) -> queries.CapturedMind:
    head = await call.gateway.log.head()
    if seq is not None and seq // EVENTS_PER_COMMIT > head:
        raise Refusal(422, "seq: the log has not come that far")
    through = head if seq is None else seq // EVENTS_PER_COMMIT
    return await call.ask_as_job(queries.CaptureMind(through=through), mind)


async def capture_of_snapshot(call: Call, mind: str, id: str) -> queries.CapturedMind:
    snapshot = await call.one(mind, models.SNAPSHOTS, id)
    captured = await capture_of(call, mind, snapshot.seq)
    if captured.capture.checksum != snapshot.checksum:
        raise Refusal(409, "the log no longer matches the snapshot's checksum; run `noema verify`")
    return captured


async def _last_seq_by(call: Call, mind: str, sent: NewSnapshot) -> int | None:
    if sent.at is None:
        return sent.seq
    if sent.seq is not None:
        raise Refusal(422, "give seq or at, and not both")
    later = await call.listed(mind, models.EVENTS, Page(since=sent.at, limit=1))
    return max(0, later.items[0].seq - EVENTS_PER_COMMIT) if later.items else None


@router.post(f"{M}/snapshots", openapi_extra=needs("operate"))
async def take_snapshot(
    mind: Mind, call: Writing, sent: NewSnapshot | None = None
) -> models.Snapshot:
    """Of now, or of any past position. The mind goes on running."""
    sent = sent or NewSnapshot()
    captured = await capture_of(call, mind, await _last_seq_by(call, mind, sent))
    taken = SnapshotTaken(capture=captured.capture, label=sent.label, by=call.by)
    outcome = await call.write(mind, [taken])
    snapshot = await call.one(mind, models.SNAPSHOTS, outcome.event_ids[0])
    snapshot.archive = await archived_where_possible(call, mind, snapshot.seq)
    return snapshot
