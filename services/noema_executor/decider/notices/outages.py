"""Follows which outage each incident is in, what is known of it, and its end."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.domain.alerts.severity import INFO
from noema_core.events import investigations, notices, outages
from noema_core.events.envelope import Event, Payload
from noema_executor.decider.notice_records import (
    ASKS,
    Channel,
    KnownOutage,
    Membership,
    NotifiedIncident,
    PendingNotice,
    page_id,
)
from noema_executor.decider.notices import entries, pages
from noema_executor.decider.notices.outage_wording import all_clear
from noema_executor.decider.state import Executor

_MAX_SPLIT_OFF = 50

rules = Rules[Executor](
    __name__,
    owns="memberships outages pages",
    writes="channels notified queued",
    reads="chains notices",
)


def _known(state: Executor, id: str, at: datetime) -> KnownOutage:
    return state.outages.get(id) or KnownOutage(id=id, facts=OutageFacts(outage_id=id, since=at))


@rules.on(investigations.InvestigationRequested)
def _investigating(state: Executor, event: Event[investigations.InvestigationRequested]) -> None:
    outage = _known(state, event.payload.outage_id, event.at)
    _learn(state, event, outage.but(facts=outage.facts.but(investigating=True)))


@rules.on(outages.OutageAssessed)
def _assessed(state: Executor, event: Event[outages.OutageAssessed]) -> None:
    outage = _known(state, event.record_id, event.at)
    _learn(state, event, outage.but(facts=event.payload.facts, assessed_in=event.id))


def _learn(state: Executor, event: Event[Payload], outage: KnownOutage) -> None:
    was_investigating = _known(state, outage.id, event.at).facts.investigating
    state.outages.put(outage)
    for channel in state.channels:
        if outage.facts.investigating != was_investigating:
            for queued in state.queued.find(("direct", page_id(outage.id, channel.id))):
                state.queued.put(pages.placed(state, queued, outage.id))
        pages.review(state, event, outage.id, channel.route)


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Executor, event: Event[outages.IncidentsGrouped]) -> None:
    target = event.record_id
    state.outages.put(_known(state, target, event.at).but(grouped=True))
    sources = {id: pages.outage_id_of(state, id) for id in event.payload.incident_ids}
    sources = {id: source for id, source in sources.items() if source != target}
    lone = (each for each in sources.values() if not pages.is_grouped(state, each))
    merged = dict.fromkeys((*event.payload.merged_ids, *lone))
    # The ended incidents of a merged outage move too, since its all-clear is still to come.
    for source in merged:
        sources |= {each.id: source for each in state.memberships.find(source)}
        ended = state.queued.find(("outage", source))
        sources |= {id: source for each in ended if (id := each.item.incident_id)}
        _merge(state, source, target)
    moving = defaultdict[str, list[PendingNotice]](list)
    for incident_id, source in sources.items():
        if source not in merged:
            _split_off(state, event, incident_id, source)
        state.memberships.put(Membership(id=incident_id, outage_id=target))
        for notified in state.notified.find(incident_id):
            state.notified.update(notified.id, outage_id=target)
        for queued in state.queued.find(("incident", incident_id)):
            moving[queued.channel_id].append(queued)
    for channel in state.channels:
        # The incident that the outage began with is parked when another joins it.
        moved = moving[channel.id] + state.queued.find(("unparked", page_id(target, channel.id)))
        # A move does not put a page off.
        since = min((each.since for each in moved), default=event.at)
        number = pages.next_number(state, channel.route, since, event.at) if moved else 0
        for queued in moved:
            state.queued.put(pages.placed(state, queued.but(joined=number), target))
        pages.review(state, event, target, channel.route, since)
        for source in dict.fromkeys(sources.values()):
            pages.review(state, event, source, channel.route)


def _split_off(
    state: Executor, event: Event[outages.IncidentsGrouped], incident_id: str, source: str
) -> None:
    """Queues the incident's latest item again: the outage that it moves to has its own page."""
    outage = state.outages[source]
    subjects = [each.subject for each in outage.facts.members if each.incident_id == incident_id]
    split_off = tuple(dict.fromkeys((*outage.split_off, *subjects)))
    state.outages.update(source, split_off=split_off[:_MAX_SPLIT_OFF])
    for notified in state.notified.find(incident_id):
        _tell_again(state, event, notified, source)


