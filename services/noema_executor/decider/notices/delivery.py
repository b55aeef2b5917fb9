"""From what was gathered to a message: one a minute on each route, tried until it arrives."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate

from noema_core.deciding.rules import Effect, Rules
from noema_core.deciding.turn import Turn
from noema_core.deciding.world import World
from noema_core.events.envelope import Event
from noema_core.events.notices import (
    NoticeComposed,
    NoticeDelivered,
    NoticeDropped,
    NoticeFailed,
    NoticeOutcome,
    NoticeUnsent,
)
from noema_core.names import derive_id
from noema_executor.decider.notices.records import Channel, Message, Notice, channel_id
from noema_executor.decider.notices.wording import KINDS, whole_text
from noema_executor.decider.state import Executor

QUIET_FOR = timedelta(minutes=1)
MOST_ITEMS = 100
MOST_CHARACTERS = 20_000
# After each failed try. The last is repeated for as long as there is something to tell.
_RETRY_WAITS_S = (10, 20, 40, 80, 160, 300)

rules = Rules[Executor]()


def _due_at(state: Executor, channel: Channel) -> datetime | None:
    if notice := state.notices.get(channel.notice_id):
        return notice.next_try_at
    if state.untold.count(channel.id):
        return max(channel.gathering_until, channel.quiet_until)
    return None


@rules.wakes_at
def _due_times(state: Executor) -> Iterator[datetime | None]:
    return (_due_at(state, channel) for channel in state.channels)


@rules.step_even_if_paused
def _compose_those_due(turn: Turn[Executor]) -> None:
    state = turn.state
    for channel in turn.each(state.channels):
        due_at = _due_at(state, channel)
        if due_at and not state.untold.count(channel.id):
            notice = state.notices[channel.notice_id or ""]
            turn.because(notice.cause)
            turn.emit(NoticeDropped(notice_id=notice.id, route=notice.route))
        elif due_at and turn.now >= due_at:
            _compose(turn, channel)


def _compose(turn: Turn[Executor], channel: Channel) -> None:
    state, order = turn.state, list(KINDS)
    untold = sorted(state.untold.find(channel.id), key=lambda each: order.index(each.item.kind))
    sizes = accumulate(len(each.item.text) for each in untold[:MOST_ITEMS])
    shown = untold[: sum(size <= MOST_CHARACTERS for size in sizes)]
    composed = NoticeComposed(
        notice_id=channel.notice_id
        or derive_id("notice", state.mind, channel.id, state.head.last_event_id),
        route=channel.route,
        items=tuple(each.item for each in shown),
        more=Counter(each.item.kind for each in untold[len(shown) :]),
        through=channel.gathered,
    )
    turn.because(shown[0].cause)
    turn.emit(
        composed,
        parents=[each.item.id for each in shown],
        derived_from=[each.id for each in shown],
    )


@rules.on(NoticeComposed)
def _composed(state: Executor, event: Event[NoticeComposed]) -> None:
    composed, earlier = event.payload, state.notices.get(event.record_id)
    state.channels.update(channel_id(composed.route), notice_id=composed.notice_id)
    state.notices.put(
        Notice(
            id=composed.notice_id,
            status="sending",
            route=composed.route,
            text=whole_text(state.mind, composed.items, composed.more),
            items=composed.items,
            more=composed.more,
            through=composed.through,
            cause=event.cause,
            tries=earlier.tries + 1 if earlier else 1,
            error=earlier.error if earlier else None,
        )
    )


@rules.calls_for
def _sendings(state: Executor, world: World, now: datetime) -> Iterator[Effect]:
    for notice in state.notices:
        if notice.status == "sending":
            # After a crash, much may have ended since it was composed.
            ended = tuple(item.id for item in notice.items if not state.untold.count(item.id))
            message = Message(
                notice_id=notice.id,
                mind=state.mind,
                route=notice.route,
                items=tuple(item for item in notice.items if item.id not in ended),
                more=notice.more,
                left_out=ended,
            )
            yield Effect(notice.cause.id, message, notice.cause, lane="notices")


@rules.on(NoticeFailed)
def _failed(state: Executor, event: Event[NoticeFailed]) -> None:
    notice = state.notices[event.record_id]
    wait = timedelta(seconds=_RETRY_WAITS_S[min(notice.tries, len(_RETRY_WAITS_S)) - 1])
    state.notices.update(
        notice.id, status="retrying", error=event.payload.error, next_try_at=event.at + wait
    )


@rules.on(NoticeDropped)
def _dropped(state: Executor, event: Event[NoticeDropped]) -> None:
    state.notices.update(event.record_id, status="dropped", next_try_at=None, ended_at=event.at)
    state.channels.update(channel_id(event.payload.route), notice_id=None)


@rules.on(NoticeDelivered, NoticeUnsent)
def _told(state: Executor, event: Event[NoticeOutcome]) -> None:
    outcome, notice = event.payload, state.notices[event.record_id]
    webhook = outcome.webhook if isinstance(outcome, NoticeDelivered) else None
    items = tuple(item for item in notice.items if item.id not in outcome.left_out)
    state.notices.update(
        notice.id,
        status="delivered" if webhook else "recorded",
        text=whole_text(state.mind, items, notice.more),
        items=items,
        webhook=webhook,
        error=None,
        ended_at=event.at,
    )
    channel = channel_id(notice.route)
    state.channels.update(channel, notice_id=None, quiet_until=event.at + QUIET_FOR)
    for untold in state.untold.find(channel):
        if untold.number <= notice.through:
            state.untold.remove(untold.id)
