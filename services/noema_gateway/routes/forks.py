"""Forking and cloning minds."""

from noema_core.api import models
from noema_core.base.names import Slug
from noema_core.base.values import StrictModel
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.events.history import MindBegun, MindForked
from noema_core.hosting import queries
from noema_core.log.bootstrap import beginning
from noema_gateway.http.calls import Id, M, Mind, Writing, WritingCall, api_router
from noema_gateway.http.guard import needs
from noema_gateway.routes.minds import get_mind
from noema_gateway.routes.snapshots import capture_of, capture_of_snapshot

router = api_router("history")


class NewMind(StrictModel):
    """The name of the fork to make."""

    slug: Slug


@router.post(f"{M}/snapshots/{{id}}/forks", openapi_extra=needs("operate"))
async def fork(mind: Mind, id: Id, sent: NewMind, call: Writing) -> models.Mind:
    """The new mind has the snapshot's past, and no rule, grant or approval."""
    return await _fork(call, mind, sent.slug, await capture_of_snapshot(call, mind, id), id)


@router.post(f"{M}/clones", openapi_extra=needs("operate"))
async def clone(mind: Mind, sent: NewMind, call: Writing) -> models.Mind:
    """A fork of now."""
    return await _fork(call, mind, sent.slug, await capture_of(call, mind), None)


async def _fork(
    call: WritingCall, mind: str, slug: str, captured: queries.CapturedMind, id: str | None
) -> models.Mind:
    call.credential.require("operate", slug)
    through = captured.capture.seq // EVENTS_PER_COMMIT
    forked = MindForked(
        parent=mind, through=through, root=captured.root, snapshot_id=id, by=call.by
    )
    return await create_from_history(call, slug, forked, captured.definition)


async def create_from_history(
    call: WritingCall, slug: str, begun: MindBegun, definition: MindFile
) -> models.Mind:
    await call.begin(slug, beginning(begun, definition, slug))
    return await get_mind(slug, call)
