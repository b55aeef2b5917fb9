"""The first page: everything that needs a person, the most urgent first."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Response

from noema_core.base.values import Json
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.optional import OptionalParts
from noema_gateway.console.outcomes import denials_of
from noema_gateway.console.page_context import Cursor, PageContext, Visiting, unchanged
from noema_gateway.console.times import tick
from noema_gateway.http.paging import Offset

_A_PAGE = 20

router = console_router()


@dataclass(frozen=True)
class Filters:
    """What a person has narrowed a list to. `after` pages what is open, and `before` the past."""

    q: str = ""
    state: str = ""
    severity: str = ""
    order: str = ""
    after: Offset = 0
    before: Cursor = None

    @property
    def narrow(self) -> bool:
        return bool(self.q or self.state or self.severity or self.after)


Filtering = Annotated[Filters, Depends()]


async def read_inbox(visit: PageContext, filters: Filters, limit: int, **query: Any) -> Json:
    """What the templates need to list it."""
    asked = vars(filters) | {"before": None} | query
    found = await visit.api.get("inbox", limit=limit, **asked)
    leads = [each for item in found["items"] for each in item["incidents"][:1]]
    denials = await OptionalParts(visit).read("denials", denials_of(visit.api, leads))
    return {"inbox": found, "filters": filters, "limit": limit, "denials": denials or {}}


@router.get("/", openapi_extra=open_to("read"))
async def inbox(visit: Visiting, filters: Filtering) -> Response:
    found = await read_inbox(visit, filters, _A_PAGE)
    return unchanged() if visit.has_seen(found["inbox"], tick()) else visit.show("inbox", **found)


@router.get("/waiting", openapi_extra=open_to("read"))
async def count_waiting(visit: Visiting) -> Response:
    return visit.show("waiting", inbox=await visit.api.get("inbox", limit=1))
