"""Opens an incident when a responsibility comes due, and ends it when its trigger clears."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.definition.commitments import Responsibility
from noema_core.events.beliefs import BeliefSuperseded
from noema_core.events.commitments import (
    CommitmentDue,
    CommitmentFulfilled,
    CommitmentHeldBack,
    IncidentClosed,
    IncidentEscalated,
    IncidentJoined,
)
from noema_core.events.envelope import Cause, Event
from noema_core.events.wants import WantClosed, WantCreated
from noema_core.values import DAWN
from noema_volition.decider import wants
from noema_volition.decider.intentions import lifecycle
from noema_volition.decider.on_call.escalation import escalate
from noema_volition.decider.on_call.runbooks import Unfillable, fill
from noema_volition.decider.state import Alarm, Incident, Pace, Volition, incident_key

_DUE_URGENCY = 0.8
_HOUR = timedelta(hours=1)

rules = Rules[Volition]()


# Even in a pause, so that no authority outlasts its trigger and is used on resuming.
@rules.step_even_if_paused
def _end_those_without_a_trigger(turn: Turn[Volition]) -> None:
    state = turn.state
    for incident in turn.each(state.incidents):
        firing = any(belief_id in state.alarms for belief_id in incident.belief_ids)
        if firing and state.responsibility(incident.responsibility):
            continue
        want = state.wants.get(incident.want_id)
        intention = state.intentions.get(want.intention_id) if want else None
        plan = state.plans.get(intention.plan_id) if intention else None
        # What was done is still verified, so that the records say whether it helped.
        if plan and (plan.verifying or plan.step is None):
            continue
        turn.because(incident.cause)
        reason = "the responsibility was removed" if firing else "the alert cleared"
        if intention and firing:
            lifecycle.abandon(turn, intention, reason)
        elif intention:
            lifecycle.fulfil(turn, intention, reason)
        elif want:
            turn.emit(WantClosed(want_id=want.id, status="closed"))
        ending = IncidentClosed(
            incident_id=incident.id, status="dropped" if firing else "resolved", reason=reason
        )
        turn.emit(ending, parents=[intention.id if intention else None])


def _owed(state: Volition) -> Iterator[tuple[Alarm, Responsibility, str]]:
    for alarm in state.alarms.find("owed"):
        for name in alarm.owed:
            responsibility = state.responsibility(name)
            assert responsibility
            yield alarm, responsibility, incident_key(name, alarm.alert.subject, alarm.alert.labels)


def _next_opening(state: Volition, responsibility: Responsibility, key: str) -> datetime:
    pace, cap = state.paces.get(key), responsibility.max_per_hour
    if pace is None:
        return DAWN
    capped_until = pace.opened_at[-cap] + _HOUR if cap and len(pace.opened_at) >= cap else DAWN
    return max(pace.opened_at[-1] + responsibility.cooldown, capped_until)


@rules.step
def _open_those_due(turn: Turn[Volition]) -> None:
    state = turn.state
    for alarm, responsibility, key in turn.each(_owed(state)):
        turn.because(alarm.cause)
        if incident := state.incidents.first(key):
            joined = IncidentJoined(incident_id=incident.id, belief_id=alarm.id)
            turn.emit(joined, parents=[alarm.id])
        elif turn.now >= (not_before := _next_opening(state, responsibility, key)):
            _open(turn, alarm, responsibility)
        elif responsibility.name not in alarm.held_back:
            commitment = state.commitments.find(responsibility.name)[0]
            held_back = CommitmentHeldBack(
                commitment_id=commitment.id,
                responsibility=responsibility.name,
                belief_id=alarm.id,
                subject=alarm.alert.subject,
                until=not_before,
            )
            turn.emit(held_back, parents=[commitment.id, alarm.id])


@rules.wakes_at
def _openings(state: Volition) -> Iterator[datetime]:
    return (_next_opening(state, responsibility, key) for _, responsibility, key in _owed(state))


def _open(turn: Turn[Volition], alarm: Alarm, responsibility: Responsibility) -> None:
    state, alert = turn.state, alarm.alert
    commitment = state.commitments.find(responsibility.name)[0]
    due = CommitmentDue(
        commitment_id=commitment.id,
        responsibility=responsibility.name,
        belief_id=alarm.id,
        subject=alert.subject,
        labels=alert.labels,
    )
    incident = state.incidents[turn.emit(due, parents=[commitment.id, alarm.id])]
    turn.because(incident.cause)
    try:
        means = fill(responsibility, alert)
    except Unfillable as error:
        escalate(turn, incident, str(error))
        return
    terms = {
        "base": 0.3 + 0.6 * commitment.weight,
        "mean_drive": wants.RESTING_DRIVE,
        "mean_value": state.definition.personality.values.persistence,
    }
    want = WantCreated(
        origin="commitment_due",
        subject=alert.subject,
        means=means,
        strength=wants.strength(**terms),
        urgency=_DUE_URGENCY,
        terms=terms,
        commitment_id=commitment.id,
        commitment_weight=commitment.weight,
        incident_id=incident.id,
    )
    turn.emit(want, parents=[incident.id], derived_from=[commitment.id], salience=want.strength)


@rules.on(CommitmentDue)
def _opened(state: Volition, event: Event[CommitmentDue]) -> None:
    due = event.payload
    incident = Incident(id=event.id, belief_ids=(due.belief_id,), cause=event.cause, **dict(due))
    state.incidents.put(incident)
    responsibility = state.responsibility(due.responsibility)
    if responsibility and (responsibility.cooldown or responsibility.max_per_hour):
        pace = state.paces.get(incident.key)
        recent = [at for at in (pace.opened_at if pace else ()) if at > event.at - _HOUR]
        state.paces.put(Pace(id=incident.key, opened_at=(*recent, event.at)))


@rules.on(IncidentJoined)
def _joined(state: Volition, event: Event[IncidentJoined]) -> None:
    incident = state.incidents[event.record_id]
    belief_ids = tuple(dict.fromkeys((*incident.belief_ids, event.payload.belief_id)))
    state.incidents.update(incident.id, belief_ids=belief_ids)


@rules.on(BeliefSuperseded)
def _alert_cleared(state: Volition, event: Event[BeliefSuperseded]) -> None:
    for incident in state.incidents:
        if event.record_id in incident.belief_ids:
            cause = Cause(event.id, incident.cause.correlation_id)
            state.incidents.update(incident.id, cause=cause)


@rules.on(IncidentEscalated)
def _escalated(state: Volition, event: Event[IncidentEscalated]) -> None:
    reason = event.payload.reason
    state.incidents.update(
        event.record_id, status="escalated", reason=reason, escalated_at=event.at
    )


@rules.on(CommitmentFulfilled)
def _fulfilled(state: Volition, event: Event[CommitmentFulfilled]) -> None:
    state.incidents.update(event.record_id, status="fulfilled", closed_at=event.at)


@rules.on(IncidentClosed)
def _closed(state: Volition, event: Event[IncidentClosed]) -> None:
    ending = event.payload
    state.incidents.update(
        event.record_id, status=ending.status, reason=ending.reason, closed_at=event.at
    )
