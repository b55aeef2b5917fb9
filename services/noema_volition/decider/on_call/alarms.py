"""Which alerts are firing, and which responsibilities still owe each one a response."""

from noema_core.deciding.rules import Rules
from noema_core.definition.commitments import Responsibility
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated
from noema_core.events.commitments import (
    CommitmentCreated,
    CommitmentDue,
    CommitmentHeldBack,
    CommitmentRevoked,
    IncidentClosed,
    IncidentJoined,
)
from noema_core.events.envelope import Event, Payload
from noema_volition.decider.state import Alarm, Volition

rules = Rules[Volition]()


def _put(state: Volition, alarm: Alarm) -> None:
    alert = alarm.alert
    owed = tuple(
        commitment.name
        for commitment in state.commitments
        if isinstance(commitment.terms, Responsibility)
        and commitment.name not in alarm.served
        and commitment.terms.when.matches(alert.subject, alert.predicate, alert.value, alert.labels)
    )
    if (alarm := alarm.but(owed=owed)) != state.alarms.get(alarm.id):
        state.alarms.put(alarm)


@rules.on(BeliefFormed, BeliefUpdated)
def _episode_began(state: Volition, event: Event[BeliefFormed | BeliefUpdated]) -> None:
    alert = event.payload.alert
    if alert and alert.value == "firing":
        _put(state, Alarm(id=event.record_id, alert=alert, cause=event.cause))


@rules.on(BeliefSuperseded)
def _cleared(state: Volition, event: Event[BeliefSuperseded]) -> None:
    state.alarms.remove(event.record_id)


@rules.on(CommitmentCreated, CommitmentRevoked)
def _responsibilities_changed(state: Volition, event: Event[Payload]) -> None:
    for alarm in state.alarms:
        _put(state, alarm)


def _serve(state: Volition, belief_id: str, responsibility: str) -> None:
    if alarm := state.alarms.get(belief_id):
        _put(state, alarm.but(served=(*alarm.served, responsibility)))


@rules.on(CommitmentDue)
def _opened_an_incident(state: Volition, event: Event[CommitmentDue]) -> None:
    _serve(state, event.payload.belief_id, event.payload.responsibility)


@rules.on(IncidentJoined)
def _joined_an_incident(state: Volition, event: Event[IncidentJoined]) -> None:
    _serve(state, event.payload.belief_id, state.incidents[event.record_id].responsibility)


@rules.on(IncidentClosed)
def _owed_again(state: Volition, event: Event[IncidentClosed]) -> None:
    # Its alerts still fire only if the responsibility was removed, and that may be put back.
    incident = state.incidents[event.record_id]
    for alarm in filter(None, map(state.alarms.get, incident.belief_ids)):
        served = tuple(name for name in alarm.served if name != incident.responsibility)
        _put(state, alarm.but(served=served))


@rules.on(CommitmentHeldBack)
def _held_back(state: Volition, event: Event[CommitmentHeldBack]) -> None:
    if alarm := state.alarms.get(event.payload.belief_id):
        state.alarms.update(alarm.id, held_back=(*alarm.held_back, event.payload.responsibility))
