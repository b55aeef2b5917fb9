"""Tells news from resends, and names what an alert is about."""

from datetime import timedelta

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Event
from noema_core.events.perception import Alert, AlertRead, AlertState, ObservationReceived
from noema_core.names import derive_id
from noema_perception.decider.entities import entity_id
from noema_perception.decider.state import Perception, Series

# Sooner than this after its resolution, a firing report is a late retry. Later, it really fires.
_LATE_DELIVERY = timedelta(minutes=15)

rules = Rules[Perception]()


def _series_id(alert: Alert) -> str:
    return derive_id(*sorted(alert.labels.items()))


def is_news(state: Perception, event: Event[ObservationReceived]) -> bool:
    alert = event.payload.alert
    if alert is None:
        return False
    known = state.series.get(_series_id(alert))
    if known is None:
        return True
    fires_again = (known.status, alert.status) == ("resolved", "firing")
    if fires_again and event.at - known.heard_at > _LATE_DELIVERY:
        return True
    if alert.starts_at is None or known.starts_at is None:
        return alert.status != known.status
    if alert.starts_at != known.starts_at:
        return alert.starts_at > known.starts_at
    return (known.status, alert.status) == ("firing", "resolved")


@rules.on(ObservationReceived)
def _heard(state: Perception, event: Event[ObservationReceived]) -> None:
    alert = event.payload.alert
    if alert and is_news(state, event):
        known = state.series.get(_series_id(alert))
        state.series.put(
            Series(
                id=_series_id(alert),
                status=alert.status,
                starts_at=alert.starts_at,
                heard_at=event.at,
                unread=1 + (known.unread if known else 0),
            )
        )


@rules.on(AlertRead)
def _passed_on(state: Perception, event: Event[AlertRead]) -> None:
    if series := state.series.get(event.payload.alert.series):
        state.series.update(series.id, unread=series.unread - 1)


def ends_a_known_alert(state: Perception, event: Event[ObservationReceived]) -> bool:
    """This cannot wait out a pause, or an action that it makes needless would start first."""
    alert = event.payload.alert
    return bool(
        alert and alert.status == "resolved" and state.series[_series_id(alert)].unread == 1
    )


def read_alert(turn: Turn[Perception], event: Event[ObservationReceived]) -> None:
    observation, alert = event.payload, event.payload.alert
    assert alert
    names = (alert.labels.get(label) for label in turn.state.configuration.subject_labels)
    subject = next(filter(None, names), alert.name)
    notes = (alert.annotations.get(name) for name in ("summary", "description", "message"))
    turn.emit(
        AlertRead(
            observation_id=event.id,
            alert=AlertState(
                series=_series_id(alert),
                subject=subject,
                predicate=f"alert:{alert.name}",
                value=alert.status,
                labels=alert.labels,
            ),
            occurred_at=observation.occurred_at,
            trust=observation.trust,
            family=observation.by.id,
            entity_id=entity_id(turn, subject, "service"),
            note=str(next(filter(None, notes), ""))[:1000],
        ),
        parents=[event.id],
    )
