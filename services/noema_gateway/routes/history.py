"""Snapshots, and the minds that begin from a past: forks, clones and imports."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import Query, Request
from fastapi.responses import StreamingResponse
from pydantic import Field

from noema_core import exports
from noema_core.clock import wall_clock
from noema_core.definition.mind_file import MindFile
from noema_core.errors import Refusal
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.events.history import Capture, MindBegun, MindForked, MindImported, SnapshotTaken
from noema_core.hosting.queries import Page
from noema_core.log.beginnings import beginning, carry_in
from noema_core.log.codec import CommitTooLarge
from noema_core.names import FOLDING_SERVICES, Slug
from noema_core.values import Json, Moment, Written
from noema_gateway.calls import Call, Id, M, Mind, Reading, Writing, WritingCall, api_router
from noema_gateway.comparing import differences
from noema_gateway.guard import needs, takes
from noema_gateway.paging import every, listed, one, pages
from noema_gateway.routes.minds import get_mind

router = api_router("history")


class NewSnapshot(Written):
    seq: int | None = Field(default=None, ge=0, description="Through this event's commit.")
    at: Moment | None = Field(default=None, description="Up to this time.")
    label: str = Field(default="", max_length=200)


class NewMind(Written):
    slug: Slug


async def _capture(call: Call, mind: str, seq: int | None = None) -> Json:
    head = await call.gateway.log.head()
    if seq is not None and seq // EVENTS_PER_COMMIT > head:
        raise Refusal(422, "seq: the log has not come that far")
    through = head if seq is None else seq // EVENTS_PER_COMMIT
    return dict(await call.ask_at_length("snapshot", "capture", mind, through=through))


async def _as_snapshot(call: Call, mind: str, id: str) -> Json:
    snapshot = await one(call, "snapshot", mind, "snapshots", id)
    captured = await _capture(call, mind, snapshot["seq"])
    if captured["capture"]["checksum"] != snapshot["checksum"]:
        raise Refusal(409, "the log no longer matches the snapshot's checksum; run `noema verify`")
    return captured


async def _last_seq_by(call: Call, mind: str, sent: NewSnapshot) -> int | None:
    if sent.at is None:
        return sent.seq
    if sent.seq is not None:
        raise Refusal(422, "give seq or at, and not both")
    later = await listed(call, "snapshot", mind, Page(view="events", since=sent.at, limit=1))
    return max(0, later["items"][0]["seq"] - EVENTS_PER_COMMIT) if later["items"] else None


@router.post(f"{M}/snapshots", openapi_extra=needs("operate"))
async def take_snapshot(mind: Mind, call: Writing, sent: NewSnapshot | None = None) -> Json:
    """Of now, or of any past position. The mind goes on running."""
    sent = sent or NewSnapshot()
    captured = await _capture(call, mind, await _last_seq_by(call, mind, sent))
    taken = SnapshotTaken(capture=captured["capture"], label=sent.label, by=call.by)
    outcome = await call.write(mind, [taken])
    return await one(call, "snapshot", mind, "snapshots", outcome.event_ids[0])


@router.post(f"{M}/snapshots/{{id}}/forks", openapi_extra=needs("operate"))
async def fork(mind: Mind, id: Id, sent: NewMind, call: Writing) -> Json:
    """The new mind has the snapshot's past, and no rule, grant or approval."""
    return await _fork(call, mind, sent.slug, await _as_snapshot(call, mind, id), id)


@router.post(f"{M}/clones", openapi_extra=needs("operate"))
async def clone(mind: Mind, sent: NewMind, call: Writing) -> Json:
    """A fork of now."""
    return await _fork(call, mind, sent.slug, await _capture(call, mind), None)


async def _fork(call: WritingCall, mind: str, slug: str, captured: Json, id: str | None) -> Json:
    call.credential.require("operate", slug)
    through = captured["capture"]["seq"] // EVENTS_PER_COMMIT
    forked = MindForked(
        parent=mind, through=through, root=captured["root"], snapshot_id=id, by=call.by
    )
    return await _begin(call, slug, forked, MindFile.model_validate(captured["definition"]))


async def _begin(call: WritingCall, slug: str, begun: MindBegun, definition: MindFile) -> Json:
    await call.begin(slug, beginning(begun, definition, slug))
    return await get_mind(slug, call)


@router.get(f"{M}/compare/{{other}}", openapi_extra=needs("read"))
async def compare(mind: Mind, other: Mind, call: Reading) -> Json:
    """How two minds' present beliefs differ."""
    call.credential.require("read", other)
    beliefs = [await every(call, "cognition", each, "beliefs") for each in (mind, other)]
    return {"mind": mind, "other": other, **differences(*beliefs)}


@router.get(f"{M}/export", openapi_extra=needs("operate"), response_class=StreamingResponse)
async def export(
    mind: Mind, call: Reading, snapshot_id: Annotated[str | None, Query(max_length=256)] = None
) -> StreamingResponse:
    """One file with the mind's whole history, or that up to a snapshot, in plain text."""
    captured = _as_snapshot(call, mind, snapshot_id) if snapshot_id else _capture(call, mind)
    capture = Capture.model_validate((await captured)["capture"])

    async def lines() -> AsyncIterator[bytes]:
        writer = exports.Writer()
        yield writer.heading(exports.Heading(mind=mind, capture=capture))
        async for events in pages(call, "snapshot", mind, "events"):
            yield writer.events(each for each in events if each["seq"] <= capture.seq)
            if events and events[-1]["seq"] >= capture.seq:
                break
        yield writer.ending()

    named = {"Content-Disposition": f'attachment; filename="{mind}.noema.jsonl"'}
    return StreamingResponse(lines(), media_type=exports.MEDIA_TYPE, headers=named)


@router.post(
    f"{M}/import",
    openapi_extra=needs("operate", exports.MAX_EXPORT_BYTES, "raw") | takes(exports.MEDIA_TYPE),
)
async def import_mind(mind: Mind, request: Request, call: Writing) -> Json:
    """Makes a new mind from an export. It takes no rule, grant or approval from the file."""
    file = await asyncio.to_thread(exports.read_export, await request.body())
    if held := await call.gateway.minds.profile(mind):
        if call.idempotency and (held["origin"] or {}).get("checksum") == file.checksum:
            return await get_mind(mind, call)
        raise Refusal(409, f"there is already a mind named {mind}")
    gateway = call.gateway
    try:
        rehearse = partial(_rehearse, call, mind)
        imported = await carry_in(
            gateway.log, gateway.codec, file, mind, call.by, wall_clock, rehearse
        )
    except CommitTooLarge:
        raise Refusal(413, "an event in the file is too large for one entry of the log") from None
    return await _begin(call, mind, imported, file.definition)


async def _rehearse(call: Call, mind: str, imported: MindImported) -> None:
    """Has the services try the file, since one that failed later would quarantine the mind."""
    services, asked = call.gateway.services, imported.model_dump(mode="json")
    tries = [
        services.ask_at_length(service, "rehearse", mind, asked, imported.through)
        for service in FOLDING_SERVICES
        if await services.is_running(service)
    ]
    for outcome in await asyncio.gather(*tries, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
