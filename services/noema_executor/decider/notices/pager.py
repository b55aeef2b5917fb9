"""Keeps a pager's alerts in step with their outages: one each, acknowledged and then resolved."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.events import notices, outages
from noema_core.events.envelope import Event, Payload
from noema_executor.decider.escalation_records import PagerAlert, PagerUpdate
from noema_executor.decider.notice_records import (
    Notice,
    Trigger,
    channel_id,
    on_channel,
    retry_wait,
)
from noema_executor.decider.notices import pages
from noema_executor.decider.state import Executor

_AT_ONCE = 8

rules = Rules[Executor](
    __name__,
    owns="pager_alerts",
    reads="chains memberships outages",
    folds_after="delivery outages",
    decides_after="delivery",
)


def _is_unanswered(state: Executor, outage_id: str, channel: str) -> bool:
    return bool(state.chains.count(("running", outage_id, channel)))


def _alerts(state: Executor, outage_id: str, channel: str) -> list[PagerAlert]:
    return [each for each in state.pager_alerts.find(outage_id) if each.channel_id == channel]


def is_acknowledged(state: Executor, outage_id: str, channel: str) -> bool:
    """Whether the route is a pager that has the outage, and is no longer calling anyone for it."""
    alerts = _alerts(state, outage_id, channel)
    return bool(alerts) and all(each.acknowledged for each in alerts)


def triggers(
    state: Executor, notice: Notice, items: Sequence[notices.NoticeItem]
) -> Iterator[Trigger]:
    """What the notice is to a route that turns out to be a pager."""
    channel, seen = channel_id(notice.route), set[str]()
    for item in items:
        outage_id = pages.outage_id_of(state, item.about_id)
        if not item.pages or outage_id in seen:
            continue
        seen.add(outage_id)
        if not (alerts := _alerts(state, outage_id, channel)):
            ends = item.incident_id is not None or item.kind != "message"
            yield Trigger(item_id=item.id, about_id=item.about_id, ends=ends)
            continue
        # After a merge, one that is still calling people saves opening another again.
        alert = min(alerts, key=lambda each: (each.acknowledged, each.about_id != item.about_id))
        trigger = Trigger(item_id=item.id, about_id=alert.about_id, reopens=alert.acknowledged)
        # A trigger would wake whoever has resolved it there. A retry skips what was taken.
        if alert.acknowledged:
            yield from [trigger] * _is_unanswered(state, outage_id, channel)
        elif alert.notice_id != notice.id:
            yield trigger


@rules.on(notices.NoticeDelivered, notices.NoticeFailed, notices.NoticeDropped)
def _triggered(state: Executor, event: Event[notices.NoticeOutcome]) -> None:
    outcome, channel = event.payload, channel_id(event.payload.route)
    for about_id, taken in outcome.triggered.items():
        outage_id = pages.outage_id_of(state, about_id)
        alert = state.pager_alerts.get(on_channel(about_id, channel)) or PagerAlert(
            id=on_channel(about_id, channel),
            about_id=about_id,
            outage_id=outage_id,
            route=outcome.route,
            channel_id=channel,
            cause=event.cause,
        )
        if taken:
            alert = alert.but(notice_id=outcome.notice_id, acknowledged=False, action=None)
        state.pager_alerts.put(alert)
        # It may have ended, or been acknowledged, while the trigger was under way.
        if about_id in state.chains or pages.is_grouped(state, outage_id):
            acknowledge(state, event, outage_id)
        else:
            _call_for(state, event, alert, "resolve")


def _call_for(state: Executor, event: Event[Payload], alert: PagerAlert, action: str) -> None:
    due = {"action": action, "action_at": event.at, "tries": 0, "cause": event.cause}
    state.pager_alerts.put(alert.but(acknowledged=True, **due))


def acknowledge(state: Executor, event: Event[Payload], outage_id: str) -> None:
    """Acknowledges the outage's alerts on each pager that no chain is still waiting on."""
    for alert in state.pager_alerts.find(outage_id):
        if not (alert.acknowledged or _is_unanswered(state, outage_id, alert.channel_id)):
            _call_for(state, event, alert, "acknowledge")


def resolve(state: Executor, event: Event[Payload], outage_id: str) -> None:
    for alert in state.pager_alerts.find(outage_id):
        _call_for(state, event, alert, "resolve")


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Executor, event: Event[outages.IncidentsGrouped]) -> None:
    """An alert goes with the incident that it was opened under, and so keeps its key."""
    keys = (*event.payload.merged_ids, *(("about", id) for id in event.payload.incident_ids))
    for key in keys:
        for alert in state.pager_alerts.find(key):
            state.pager_alerts.update(alert.id, outage_id=event.record_id)


@rules.wakes_at
def _retries(state: Executor) -> Iterator[datetime]:
    return (alert.action_at for alert in state.pager_alerts.first_queued("due", _AT_ONCE))


@rules.effects
def _updates(state: Executor, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    for alert in state.pager_alerts.first_queued("due", _AT_ONCE):
        if alert.action and alert.action_at <= now:
            update = PagerUpdate(
                mind=state.mind, route=alert.route, about_id=alert.about_id, action=alert.action
            )
            id = f"{alert.id}/{alert.cause.id}/{alert.tries}"
            yield Effect(id, update, alert.cause, (alert.about_id,), lane=f"pager/{alert.route}")


@rules.on(notices.PagerUpdated, notices.PagerUpdateFailed)
def _updated(
    state: Executor, event: Event[notices.PagerUpdated | notices.PagerUpdateFailed]
) -> None:
    update = event.payload
    alert = state.pager_alerts.get(on_channel(update.about_id, channel_id(update.route)))
    if alert is None or alert.action != update.action:
        return
    if isinstance(update, notices.PagerUpdateFailed) and not update.given_up:
        wait = retry_wait(alert.tries + 1, update.retry_after_s)
        state.pager_alerts.update(alert.id, tries=alert.tries + 1, action_at=event.at + wait)
    elif alert.action == "resolve":
        state.pager_alerts.remove(alert.id)
    else:
        state.pager_alerts.update(alert.id, action=None)
