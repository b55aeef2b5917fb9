"""Adds an item to one route's queue, and takes it out again."""

from typing import Any

from noema_core.domain.alerts.severity import CRITICAL, INFO, rank_of
from noema_core.events.envelope import Event, Payload
from noema_core.events.notices import NoticeItem
from noema_executor.decider.notice_records import (
    ASKS,
    PendingNotice,
    channel_id,
    on_channel,
    page_id,
    rank_of_item,
)
from noema_executor.decider.notices import pages, wording
from noema_executor.decider.state import Executor

_KEPT_OF_A_STEP = ("stepped", "wakes", "why")


def waiting(state: Executor, about_id: str, channel: str) -> list[PendingNotice]:
    """The route's entries for an incident, or for an item that has none."""
    return state.queued.find(("about", about_id, channel))


def must_wake(state: Executor, item: NoticeItem, channel: str) -> bool:
    """Whether a chain sends this item to people who had acknowledged it."""
    page = page_id(pages.outage_id_of(state, item.about_id), channel)
    own = waiting(state, item.about_id, channel)
    return bool(state.queued.count(("wakes", page))) or any(each.wakes for each in own)


def enqueue(
    state: Executor,
    event: Event[Payload],
    route: str | None,
    item: NoticeItem,
    *,
    source_id: str | None = None,
    **more: Any,
) -> None:
    """The item's text is only its opening lines. Its facts are rendered when it is sent."""
    if state.sandboxed:
        return
    channel, number = channel_id(route), pages.next_number(state, route, event.at, event.at)
    # An incident's latest item replaces any that is still queued, and keeps its place.
    replaced = waiting(state, item.about_id, channel)
    state.queued.remove_all(replaced)
    notified = state.notified.get(on_channel(item.about_id, channel))
    # The end of an incident is not quiet if any of its pages was not.
    paged = item.kind == "ended" and notified and not notified.quiet
    is_info = item.facts is not None and rank_of(item.facts.severity) == INFO
    quiet = item.quiet or (is_info and not paged)
    unasked = item.id == event.id or any(each.asks and each.key == item.id for each in replaced)
    for each in replaced if item.kind != "ended" else ():
        more |= {name: more.get(name) or getattr(each, name) for name in _KEPT_OF_A_STEP}
    if more.get("why"):
        item = item.but(text=f"{item.text}\n{more['why']}")
    is_chained = bool(more.get("stepped") or more.get("wakes"))
    unsent = (each.displaced or each for each in replaced if item.kind in ASKS)
    displaced = (e for e in unsent if e.item.kind == "escalation" and e.is_untold and not e.stalled)
    queued = PendingNotice(
        id=on_channel(source_id or event.id, channel),
        item=item.but(subject=wording.clip(item.subject), quiet=quiet),
        route=route,
        channel_id=channel,
        number=number,
        since=min((each.since for each in replaced), default=event.at),
        urgent=is_chained or (rank_of_item(item) == CRITICAL and not more.get("reminds")),
        asks=item.kind in ASKS and (unasked or source_id is not None),
        opened_under=notified.opened_under if notified else None,
        displaced=next(displaced, None),
        cause=event.cause,
        **more,
    )
    if item.incident_id:
        queued = pages.placed(state, queued, pages.outage_id_of(state, item.incident_id))
    state.queued.put(queued)
    for each in (*replaced, queued):
        pages.review(state, event, each.outage_id, each.route)


def remove(state: Executor, event: Event[Payload], queued: PendingNotice) -> None:
    state.queued.remove(queued.id)
    pages.review(state, event, queued.outage_id, queued.route)


def restore_displaced(state: Executor, event: Event[Payload], withdrawn: PendingNotice) -> None:
    """A request that ends unsent must not take with it the news that a person is needed."""
    if (earlier := withdrawn.displaced) and withdrawn.outage_id:
        state.queued.put(pages.placed(state, earlier, withdrawn.outage_id))
        pages.review(state, event, withdrawn.outage_id, earlier.route)
