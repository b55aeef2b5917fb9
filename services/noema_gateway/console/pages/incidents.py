"""Incidents, of all minds and of one."""

from fastapi import Response

from noema_core.values import Json
from noema_gateway.calls import M, Mind
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.visits import Cursor, Visit, Visiting

_OPEN = ("escalated", "open")

router = console_router()


async def _incidents(visit: Visit, path: str, before: str | None) -> Json:
    pages = [await visit.api.get(path, status=status) for status in _OPEN]
    window = await visit.api.latest(path, before)
    return {
        "open": [each for page in pages for each in page["items"]],
        "more": any(page["next"] for page in pages),
        "past": [each for each in window.items if each["status"] not in _OPEN],
        "window": window,
    }


@router.get("/incidents", openapi_extra=open_to("read"))
async def incidents_of_all(visit: Visiting, before: Cursor = None) -> Response:
    return visit.show("incidents", **await _incidents(visit, "incidents", before))


@router.get(f"{M}/incidents", openapi_extra=open_to("read"))
async def incidents(mind: Mind, visit: Visiting, before: Cursor = None) -> Response:
    found = await _incidents(visit, f"minds/{mind}/incidents", before)
    silences = await visit.api.items(f"minds/{mind}/silences", status="active", limit=1000)
    return await visit.show_mind("incidents", mind, silences=silences, **found)
