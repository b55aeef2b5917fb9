"""What needs a person now, the approvals that are like one, and the incidents that have ended."""

import asyncio
from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Literal

from fastapi import Depends, Query

from noema_core.api import models
from noema_core.base.errors import Unavailable
from noema_core.base.names import FOLDING_SERVICES, SLUG_PATTERN
from noema_core.domain.alerts.severity import rank_of
from noema_core.hosting import internal_lists
from noema_core.hosting.queries import Page
from noema_gateway.backend.rpc import all_of
from noema_gateway.http.calls import Id, M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import Offset, Paging
from noema_gateway.inbox.items import items_of
from noema_gateway.inbox.matters import (
    NEEDING_A_PERSON,
    STATES,
    Matter,
    State,
    group,
    likeness,
    urgency,
)
from noema_gateway.inbox.reader import InboxReader

MAX_ALIKE = 100
_MAX_NAMED = 20
# Every open page reads them again every few seconds.
_MAX_ALARMS = 1000
# A search that finds little answers after this many, with a `next` to go on from.
_MAX_SEARCHED = 5000
_SEARCHED_AT_ONCE = 500
# Without one of these, a quiet inbox would prove nothing.
_ON_AN_ALERTS_WAY = {*FOLDING_SERVICES} - {"snapshot"}

router = api_router("on call")


@dataclass(frozen=True)
class Search:
    """The filters that open and ended incidents share."""

    mind: Annotated[str | None, Query(pattern=SLUG_PATTERN)] = None
    q: Annotated[str, Query(max_length=200, description="Words that must all occur.")] = ""
    severity: Annotated[
        Literal["critical", "high", "warning", "low", "info"] | None,
        Query(description="With its other spellings, such as P1."),
    ] = None

    def admits(self, severity: str) -> bool:
        return self.severity is None or rank_of(severity) == rank_of(self.severity)


async def _search(call: Reading, search: Annotated[Search, Depends()]) -> Search:
    if search.mind:
        call.credential.require("read", search.mind)
    return search


Searching = Annotated[Search, Depends(_search)]


async def _paused(reader: InboxReader) -> list[str]:
    return [
        each["mind"]
        for each in await reader.outlines_of(internal_lists.PROFILE_OUTLINES)
        if each.get("paused") or each.get("paused_with_all")
        if each["definition"]["status"] == "active" and each.get("origin", {}).get("adopted", True)
    ]


async def _firing(reader: InboxReader) -> list[models.FiringAlert]:
    """Silenced ones are last, so that they cannot crowd out one that is not."""
    alarms = await reader.rows(internal_lists.ALARMS, Page(limit=_MAX_ALARMS), most=_MAX_ALARMS)
    firing = (
        models.FiringAlert(
            mind=each["mind"],
            name=each["facts"]["name"],
            subject=each["subject"],
            silenced=bool(each["silenced_by"] or each["condition"]["silenced"]),
        )
        for each in alarms
        if each["facts"]
    )
    return sorted(firing, key=lambda each: each.silenced)


async def _matching(reader: InboxReader, matters: list[Matter], search: Search) -> list[Matter]:
    if search.q.strip():
        found = {(each["mind"], each["id"]) for each in chain(*await reader.outlines(search.q))}
        matters = [each for each in matters if each.has_any(found)]
    return [each for each in matters if search.admits(each.severity)]


@router.get("/inbox", openapi_extra=needs("read"))
async def inbox(
    call: Reading,
    search: Searching,
    state: Annotated[
        State | Literal["needs_a_person", "incidents"] | None,
        Query(description="One state, or all that need a person, or all that have an incident."),
    ] = None,
    order: Literal["urgency", "newest"] = "urgency",
    limit: Annotated[int, Query(ge=1, le=100)] = 20,
    after: Offset = 0,
) -> models.Inbox:
    """Everything that is open, the most urgent first. An outage is one item."""
    reader = InboxReader(call, search.mind or "")
    outlines, paused = await asyncio.gather(reader.outlines(), _paused(reader))
    matters = group(outlines)
    counts = Counter(each.state for each in matters)
    needing_a_person = sum(counts[each] for each in NEEDING_A_PERSON)
    if not needing_a_person:
        await all_of(map(reader.check, _ON_AN_ALERTS_WAY - reader.silent))
    found = await _matching(reader, matters, search)
    if state == "incidents":
        found = [each for each in found if each.incidents]
    elif state:
        wanted = NEEDING_A_PERSON if state == "needs_a_person" else (state,)
        found = [each for each in found if each.state in wanted]
    if order == "newest":
        found.sort(key=lambda each: each.since, reverse=True)
    end = after + limit
    return models.Inbox(
        items=await items_of(reader, found[after:end], outlines.approvals),
        next=str(end) if end < len(found) else None,
        total=len(found),
        counts={each: counts[each] for each in STATES},
        needing_a_person=needing_a_person,
        critical=sum(each.is_critical for each in matters),
        firing=[] if outlines.incidents else (await _firing(reader))[:_MAX_NAMED],
        paused=paused[:_MAX_NAMED],
        unread=reader.unread,
    )


@router.get(f"{M}/approvals/{{id}}/alike", openapi_extra=needs("read"))
async def approvals_alike(mind: Mind, id: Id, call: Reading) -> models.AlikeApprovals:
    """The pending ones of its capability, rule, risk and severity. It is first, if pending."""
    reader, like = InboxReader(call, mind), await call.one_as_json(mind, models.APPROVALS, id)
    pending = await reader.outlines_of(internal_lists.APPROVAL_OUTLINES)
    alike = [each for each in pending if likeness(each) == likeness(like)]
    alike.sort(key=lambda each: (each["id"] != id, urgency(each)))
    whole = await reader.whole(models.APPROVALS, alike[:MAX_ALIKE])
    if reader.unread:
        raise Unavailable(reader.unread[0])
    items = [whole[mind, each["id"]] for each in alike[:MAX_ALIKE]]
    return models.AlikeApprovals(items=items, more=len(alike) - len(items))


@router.get("/ended-incidents", openapi_extra=needs("read"))
async def ended_incidents(
    call: Reading, search: Searching, page: Paging
) -> models.Page[models.Incident]:
    """In the order in which they ended. A search's page may be short and still have a `next`."""
    mind, searched, items = search.mind or "", 0, list[models.Incident]()
    step = page.but(limit=_SEARCHED_AT_ONCE) if search.q or search.severity else page
    while True:
        endings = await call.listed(mind, internal_lists.ENDINGS, step)
        ids = tuple(each.id for each in endings.items)
        named = Page(ids=ids, filters={"q": search.q}, limit=_MAX_SEARCHED)
        rows = (await call.listed(mind, models.INCIDENTS, named)).items
        found = {(each.mind, each.id): each for each in rows if search.admits(each.severity)}
        for ending in endings.items:
            if incident := found.get((ending.mind, ending.id)):
                items.append(incident)
            if len(items) == page.limit:
                is_last = ending is endings.items[-1] and not endings.next
                cursor = f"{ending.row_seq}.{ending.id}" + f"_{ending.mind}" * (not mind)
                return models.Page(items=items, next=None if is_last else cursor)
        searched += len(ids)
        if not endings.next or searched >= _MAX_SEARCHED:
            return models.Page(items=items, next=endings.next)
        seq, _, last = endings.next.partition(".")
        step = step.but(after=(int(seq), last))
