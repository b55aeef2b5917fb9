from datetime import datetime, timedelta
from typing import Annotated

from fastapi import Query, Response

from noema_core.base.values import Json
from noema_core.events.envelope import EVENT_TYPES, Category
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import Cursor, PageContext, Visiting, unchanged
from noema_gateway.http.calls import M, Mind

_CATEGORIES: dict[Category, str] = {
    "perception": "Alerts and messages",
    "volition": "Incidents and plans",
    "action": "Approvals, actions and notices",
    "operator": "What people did",
    "belief": "Beliefs",
    "memory": "Memories",
    "prediction": "Predictions",
    "goal": "Goals",
    "cognition": "Attention and replies",
    "affect": "Drives",
    "llm": "Language models",
    "system": "Noema itself",
}

router = console_router()


@router.get(f"{M}/timeline", openapi_extra=open_to("read"))
async def timeline(
    mind: Mind,
    visit: Visiting,
    q: str = "",
    category: str = "",
    type: str = "",
    correlation_id: str = "",
    until: Annotated[str, Query(description="In the reader's zone, as the form gives it.")] = "",
    before: Cursor = None,
    seen: Annotated[str, Query(description="The `seq` of the latest event shown.")] = "",
) -> Response:
    path = f"minds/{mind}/events"
    types = sorted(name for name, each in EVENT_TYPES.items() if each.category == category)
    # The type was chosen under another category.
    type = "" if category and type not in types else type
    filters: Json = {"category": category, "type": type, "correlation_id": correlation_id}
    if seen and visit.by_htmx and not await visit.api.items(path, after=seen, limit=1, **filters):
        return unchanged()
    filters["q"] = q.strip()
    window = await visit.api.latest(path, before, until=_end_of(visit, until), **filters)
    visit.stamp = str(window.items[0]["seq"] if window.items else 0)
    return await visit.show_mind(
        "timeline",
        mind,
        window=window,
        filters=filters,
        until=until,
        is_live=not (before or until or filters["q"]),
        categories=_CATEGORIES,
        types=types or [type] * bool(type),
    )


def _end_of(visit: PageContext, typed: str) -> str:
    """Until 10:13 takes in all of that minute."""
    if not (moment := visit.moment(typed)) or typed.startswith("9999"):
        return moment
    unit = timedelta(seconds=1) if typed.count(":") > 1 else timedelta(minutes=1)
    return (datetime.fromisoformat(moment) + unit).isoformat()
