"""Lists of incidents, of all minds and of one, and their silences."""

from typing import Literal

from fastapi import Response

from noema_core.base.values import Json
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.optional import OptionalParts
from noema_gateway.console.outcomes import denials_of
from noema_gateway.console.page_context import PageContext, Visiting, unchanged
from noema_gateway.console.pages.inbox import Filtering, Filters, read_inbox
from noema_gateway.console.times import tick
from noema_gateway.http.calls import M, Mind
from noema_gateway.http.internal_api import filled

_A_PAGE = 50

Shown = Literal["open", "ended"]

router = console_router()


async def _listing(visit: PageContext, filters: Filters, show: Shown, mind: str = "") -> Json:
    if show == "open":
        state = filters.state or "incidents"
        return await read_inbox(visit, filters, _A_PAGE, mind=mind, state=state) | {"show": show}
    query: Json = {"mind": mind, "q": filters.q, "severity": filters.severity}
    window = await visit.api.latest("ended-incidents", filters.before, limit=_A_PAGE, **query)
    denials = await OptionalParts(visit).read("denials", denials_of(visit.api, window.items))
    return {"show": show, "filters": filters, "window": window, "denials": denials or {}}


def _is_on_screen(visit: PageContext, found: Json) -> bool:
    return visit.has_seen(found.get("inbox"), tick())


@router.get("/incidents", openapi_extra=open_to("read"))
async def incidents_of_all(visit: Visiting, filters: Filtering, show: Shown = "open") -> Response:
    found = await _listing(visit, filters, show)
    return unchanged() if _is_on_screen(visit, found) else visit.show("incidents", **found)


@router.get(f"{M}/incidents", openapi_extra=open_to("read"))
async def incidents(
    mind: Mind, visit: Visiting, filters: Filtering, show: Shown = "open"
) -> Response:
    found = await _listing(visit, filters, show, mind)
    if _is_on_screen(visit, found):
        return unchanged()
    silences = await visit.api.items(f"minds/{mind}/silences", status="active", limit=1000)
    return await visit.show_mind("incidents", mind, silences=silences, **found)


@router.post(f"{M}/silences", openapi_extra=open_to("operate"))
async def silence(mind: Mind, visit: Visiting) -> Response:
    labels = filled(visit.fields("cluster", "namespace"))
    asked = visit.fields("subject", "expires_in", "reason") | {"labels": labels}
    await visit.api.send_confirmed("POST", f"minds/{mind}/silences", asked)
    return visit.go(visit.field("back"))
