"""Emits the changes in an alert's state, with the subject that the alert is about."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.base.masking.structures import holds_a_mask, masked_labels
from noema_core.decider import alert_reading
from noema_core.decider.context import INHERITED
from noema_core.decider.rules import Rules
from noema_core.events.envelope import Event
from noema_core.events.perception import (
    POLLED,
    AlertChanged,
    AlertCondition,
    AlertCopyRead,
    AlertForgotten,
    AlertRead,
    AlertReworded,
    ObservationReceived,
)
from noema_perception.decider.alert_records import FiringAlert, Series
from noema_perception.decider.entities import entity_id
from noema_perception.decider.episodes import group_of, series_id, series_of
from noema_perception.decider.state import Perception, PerceptionContext

_STALE_KEPT_FOR = timedelta(days=7)

rules = Rules[Perception](__name__)


def _another_copy_still_fires(ctx: PerceptionContext, alert: FiringAlert, copy: Series) -> bool:
    """Whether another replica's copy keeps the alert's current episode going.

    An episode ends when its last copy resolves, and starts anew when every copy has restarted.
    """
    stale_before = ctx.now - ctx.state.configuration.alert_stale_after
    begins_again = copy.alert_id is not None and copy.status == "firing"
    others = (each for each in ctx.state.series.find(("alert", alert.id)) if each.id != copy.id)
    return not alert.is_dormant and any(
        (each.unlogged or each.heard_at > stale_before) and not (begins_again and each.restarted)
        for each in others
    )


def read_alert(ctx: PerceptionContext, event: Event[ObservationReceived]) -> None:
    state, observation, alert = ctx.state, event.payload, event.payload.alert
    assert alert
    configuration, copy = state.configuration, series_of(state, alert.labels)
    assert copy
    group, fires = series_id(alert.labels, configuration.replica_labels), alert.status == "firing"
    known = state.firing.get(copy.alert_id) or state.firing.first(group_of(state, alert.labels))
    if known and _another_copy_still_fires(ctx, known, copy.but(status=alert.status)):
        series = known.id if fires else None
        ctx.emit(AlertCopyRead(observation_id=event.id, copy_id=copy.id, series=series))
        return
    if known and not fires:
        read_as = known.alert.but(value="resolved")
        if holds_a_mask(alert.labels):
            # It may have fired before labels were masked.
            read_as = read_as.but(labels=masked_labels(read_as.labels))
    else:
        read_as = alert_reading.state_of(alert, configuration, known.id if known else group)
    note, description = alert_reading.texts_of(alert)
    read = AlertRead(
        observation_id=event.id,
        alert=read_as,
        occurred_at=observation.occurred_at,
        trust=observation.trust,
        # Alertmanager's API and its webhook are one source.
        family=known.family if known and observation.channel == POLLED else observation.by.id,
        entity_id=entity_id(ctx, read_as.subject, "service"),
        note=note,
        copy_id=None if copy.id == read_as.series else copy.id,
    )
    if fires:
        read = read.but(
            heard_at=event.at,
            description=description,
            runbook_url=alert_reading.annotation(alert, *alert_reading.RUNBOOK_KEYS),
            dashboard_url=alert_reading.annotation(alert, *alert_reading.DASHBOARD_KEYS),
            details=alert_reading.details_of(alert),
            link=alert.link if len(alert.link) <= alert_reading.MAX_TEXT_LENGTH else "",
            # From the latest report, which may have come while this one waited to be read.
            condition=AlertCondition(silenced=copy.silenced, query_failed=copy.query_failed),
        )
    elif reason := alert_reading.state_reason(alert):
        read = read.but(no_recovery=f"Grafana ended it for {reason}")
    # Mark it as inherited, since the parent mind may have acted on this same episode.
    from_parent = fires and known and known.inherited and alert.starts_at == known.starts_at
    ctx.emit(read, parents=[event.id], metadata={INHERITED: True} if from_parent else None)


@rules.step_even_if_paused
def _release_held(ctx: PerceptionContext) -> None:
    state = ctx.state
    for series in ctx.until_full(state.series.queued_by({"held": ctx.now})):
        assert series.held
        ctx.set_cause_event(series.held)
        if ctx.now < series.heard_at + state.configuration.alert_stale_after:
            read_alert(ctx, series.held)
        else:
            ctx.emit(AlertCopyRead(observation_id=series.held.id, copy_id=series.id))


@rules.step_even_if_paused
def _emit_changes(ctx: PerceptionContext) -> None:
    firing, stale_before = ctx.state.firing, ctx.now - ctx.state.configuration.alert_stale_after
    for alert in ctx.until_full(firing.find("changed")):
        ctx.set_cause(alert.cause)
        ctx.emit(AlertChanged(series=alert.id, condition=alert.heard_condition))
    for alert in ctx.until_full(firing.find("reworded")):
        assert alert.reworded
        ctx.set_cause_event(alert.reworded)
        note, description = alert_reading.texts_of(alert.reworded.payload.alert)
        ctx.emit(AlertReworded(series=alert.id, note=note, description=description))
    for alert in ctx.until_full(firing.queued_by({"heard": stale_before})):
        ctx.set_cause(alert.cause)
        ctx.emit(AlertChanged(series=alert.id, condition=alert.condition.but(stale=True)))
    for alert in ctx.until_full(firing.queued_by({"stale": stale_before - _STALE_KEPT_FOR})):
        ctx.set_cause(alert.cause)
        ctx.emit(AlertForgotten(series=alert.id))


@rules.wakes_at
def _deadlines(state: Perception) -> Iterator[datetime | None]:
    yield state.series.earliest("held")
    if heard_at := state.firing.earliest("heard"):
        yield heard_at + state.configuration.alert_stale_after
    if heard_at := state.firing.earliest("stale"):
        yield heard_at + state.configuration.alert_stale_after + _STALE_KEPT_FOR
