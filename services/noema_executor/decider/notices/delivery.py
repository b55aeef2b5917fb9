"""Composes queued items into a notice, one a minute per route, and retries until it arrives."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import accumulate

from noema_core.base.names import derive_id
from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.events import notices
from noema_core.events.envelope import Event, Payload
from noema_core.log.wall_times import converted
from noema_executor.decider.notice_records import (
    Channel,
    Message,
    Notice,
    NotifiedIncident,
    OutagePage,
    PendingNotice,
    channel_id,
    on_channel,
    page_id,
    retry_wait,
    sender_name,
    tally_of,
)
from noema_executor.decider.notices import backlog, entries, pager, pages
from noema_executor.decider.notices.items import drafts, one_page_each
from noema_executor.decider.notices.wording import clip, notice_text
from noema_executor.decider.state import Executor, ExecutorContext

_QUIET_FOR = timedelta(minutes=1)
_URGENT_GATHER_FOR = timedelta(seconds=2)
_URGENT_EVERY = timedelta(seconds=10)
MOST_ITEMS = 100
# Two entries may go out as one item.
_MOST_READ = MOST_ITEMS + 50
MOST_CHARACTERS = 20_000
# After escaping and with links, in any format.
_MAX_SENT_CHARACTERS = 36_000
_LINK_CHARACTERS = 150
_MAX_ALERT_NAMES = 10
# What a format escapes or spells out, which takes up to six characters.
_ESCAPED = re.compile(r"[&<>@\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|://|www\.|]\(")

rules = Rules[Executor](
    __name__,
    owns="notices notified",
    writes="channels pages queued",
    reads="memberships outages",
    decides_after="chains",
)


def _gathered_at(urgent: PendingNotice) -> datetime:
    return max(urgent.since + _URGENT_GATHER_FOR, urgent.ready_at)


def _due_at(state: Executor, channel: Channel) -> datetime | None:
    due_at = None
    if notice := state.notices.get(channel.notice_id):
        due_at = notice.next_try_at
    elif ready_at := state.queued.earliest(channel.id):
        due_at = max(channel.gathering_until, channel.quiet_until, ready_at)
    # An urgent item that was already in a failed notice waits for the retry like the rest.
    urgent = (
        _gathered_at(each)
        for each in state.queued.in_order(_gathered_at, ("urgent", channel.id))
        if not notice or each.number > notice.through or each.ready_at > notice.composed_at
    )
    if due_at and (first := next(urgent, None)):
        due_at = min(due_at, max(first, channel.urgent_at + _URGENT_EVERY))
    return due_at and max(due_at, channel.refused_until)


@rules.wakes_at
def _due_times(state: Executor) -> Iterator[datetime | None]:
    return (_due_at(state, channel) for channel in state.channels)


@rules.step_even_if_paused
def _compose_due(ctx: ExecutorContext) -> None:
    state = ctx.state
    for channel in ctx.until_full(state.channels):
        due_at = _due_at(state, channel)
        ready_at = state.queued.earliest(channel.id)
        if due_at and (ready_at is None or ready_at > due_at):
            notice = state.notices[channel.notice_id or ""]
            ctx.set_cause(notice.cause)
            ctx.emit(notices.NoticeDropped(notice_id=notice.id, route=notice.route))
        elif due_at and ctx.now >= due_at:
            _compose(ctx, channel)


def _size(item: notices.NoticeItem) -> int:
    links = (item.kind == "approval") + (item.facts is not None) + (item.outage is not None)
    escapes = len(_ESCAPED.findall(item.text))
    return len(item.text) + 5 * escapes + 3 * item.text.count("\n") + links * _LINK_CHARACTERS


def _counted_as(state: Executor, queued: PendingNotice) -> notices.NoticeItem:
    first = state.queued.first(("parked", queued.page_id)) if queued.is_page else None
    return (first or queued).item


def _compose(ctx: ExecutorContext, channel: Channel) -> None:
    state = ctx.state
    ready = backlog.most_urgent(state, channel, ctx.now, _MOST_READ)
    queued = one_page_each(state, ready)
    drafted = list(drafts(state, queued[:MOST_ITEMS], ctx.now, ctx.global_state.clock_steps))
    rendered = [each.item for each in drafted]
    # The facts are stored beside the text, and a commit has a size limit too.
    sizes = accumulate(max(_size(each), len(each.model_dump_json()) // 4) for each in rendered)
    lengths = zip(accumulate(len(each.text) for each in rendered), sizes, strict=True)
    fitting = sum(
        length <= MOST_CHARACTERS and size <= _MAX_SENT_CHARACTERS for length, size in lengths
    )
    items = rendered[: max(1, fitting)]
    shown = drafted[: len(items)]
    rest = Counter(tally_of(_counted_as(state, each)) for each in queued[len(items) :])
    rest += backlog.count_behind(state, channel, ctx.now, ready)
    kinds, names = Counter[notices.Kind](), Counter[str]()
    for (kind, name), count in rest.items():
        kinds[kind] += count
        names.update({clip(name, 80): count} if name else {})
    urgent = state.queued.in_order(_gathered_at, ("urgent", channel.id))
    composed = notices.NoticeComposed(
        notice_id=channel.notice_id
        or derive_id("notice", state.mind, channel.id, state.head.last_event_id),
        route=channel.route,
        items=tuple(items),
        more=kinds,
        more_alerts=dict(names.most_common(_MAX_ALERT_NAMES)),
        urgent=any(each.ready_at <= ctx.now for each in urgent),
        through=channel.gathered,
    )
    ctx.set_cause(queued[0].cause)
    parents = [id for each in shown for id in each.parents]
    sources = dict.fromkeys(id for each in shown for id in each.sources)
    ctx.emit(composed, parents=parents, derived_from=sources)


@rules.on(notices.NoticeComposed)
def _composed(state: Executor, event: Event[notices.NoticeComposed]) -> None:
    composed, earlier = event.payload, state.notices.get(event.record_id)
    state.channels.update(channel_id(composed.route), notice_id=composed.notice_id)
    if composed.urgent:
        state.channels.update(channel_id(composed.route), urgent_at=event.at)
    sender = sender_name(state.mind, state.origin)
    state.notices.put(
        Notice(
            id=composed.notice_id,
            status="sending",
            text=notice_text(sender, composed.items, composed.more, composed.more_alerts),
            **dict(composed),
            composed_at=event.at,
            cause=event.cause,
            tries=earlier.tries + 1 if earlier else 1,
            error=earlier.error if earlier else None,
        )
    )


def _queued_as(state: Executor, item: notices.NoticeItem, channel: str) -> list[PendingNotice]:
    return [each for each in state.queued.find(item.id) if each.channel_id == channel]


def _is_current(state: Executor, item: notices.NoticeItem, route: str | None) -> bool:
    waiting = _queued_as(state, item, channel_id(route))
    if any((each.item.kind == "ended") == (item.kind == "ended") for each in waiting):
        return True
    if item.paged_incident_id is None:
        return False
    outage_id = pages.outage_id_of(state, item.paged_incident_id)
    return page_id(outage_id, channel_id(route)) in state.queued


def _drop_needless_endings(state: Executor, notice: Notice, sent: set[str | None]) -> None:
    """For incidents that ended during their first notice: sends the end only if that arrived."""
    for item in notice.items:
        for queued in entries.waiting(state, item.about_id, channel_id(notice.route)):
            if queued.only_if_told and item.incident_id not in sent:
                state.queued.remove(queued.id)
            elif queued.only_if_told:
                state.queued.update(queued.id, only_if_told=False)


@rules.effects
def _sends(state: Executor, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    for notice in state.notices:
        if notice.status == "sending":
            # After a crash, much may have ended since it was composed.
            ended = tuple(e.id for e in notice.items if not _is_current(state, e, notice.route))
            items = tuple(item for item in notice.items if item.id not in ended)
            if steps := global_state.clock_steps:
                items = tuple(converted(item, steps.to_wall) for item in items)
            message = Message(
                notice_id=notice.id,
                mind=state.mind,
                origin=str(state.origin or ""),
                route=notice.route,
                items=items,
                more=notice.more,
                more_alerts=notice.more_alerts,
                left_out=ended,
                slack_messages=tuple(state.slack_messages.find(("notice", notice.id))),
                triggers=tuple(pager.triggers(state, notice, notice.items)),
            )
            # A lane for each route, so that one that hangs holds up no other.
            yield Effect(notice.cause.id, message, notice.cause, lane=f"notices/{notice.route}")


@rules.on(notices.NoticeFailed)
def _failed(state: Executor, event: Event[notices.NoticeFailed]) -> None:
    notice = state.notices[event.record_id]
    _drop_needless_endings(state, notice, set())
    wait = retry_wait(notice.tries, asked_s := event.payload.retry_after_s)
    refused_until = event.at + timedelta(seconds=asked_s)
    state.channels.update(channel_id(notice.route), refused_until=refused_until)
    state.notices.update(
        notice.id, status="retrying", error=event.payload.error, next_try_at=event.at + wait
    )


@rules.on(notices.NoticeDropped)
def _dropped(state: Executor, event: Event[notices.NoticeDropped]) -> None:
    _drop_needless_endings(state, state.notices[event.record_id], set())
    state.notices.update(event.record_id, status="dropped", next_try_at=None, ended_at=event.at)
    state.channels.update(channel_id(event.payload.route), notice_id=None)


@rules.on(notices.NoticeDelivered, notices.NoticeUnsent)
def _sent(state: Executor, event: Event[notices.NoticeOutcome]) -> None:
    outcome, notice = event.payload, state.notices[event.record_id]
    webhook = outcome.webhook if isinstance(outcome, notices.NoticeDelivered) else None
    items = tuple(item for item in notice.items if item.id not in outcome.left_out)
    sender = sender_name(state.mind, state.origin)
    state.notices.update(
        notice.id,
        status="delivered" if webhook else "recorded",
        text=notice_text(sender, items, notice.more, notice.more_alerts),
        items=items,
        webhook=webhook,
        error=None,
        ended_at=event.at,
    )
    channel = channel_id(notice.route)
    state.channels.update(channel, notice_id=None)
    # A model's conclusion must not keep the next page waiting.
    if not (items and all(each.stage == "update" and each.facts is None for each in items)):
        state.channels.update(channel, quiet_until=event.at + _QUIET_FOR)
    _drop_needless_endings(state, notice, {item.incident_id for item in items})
    # Items that did not fit stay queued for the next notice.
    for item in items:
        # An item that an earlier release composed has no facts.
        incident_id = item.incident_id or (item.id if item.kind == "escalation" else None)
        if incident_id and item.kind != "ended":
            _paged(state, event, notice, item, incident_id)
            continue
        queued = _queued_as(state, item, channel)
        state.queued.remove_all(each for each in queued if each.number <= notice.through)


def _paged(
    state: Executor,
    event: Event[Payload],
    notice: Notice,
    item: notices.NoticeItem,
    incident_id: str,
) -> None:
    """Notes what the route now knows of the item's outage, and of each incident on its page."""
    channel, outage_id = channel_id(notice.route), pages.outage_id_of(state, incident_id)
    id, told_as = page_id(outage_id, channel), item.outage_id or outage_id
    if told_as != outage_id and told_as in state.outages:
        # It was split off meanwhile. The page is the old outage's, and its own is still due.
        page = _page(state, event, notice, told_as, told_as)
        sent = pages.after_sending(page, item, event.at, had_news=True)
        state.pages.put(sent.but(incident_id=page.incident_id))
        pages.review(state, event, told_as, notice.route)
        return
    own = entries.waiting(state, incident_id, channel)
    ending = next((each for each in own if each.item.kind == "ended"), None)
    if ending and not ending.parked:
        return
    told = entries.waiting(state, item.facts.incident_id if item.facts else incident_id, channel)
    told = [each for each in told if each.item.kind != "ended"]
    if item.outage and item.outage.outage_id == outage_id:
        told += (e for e in state.queued.find(("parked", id)) if e.joined <= notice.through)
    for queued in told:
        if queued.number <= notice.through:
            state.queued.remove(queued.id)
            _notified(state, queued.item.incident_id or "", notice.route, item, queued)
    if ending:
        state.queued.update(ending.id, opened_under=ending.opened_under or told_as)
    else:
        notified = _notified(state, incident_id, notice.route, item, None)
        state.notified.update(notified.id, opened_under=notified.opened_under or told_as)
    page = _page(state, event, notice, outage_id, told_as)
    had_news = any(each.is_untold and each.number <= notice.through for each in told)
    state.pages.put(pages.after_sending(page, item, event.at, had_news=had_news))
    state.queued.remove(id)
    pages.review(state, event, outage_id, notice.route)


def _page(
    state: Executor, event: Event[Payload], notice: Notice, outage_id: str, told_as: str
) -> OutagePage:
    id = page_id(outage_id, channel := channel_id(notice.route))
    return state.pages.get(id) or OutagePage(
        id=id,
        outage_id=outage_id,
        channel_id=channel,
        notice_id=notice.id,
        told_as=told_as,
        first_at=event.at,
        last_at=event.at,
    )


def _notified(
    state: Executor,
    incident_id: str,
    route: str | None,
    item: notices.NoticeItem,
    sent: PendingNotice | None,
) -> NotifiedIncident:
    id = on_channel(incident_id, channel := channel_id(route))
    notified = state.notified.get(id) or NotifiedIncident(
        id=id,
        incident_id=incident_id,
        route=route,
        quiet=True,
        channel_id=channel,
        outage_id=pages.outage_id_of(state, incident_id),
    )
    notified = notified.but(quiet=notified.quiet and item.quiet)
    if sent:
        notified = notified.but(latest=sent, acknowledged=notified.acknowledged and sent.asks)
    state.notified.put(notified)
    return notified
