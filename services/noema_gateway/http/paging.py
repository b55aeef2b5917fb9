"""The query parameters that choose a page of a list."""

import re
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Query
from pydantic import BeforeValidator

from noema_core.api.models import M, UndatedPage
from noema_core.base.values import Json, Moment, Order
from noema_core.hosting.queries import Page
from noema_gateway.limits import MOST_ITEMS

Limit = Annotated[int, Query(ge=1, le=MOST_ITEMS)]
Offset = Annotated[int, Query(ge=0, le=10**9, description="A page's `next`.")]
CURSOR = r"^[0-9]{1,18}(\.[a-z0-9_-]{1,256})?$"
# Sorts after every id, so that a bare `seq` means all that came later.
LAST_ID = "~"


def _with_its_plus(text: str) -> str:
    # In an address, the + of an offset that was not escaped arrives as a space.
    return re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d:?\d\d$)", r"\1+", text)


AddressMoment = Annotated[Moment, BeforeValidator(_with_its_plus)]


async def _page(
    limit: Limit = 100,
    after: Annotated[
        str | None, Query(pattern=CURSOR, description="A page's `next`, or an event's `seq`.")
    ] = None,
    since: AddressMoment | None = None,
    until: AddressMoment | None = None,
    order: Order = "oldest",
) -> Page:
    seq, _, id = (after or "").partition(".")
    cursor = (int(seq), id or (LAST_ID if order == "oldest" else "")) if after else None
    return Page(limit=limit, after=cursor, since=since, until=until, order=order)


Paging = Annotated[Page, Depends(_page)]


_NO_DATES = Query(description="These items have no date, so the answer lists it under `ignored`.")


async def _ignoring(
    since: Annotated[AddressMoment | None, _NO_DATES] = None,
    until: Annotated[AddressMoment | None, _NO_DATES] = None,
) -> Json:
    ignored = [name for name, given in (("since", since), ("until", until)) if given]
    return {"ignored": ignored} if ignored else {}


# The `ignored` field for a list whose items have no date.
Undated = Annotated[Json, Depends(_ignoring)]


@dataclass(frozen=True)
class OffsetPager:
    """Pages a list that a service gives whole. With no limit, it is all one page."""

    limit: int | None = None
    after: int = 0
    added: Json = field(default_factory=dict)

    def of(self, items: list[M]) -> UndatedPage[M]:
        end = self.after + (self.limit or len(items))
        more = str(end) if end < len(items) else None
        return UndatedPage(items=items[self.after : end], next=more, **self.added)


async def _slice(
    undated: Undated,
    limit: Annotated[int | None, Query(ge=1, le=MOST_ITEMS)] = None,
    after: Offset = 0,
) -> OffsetPager:
    return OffsetPager(limit, after, undated)


OffsetPaging = Annotated[OffsetPager, Depends(_slice)]
