"""Positions in a mind's history, each with its checksum and its archive."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from fastapi.responses import StreamingResponse
from pydantic import Field

from noema_core.api import models
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import FOLDING_SERVICES, ServiceName
from noema_core.base.values import Moment, StrictModel
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.events.history import SnapshotTaken
from noema_core.hosting import queries
from noema_core.hosting.queries import Page
from noema_core.log import exports
from noema_gateway.backend.rpc import all_of
from noema_gateway.http.calls import Call, Id, M, Mind, Reading, Writing, api_router
from noema_gateway.http.guard import needs

router = api_router("history")

ARCHIVE = f"{M}/snapshots/{{id}}/archive"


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
    snapshot.archive = await _archived_where_possible(call, mind, snapshot.seq)
    return snapshot


async def _archived_where_possible(
    call: Call, mind: str, seq: int
) -> dict[str, models.ArchivedPart]:
    """The archive's parts, by service. A service that fails must not prevent a snapshot."""

    async def by(service: ServiceName) -> queries.ArchiveSummary | None:
        if not await call.gateway.services.is_running(service):
            return None
        try:
            query = queries.Archive(service=service, position=seq // EVENTS_PER_COMMIT)
            return await call.ask_as_job(query, mind)
        except (Refusal, Unavailable):
            return None

    return _shown(await asyncio.gather(*map(by, FOLDING_SERVICES)))


def _shown(archives: Sequence[queries.ArchiveSummary | None]) -> dict[str, models.ArchivedPart]:
    return {
        service: models.ArchivedPart(records=each.records, checksum=each.checksum)
        for service, each in zip(FOLDING_SERVICES, archives, strict=True)
        if each
    }


@router.get(ARCHIVE, openapi_extra=needs("operate"), response_class=StreamingResponse)
async def read_archive(mind: Mind, id: Id, call: Reading) -> StreamingResponse:
    """Every record that a service held for the mind at the snapshot, in plain text."""
    # As JSON, because the order of its fields is part of the file's checksum.
    snapshot = await call.one_as_json(mind, models.SNAPSHOTS, id)
    position = snapshot["seq"] // EVENTS_PER_COMMIT
    asked = (queries.Archive(service=each, position=position) for each in FOLDING_SERVICES)
    archives = await all_of(call.ask_as_job(each, mind) for each in asked)
    parts = {service: part.as_json() for service, part in _shown(archives).items()}
    heading = {"format": "noema-snapshot", "version": 1, **snapshot, "archive": parts}

    async def lines() -> AsyncIterator[bytes]:
        writer = exports.ExportWriter("records")
        yield writer.heading(heading)
        for service, archive in zip(FOLDING_SERVICES, archives, strict=True):
            for number in range(archive.parts):
                query = queries.ArchivePart(
                    service=service, position=position, checksum=archive.checksum, number=number
                )
                part = await call.ask(query, mind)
                yield writer.lines(part.encode().splitlines())
        yield writer.ending()

    named = {"Content-Disposition": f'attachment; filename="{mind}.snapshot.jsonl"'}
    return StreamingResponse(lines(), media_type=exports.MEDIA_TYPE, headers=named)


@router.delete(ARCHIVE, openapi_extra=needs("operate"))
async def drop_archive(mind: Mind, id: Id, call: Reading) -> models.Snapshot:
    """Frees its space. The snapshot stays, and its archive is made again if it is read."""
    snapshot = await call.one(mind, models.SNAPSHOTS, id)
    position = snapshot.seq // EVENTS_PER_COMMIT
    drops = (queries.DropArchive(service=each, position=position) for each in FOLDING_SERVICES)
    await all_of(call.ask(each, mind) for each in drops)
    return snapshot
