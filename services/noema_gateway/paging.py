"""Lists, read a page at a time from the service that keeps them."""

from typing import Annotated

from fastapi import Depends, Query

from noema_core.errors import Refusal
from noema_core.hosting.queries import Page
from noema_core.values import Json, Moment
from noema_gateway.calls import Call

MOST_ITEMS = 1000
Limit = Annotated[int, Query(ge=1, le=MOST_ITEMS)]
_CURSOR = r"^[0-9]{1,18}(\.[a-z0-9_-]{1,256})?$"
# Sorts after every id, so that a bare `seq` means all that came later.
_LAST_ID = "~"


async def _page(
    limit: Limit = 100,
    after: Annotated[
        str | None, Query(pattern=_CURSOR, description="A page's `next`, or an event's `seq`.")
    ] = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Page:
    seq, _, id = (after or "").partition(".")
    cursor = (int(seq), id or _LAST_ID) if after else None
    return Page(view="", limit=limit, after=cursor, since=since, until=until)


Paging = Annotated[Page, Depends(_page)]


async def listed(call: Call, service: str, mind: str, page: Page) -> Json:
    """With no mind, it lists across all that the caller may see."""
    page, items = page.but(minds=call.credential.minds), []
    while True:
        answer = await call.ask(service, "page", mind, **page.model_dump(mode="json"))
        items += answer["items"]
        cursor, room = answer["next"], page.limit - len(answer["items"])
        if not cursor or not room:
            return {"items": items, "next": cursor and f"{cursor[0]}.{cursor[1]}"}
        page = page.but(after=tuple(cursor), limit=room)


async def one(call: Call, service: str, mind: str, view: str, id: str) -> Json:
    found = await listed(call, service, mind, Page(view=view, id=id))
    if not found["items"]:
        raise Refusal(404, f"{mind} has nothing with that id among its {view}")
    return dict(found["items"][0])
