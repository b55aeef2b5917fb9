"""Folds the holds on incidents' writes."""

from typing import Any

from noema_core.decider.rules import Rules
from noema_core.events.commitments import CommitmentFulfilled, IncidentClosed
from noema_core.events.envelope import Event
from noema_core.events.intentions import (
    IntentionAbandoned,
    IntentionCorrected,
    IntentionFulfilled,
    IntentionSuperseded,
    IntentionSuspended,
)
from noema_core.events.outages import WriteHeld, WriteReleased
from noema_core.events.plans import PlanMade
from noema_volition.decider.records.outages import Hold
from noema_volition.decider.state import Volition

# `intention_state` follows it, since that removes an intention that has ended.
rules = Rules[Volition](
    __name__,
    owns="holds",
    writes="incidents plans",
    reads="intentions wants",
    folds_after="alarms incident_state outage_state recurrences",
)


@rules.on(WriteHeld)
def _held(state: Volition, event: Event[WriteHeld]) -> None:
    held, incident = event.payload, state.incidents[event.record_id]
    state.holds.put(Hold(id=incident.id, **vars(held)))
    state.plans.update(held.plan_id, held=True)
    was_held = incident.was_held or bool(held.held_for)
    # An incident that had asked for approval may have no notice due.
    due_at = None if incident.acknowledged_at else event.at + state.configuration.escalate_after
    notice_at = incident.notice_at or (None if incident.escalated_at else due_at)
    state.incidents.update(incident.id, held=held.reason, was_held=was_held, notice_at=notice_at)


def _release(state: Volition, incident_id: str, event: Event[Any]) -> None:
    if hold := state.holds.get(incident_id):
        state.holds.remove(hold.id)
        state.plans.update(hold.plan_id, held=False, cause=event.cause)
        state.incidents.update(hold.id, held=None)


@rules.on(WriteReleased, IncidentClosed, CommitmentFulfilled)
def _released(state: Volition, event: Event[Any]) -> None:
    _release(state, event.record_id, event)


@rules.on(PlanMade, IntentionSuspended, IntentionAbandoned, IntentionFulfilled, IntentionSuperseded)
def _plan_left(state: Volition, event: Event[Any]) -> None:
    if state.holds and (incident := state.incident_of_intention(event.payload.intention_id)):
        _release(state, incident.id, event)


@rules.on(IntentionCorrected)
def _ordered(state: Volition, event: Event[IntentionCorrected]) -> None:
    intention = state.intentions.get(event.payload.intention_id)
    incident = state.incident_of_intention(event.payload.intention_id)
    resumed = event.payload.action == "resume"
    if intention and incident and resumed and (incident.held or intention.awaits_operator):
        state.incidents.update(incident.id, ordered=True)
