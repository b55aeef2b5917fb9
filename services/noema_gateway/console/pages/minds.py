"""The list of minds, and each mind's overview and inner state."""

import re
from contextlib import suppress

from fastapi import Response

from noema_core.base.errors import Refusal
from noema_core.base.values import Json
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import PageContext, Visiting, unchanged
from noema_gateway.console.pages.inbox import Filters, read_inbox
from noema_gateway.console.times import tick
from noema_gateway.http.calls import M, Mind
from noema_gateway.http.internal_api import RECORD_ID

_MAX_LISTED = 7
_MAX_ENDED = 3

router = console_router()


@router.get("/minds", openapi_extra=open_to("read"))
async def minds(visit: Visiting, after: str = "") -> Response:
    page = await visit.api.get("minds", after=after)
    return visit.show("minds", page=page, pause=await visit.api.get("pause"))


@router.get(M, openapi_extra=open_to("read"))
async def overview(mind: Mind, visit: Visiting) -> Response:
    api, path = visit.api, f"minds/{mind}"
    shown = {
        "mind": await api.get(path),
        # This is refused if the mind is quarantined, when the rest would be stale.
        "model_retries_at": (await api.get(f"{path}/self"))["deliberation"]["breaker_open_until"],
        "commitments": await api.items(f"{path}/commitments", status="active", limit=1000),
        "silences": await api.items(f"{path}/silences", status="active"),
        "ended": await api.items("ended-incidents", mind=mind, order="newest", limit=_MAX_ENDED),
    }
    found = await read_inbox(visit, Filters(), _MAX_LISTED, mind=mind)
    if visit.has_seen(shown, found["inbox"], tick()):
        return unchanged()
    return visit.show("overview", **shown, **found)


@router.get(f"{M}/state", openapi_extra=open_to("read"))
async def state_of_mind(mind: Mind, visit: Visiting) -> Response:
    path = f"minds/{mind}"
    warnings = await visit.api.latest(f"{path}/warnings", limit=_MAX_LISTED)
    spend = await visit.api.latest(f"{path}/spend", limit=_MAX_LISTED)
    thoughts = sorted(await visit.api.items(f"{path}/workspace"), key=lambda each: -each["score"])
    return await visit.show_mind(
        "inner_life",
        mind,
        now=await visit.api.get(f"{path}/self"),
        feeling=await visit.api.get(f"{path}/affect"),
        workspace=[await _described(visit, mind, each) for each in thoughts[:_MAX_LISTED]],
        warnings=[each | {"about": await _about(visit, path, each)} for each in warnings.items],
        spend=spend.items,
    )


@router.post(f"{M}/archive", openapi_extra=open_to("operate"))
async def archive(mind: Mind, visit: Visiting) -> Response:
    path = f"minds/{mind}"
    held = await visit.api.get(path)
    if not held["origin"]:
        raise Refusal(409, f"{mind} is no fork or import; set `status: archived` in its file")
    if held["status"] != "archived":
        if str(held["version"]) != visit.field("version"):
            raise Refusal(409, f"a mind file has been applied to {mind} meanwhile; reload the page")
        await visit.api.request("PUT", path, held | {"status": "archived"})
    return visit.go(path)


async def _about(visit: PageContext, path: str, warning: Json) -> str | None:
    """The summary of the warning's target, if that is a record. The warning's text omits it."""
    if re.fullmatch(RECORD_ID, warning["target"]):
        with suppress(Refusal):
            why = await visit.api.get(f"{path}/why/{warning['target']}")
            return str(why["chain"][0]["summary"])
    return None


async def _described(visit: PageContext, mind: str, thought: Json) -> Json:
    try:
        event = await visit.api.get(f"minds/{mind}/events/{thought['record_id']}")
    except Refusal as refusal:
        if refusal.status != 404:
            raise
        return thought | {"summary": None}
    return thought | {"summary": event["summary"]}