def _tell_again(
    state: Executor, event: Event[outages.IncidentsGrouped], notified: NotifiedIncident, source: str
) -> None:
    incident_id, chain = notified.incident_id, state.chains.get(notified.incident_id)
    page = state.pages.get(page_id(source, notified.channel_id))
    if page and page.incident_id == incident_id:
        state.pages.update(page.id, incident_id=None)
    if notified.opened_under:
        state.notified.update(notified.id, opened_under=event.record_id)
    latest = notified.latest
    # An approval has a notice of its own, and may have been answered.
    if latest is None or latest.item.kind in ASKS or notified.acknowledged:
        return
    # The mind now works on what it had held back, and escalates again if that does not help.
    if latest.stalled and event.payload.outlasted:
        return
    # A chain that was stopped comes to its later routes in its own time.
    if chain and notified.route not in (chain.reached[:1] if chain.stopped_by else chain.reached):
        return
    if not entries.waiting(state, incident_id, notified.channel_id):
        number = pages.next_number(state, latest.route, event.at, event.at)
        anew = dict.fromkeys(("reminds", "stepped", "wakes"), False)
        state.queued.put(latest.but(number=number, since=event.at, **anew))


def _merge(state: Executor, source: str, target: str) -> None:
    """A route that was paged for either outage has been paged for both."""
    for page in state.pages.find(source):
        state.pages.remove(page.id)
        id = page_id(target, page.channel_id)
        if kept := state.pages.get(id):
            state.pages.update(
                id,
                incident_id=kept.incident_id or page.incident_id,
                rank=max(kept.rank, page.rank),
                size=kept.size + page.size,
            )
        else:
            state.pages.put(page.but(id=id, outage_id=target))
    for channel in state.channels:
        state.queued.remove(page_id(source, channel.id))
    state.outages.remove(source)


@rules.on(outages.OutageAcknowledged)
def _acknowledged(state: Executor, event: Event[outages.OutageAcknowledged]) -> None:
    state.outages.put(_known(state, event.record_id, event.at).but(acknowledged=True))
    for channel in state.channels:
        reminders = state.queued.find(("reminder", page_id(event.record_id, channel.id)))
        state.queued.remove_all(reminders)
        pages.review(state, event, event.record_id, channel.route)


@rules.on(outages.OutageEnded)
def _ended(state: Executor, event: Event[outages.OutageEnded]) -> None:
    if (outage := state.outages.get(event.record_id)) and outage.grouped:
        endings = [each for each in state.queued.find(("outage", outage.id)) if each.parked]
        state.queued.remove_all(endings)
        for channel in state.channels:
            for queued in _closing(state, event, outage, channel, endings):
                number = pages.next_number(state, channel.route, event.at, event.at)
                released = {"parked": False, "outage_id": None, "page_id": None}
                state.queued.put(queued.but(number=number, since=event.at, **released))
    forget(state, event.record_id)


def _closing(
    state: Executor,
    event: Event[Payload],
    outage: KnownOutage,
    channel: Channel,
    endings: list[PendingNotice],
) -> Iterator[PendingNotice]:
    """The outage's all-clear, and then the end of each other incident that the route has open."""
    page = state.pages.get(page_id(outage.id, channel.id))
    own = [each for each in endings if each.channel_id == channel.id]
    notice = state.notices.get(channel.notice_id)
    sending = notice.items if notice and notice.status == "sending" else ()
    opening = {item.incident_id: item.outage_id for item in sending if item.kind != "ended"}
    awaited = [each for each in own if each.awaited]
    closing = [each for each in own if each.opened_under or each.item.incident_id in opening]
    anchor = page.incident_id if page else None
    closing.sort(key=lambda each: (each.item.incident_id != anchor, not each.opened_under))
    closing = closing or awaited[:1]
    if page and not closing:
        # All that the route was told of has been split off.
        id = derive_id("all_clear", page.id, event.id)
        item = notices.NoticeItem(kind="ended", id=id, subject="", text="", quiet=page.rank == INFO)
        where = {"route": channel.route, "channel_id": channel.id, "cause": event.cause}
        closing = [PendingNotice(id=id, item=item, number=0, since=event.at, **where)]
    cleared, once_each = set[str](), list({e.item.about_id: e for e in endings}.values())
    for each in closing:
        outage_id = each.opened_under or opening.get(each.item.incident_id) or outage.id
        queued = each.but(only_if_told=not each.opened_under)
        if each is closing[0]:
            outage_id = page.told_as if page else outage_id
            item, sources = all_clear(outage, each.item, once_each, event.at)
            queued = each.but(
                item=item.but(quiet=all(e.item.quiet for e in (each, *awaited))),
                written_out=True,
                sources=(*each.sources, *sources),
                only_if_told=not (each.opened_under or page or awaited),
            )
        stage = None if outage_id in cleared else "all_clear"
        cleared.add(outage_id)
        yield queued.but(item=queued.item.but(outage_id=outage_id, stage=stage))


def forget(state: Executor, outage_id: str) -> None:
    for page in state.pages.find(outage_id):
        state.pages.remove(page.id)
        state.queued.remove(page.id)
    state.memberships.remove_all(state.memberships.find(outage_id))
    state.outages.remove(outage_id)
