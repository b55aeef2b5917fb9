"""Tells real changes of an alert from resends and late duplicates. The latest report wins."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.clock_steps import SKEW
from noema_core.base.masking.structures import masked_labels
from noema_core.base.names import derive_id
from noema_core.decider.alert_reading import condition_of, texts_of
from noema_core.decider.context import INHERITED
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.figures import figures_kept_for
from noema_core.events import history, monitoring, perception
from noema_core.events.envelope import Event
from noema_perception.decider.alert_records import FiringAlert, Series
from noema_perception.decider.state import Perception

# Two Prometheus servers see one episode begin up to an evaluation apart.
_SAME_START = timedelta(minutes=1)
# A late duplicate of a resolved alert is recognised for this long.
_RESOLVED_KEPT_FOR = timedelta(hours=24)

Meaning = Literal["news", "resend", "hold", "nothing"]

rules = Rules[Perception](__name__, owns="firing series", writes="pending")


def series_id(labels: Mapping[str, str], without: Collection[str] = ()) -> str:
    return derive_id(*sorted(pair for pair in labels.items() if pair[0] not in without))


def series_of(state: Perception, labels: Mapping[str, str]) -> Series | None:
    """An alert that fired before its labels were masked keeps the id that it had."""
    id = series_id(labels)
    return state.series.get(id) or next(iter(state.series.find(("masked", id))), None)


def group_of(state: Perception, labels: Mapping[str, str]) -> str:
    return series_id(masked_labels(labels), state.configuration.replica_labels)


def _new_series(event: Event[perception.ObservationReceived], alert: perception.Alert) -> Series:
    id, masked_id = series_id(alert.labels), series_id(masked_labels(alert.labels))
    return Series(
        id=id,
        masked_id=None if masked_id == id else masked_id,
        status=alert.status,
        starts_at=alert.starts_at,
        lag=event.lag,
        heard_at=event.at,
    )


def _known_start(series: Series, event: Event[perception.ObservationReceived]) -> datetime | None:
    """None once the clock has stepped back, as a later episode may then seem to start earlier."""
    alert = event.payload.alert
    differs = alert and alert.starts_at and alert.starts_at != series.starts_at
    return None if differs and event.lag - series.lag >= SKEW else series.starts_at


def classify(state: Perception, event: Event[perception.ObservationReceived]) -> Meaning:
    """What a report of an alert means, given the earlier reports of its series.

    "news" changes the alert's state, and "resend" repeats it. "hold" says that it fires, but may
    be a late duplicate, so it waits for `HOLD_FOR`. "nothing" is ignored.
    """
    alert, polled = event.payload.alert, event.payload.channel == perception.POLLED
    assert alert
    known = series_of(state, alert.labels)
    if known is None:
        return "nothing" if polled else "news"
    start, known_start = alert.starts_at, _known_start(known, event)
    match known.status, alert.status:
        case "firing", "firing":
            # Check its age too: the event that marks it stale may be on its way to the log.
            firing = state.firing.get(known.alert_id)
            stale_before = event.at - state.configuration.alert_stale_after
            lapsed = firing and not firing.unlogged and firing.heard_at <= stale_before
            revives = firing and (firing.is_dormant or lapsed)
            begins_again = start and known_start and start - known_start >= _SAME_START
            return "news" if (revives and not known.unread) or begins_again else "resend"
        case "firing", "resolved":
            # A resolve that ended before this episode began is a retry from the previous one.
            earlier = start and known_start and start < known_start
            # A start time that was in the future on arrival does not show when it began.
            began_by = known_start and min(known_start, known.heard_at - event.lag)
            is_late = earlier and alert.ends_at and began_by and alert.ends_at < began_by
            return "nothing" if is_late else "news"
        case "resolved", "firing" if not polled:
            return "hold" if start and known_start and start <= known_start else "news"
        case "resolved", "resolved" if known.held:
            # The hold may be ending right now, and this must then end the episode that it starts.
            return "news"
    return "nothing"


def reported(
    series: Series, event: Event[perception.ObservationReceived], meaning: Meaning
) -> Series:
    """The series once it has this report."""
    observation, alert = event.payload, event.payload.alert
    assert alert
    starts_at = max(filter(None, (_known_start(series, event), alert.starts_at)), default=None)
    lag = series.lag if starts_at == series.starts_at else event.lag
    series = series.but(heard_at=event.at, cause=event.cause, starts_at=starts_at, lag=lag)
    if meaning == "news":
        series = series.but(status=alert.status, held=None, unread=(*series.unread, event.id))
    elif meaning == "hold":
        series = series.but(held=series.held or event)
    if alert.status == "resolved":
        return series.but(labels={}, unlogged=False)
    if observation.channel != perception.POLLED:
        series = series.but(
            channel=observation.channel,
            sender_id=observation.by.id,
            sender_url=alert.sender_url,
            receiver=alert.receiver,
            unlogged=observation.resends_unlogged,
        )
    failed = condition_of(alert).query_failed
    return series.but(labels=alert.labels, silenced=alert.silenced, query_failed=failed)


def rewords(firing: FiringAlert, resent: perception.Alert) -> bool:
    # Each copy has its own values, so only the copy that was read can reword the alert.
    is_read_copy = resent.labels == firing.alert.labels
    return is_read_copy and any(words := texts_of(resent)) and words != firing.words


@rules.on(perception.ObservationReceived)
def _heard(state: Perception, event: Event[perception.ObservationReceived]) -> None:
    alert = event.payload.alert
    if alert is None or (meaning := classify(state, event)) == "nothing":
        return
    series = reported(series_of(state, alert.labels) or _new_series(event, alert), event, meaning)
    state.series.put(series)
    if alert.status == "firing" and (firing := state.firing.get(series.alert_id)):
        reworded = meaning == "resend" and rewords(firing, alert)
        state.firing.update(firing.id, reworded=event if reworded else firing.reworded)
        _update_from_copies(state, firing.id)
    # Only now, so that this report's handler and this reducer agree on its meaning.
    state.series.remove_all(state.series.queued_by({"resolved": event.at - _RESOLVED_KEPT_FOR}))


@rules.on(monitoring.ResendsChecked)
def _checked(state: Perception, event: Event[monitoring.ResendsChecked]) -> None:
    checked = event.payload
    for id, heard_at in (checked.resent | checked.lapsed).items():
        # A report that was logged meanwhile outdates the check.
        if (series := state.series.get(id)) and series.unlogged and series.heard_at <= heard_at:
            state.series.update(id, heard_at=heard_at, unlogged=id not in checked.lapsed)
            _update_from_copies(state, series.alert_id)


@rules.on(perception.AlertForgotten)
def _forgotten(state: Perception, event: Event[perception.AlertForgotten]) -> None:
    state.firing.remove(event.payload.series)
    for copy in state.series.find(("alert", event.payload.series)):
        if copy.unread:
            state.series.update(copy.id, alert_id=None)
        else:
            state.series.remove(copy.id)


def _update_from_copies(state: Perception, alert_id: str | None) -> None:
    if copies := state.series.find(("alert", alert_id)):
        condition = perception.AlertCondition(
            silenced=all(each.silenced for each in copies),
            query_failed=all(each.query_failed for each in copies),
        )
        heard_at = max(each.heard_at for each in copies)
        unlogged = any(each.unlogged for each in copies)
        state.firing.update(
            alert_id, heard_at=heard_at, unlogged=unlogged, heard_condition=condition
        )


def _mark_read(state: Perception, id: str, observation_id: str, alert_id: str | None) -> None:
    if (series := state.series.get(id)) is None:
        return
    if series.held and series.held.id == observation_id:
        series = series.but(held=None, status="firing" if alert_id else series.status)
    if observation_id in series.unread:
        # Drop any unread reports before this one: an earlier release saw no change in them.
        count = series.unread.index(observation_id) + 1
        for overtaken in series.unread[:count]:
            state.pending.remove(overtaken)
        series = series.but(unread=series.unread[count:])
    restarted = alert_id is not None and series.alert_id == alert_id
    state.series.put(series.but(alert_id=alert_id, restarted=restarted))


@rules.on(perception.AlertRead)
def _alert_read(state: Perception, event: Event[perception.AlertRead]) -> None:
    read, alert = event.payload, event.payload.alert
    copy_id, fires = read.copy_id or alert.series, alert.value == "firing"
    _mark_read(state, copy_id, read.observation_id, alert.series if fires else None)
    if fires:
        before = state.firing.get(alert.series)
        state.firing.put(
            FiringAlert(
                id=alert.series,
                alert=alert,
                group=group_of(state, alert.labels),
                family=read.family,
                heard_at=event.at,
                condition=read.condition,
                heard_condition=read.condition,
                words=(read.note, read.description),
                read_at=event.at,
                own=read.own,
                inherited=INHERITED in event.metadata and not (before and before.inherited),
                cause=event.cause,
            )
        )
        for copy in state.series.find(("alert", alert.series)):
            state.series.update(copy.id, restarted=False)
        _update_from_copies(state, alert.series)
        return
    state.firing.remove(alert.series)
    # Also end the copies that were no longer being resent.
    for copy in state.series.find(("alert", alert.series)):
        ended = {} if copy.unread else {"status": "resolved", "labels": {}, "unlogged": False}
        state.series.update(copy.id, alert_id=None, **ended)


@rules.on(perception.AlertCopyRead)
def _copy_read(state: Perception, event: Event[perception.AlertCopyRead]) -> None:
    read = event.payload
    copy = state.series.get(read.copy_id)
    _mark_read(state, read.copy_id, read.observation_id, read.series)
    _update_from_copies(state, read.series or (copy.alert_id if copy else None))


@rules.on(perception.AlertReworded)
def _reworded(state: Perception, event: Event[perception.AlertReworded]) -> None:
    words, alert = event.payload, state.firing.get(event.payload.series)
    if alert:
        later = alert.reworded and alert.reworded.id != event.causation_id
        waiting = alert.reworded if later else None
        state.firing.update(
            alert.id,
            words=(words.note, words.description),
            reworded=waiting,
            figures_until=event.at + figures_kept_for(event.at - alert.read_at),
        )


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Perception, event: Event[history.MindBegun]) -> None:
    for series in state.series:
        if series.unlogged:
            # Only the parent knows of its resends, which may have gone on until the next check.
            heard_at = min(event.at, series.heard_at + state.configuration.alert_stale_after)
            state.series.update(series.id, heard_at=heard_at, unlogged=False)
            _update_from_copies(state, series.alert_id)
    for alert in state.firing:
        copy = state.series.first(("alert", alert.id))
        state.firing.update(alert.id, inherited=True, starts_at=copy.starts_at if copy else None)


@rules.on(perception.AlertChanged)
def _changed(state: Perception, event: Event[perception.AlertChanged]) -> None:
    state.firing.update(event.payload.series, condition=event.payload.condition)
