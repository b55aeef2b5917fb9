from typing import Annotated, get_args

from fastapi import Query, Response

from noema_core.base.values import Json
from noema_core.events.envelope import EVENT_TYPES, Category
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, Visiting, unchanged
from noema_gateway.http.calls import M, Mind

router = console_router()


@router.get(f"{M}/timeline", openapi_extra=open_to("read"))
async def timeline(
    mind: Mind,
    visit: Visiting,
    category: str = "",
    type: str = "",
    correlation_id: str = "",
    until: Annotated[str, Query(description="In the reader's zone, as the form gives it.")] = "",
    before: Cursor = None,
    seen: Annotated[str, Query(description="The `seq` of the latest event shown.")] = "",
) -> Response:
    path = f"minds/{mind}/events"
    filters: Json = {"category": category, "type": type, "correlation_id": correlation_id}
    if seen and visit.by_htmx and not await visit.api.items(path, after=seen, limit=1, **filters):
        return unchanged()
    window = await visit.api.latest(path, before, until=visit.moment(until), **filters)
    visit.stamp = str(window.items[0]["seq"] if window.items else 0)
    return await visit.show_mind(
        "timeline",
        mind,
        window=window,
        filters=filters,
        until=until,
        is_live=not (before or until),
        categories=get_args(Category),
        types=sorted(EVENT_TYPES),
    )
