"""A mind's history as a file, and a new mind from such a file."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Query, Request
from fastapi.responses import StreamingResponse

from noema_core.api import models
from noema_core.base.clock import log_clock
from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.events.history import MindImported
from noema_core.hosting import queries
from noema_core.log import exports
from noema_core.log.bootstrap import carry_in
from noema_core.log.codec import CommitTooLarge
from noema_gateway.backend.import_check import check_import
from noema_gateway.http.calls import M, Mind, Reading, Writing, WritingCall, api_router
from noema_gateway.http.guard import needs, takes
from noema_gateway.routes.forks import create_from_history
from noema_gateway.routes.minds import get_mind
from noema_gateway.routes.snapshots import capture_of, capture_of_snapshot

router = api_router("history")


@router.get(f"{M}/export", openapi_extra=needs("operate"), response_class=StreamingResponse)
async def export(
    mind: Mind, call: Reading, snapshot_id: Annotated[str | None, Query(max_length=256)] = None
) -> StreamingResponse:
    """One file with the mind's whole history, or that up to a snapshot, in plain text."""
    captured = (
        capture_of_snapshot(call, mind, snapshot_id) if snapshot_id else capture_of(call, mind)
    )
    capture = (await captured).capture
    through = capture.seq // EVENTS_PER_COMMIT
    shared = await call.ask_as_job(queries.GlobalRules(through=through), mind)
    heading = exports.ExportHeading(mind=mind, capture=capture, global_rules=shared)

    async def lines() -> AsyncIterator[bytes]:
        writer = exports.ExportWriter()
        yield writer.heading(heading)
        async for events in call.pages(mind, models.EVENTS):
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
async def import_mind(mind: Mind, request: Request, call: Writing) -> models.Mind:
    """Makes a new mind from an export. It takes no rule, grant or approval from the file."""
    file = await asyncio.to_thread(exports.read_export, await request.body())
    gateway = call.gateway
    if held := await gateway.minds.profile(mind):
        same_file = held.origin and held.origin.checksum == file.checksum
        if same_file and await _is_a_repeat(call, mind):
            return await get_mind(mind, call)
        raise Refusal(409, f"there is already a mind named {mind}")
    try:
        await check_import(gateway.services, file, mind, call.by)
    except CommitTooLarge:
        raise Refusal(413, "an event in the file is too large for one entry of the log") from None
    imported = await carry_in(gateway.log, gateway.codec, file, mind, call.by, log_clock)
    return await create_from_history(call, mind, imported, file.definition)


async def _is_a_repeat(call: WritingCall, mind: str) -> bool:
    """Whether this caller's Idempotency-Key made the mind."""
    if not call.idempotency:
        return False
    id = derive_id(call.idempotency.key, mind, MindImported.event_type, 0)
    query = queries.Receipts(service=MindImported.owner, ids=[id], answered=False)
    return any(await call.ask(query, mind))
