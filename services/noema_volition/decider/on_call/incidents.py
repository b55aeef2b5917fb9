"""Folds an incident's story: what was seen, tried and found, and who was told."""

from datetime import timedelta
from typing import Any

from noema_core.deciding.rules import Rules
from noema_core.events.commitments import (
    CommitmentBroken,
    CommitmentDischarged,
    CommitmentDue,
    IncidentEscalated,
    IncidentJoined,
)
from noema_core.events.envelope import Event
from noema_core.events.incidents import IncidentAcknowledged, IncidentOpened
from noema_core.events.intentions import IntentionBlocked, IntentionResumed
from noema_core.events.plans import PlanMade, StepEnded
from noema_core.events.predictions import PredictionMade
from noema_volition.decider.on_call.records import Incident
from noema_volition.decider.state import Volition

_LONGEST_INTERVAL = timedelta(days=1)

rules = Rules[Volition]()


@rules.on(CommitmentDue, IncidentOpened)
def _opened(state: Volition, event: Event[CommitmentDue | IncidentOpened]) -> None:
    opening = event.payload
    alarm = state.alarms.get(opening.belief_id)
    seen = f"{alarm.what} for {alarm.subject}" if alarm else ""
    incident = Incident(
        id=event.id,
        seen=seen or (opening.responsibility and f"{opening.responsibility} came due"),
        belief_ids=(opening.belief_id,) if opening.belief_id else (),
        opened_at=event.at,
        notice_at=event.at + state.configuration.escalate_after,
        cause=event.cause,
        plain_subject=opening.subject,
        **vars(opening) | {"subject": (alarm or opening).subject},
    )
    if alarm and opening.origin == "unfixed":
        incident = incident.but(attempts=alarm.attempts)
    if intention := state.intentions.get(getattr(opening, "source_id", None)):
        incident = incident.but(attempts=intention.attempts, findings=intention.findings)
    state.incidents.put(incident)


@rules.on(IncidentJoined)
def _joined(state: Volition, event: Event[IncidentJoined]) -> None:
    incident = state.incidents[event.record_id]
    # Those that have cleared are let go, but for the first, which opened it.
    firing = [id for id in incident.belief_ids[1:] if id in state.alarms]
    belief_ids = dict.fromkeys((*incident.belief_ids[:1], *firing, event.payload.belief_id))
    state.incidents.update(incident.id, belief_ids=tuple(belief_ids))
    # Whoever acknowledged it took over what fired then, and has not heard of this.
    if incident.acknowledged_by:
        stalls = timedelta() if incident.escalated_at else state.configuration.escalate_after
        state.incidents.update(
            incident.id, acknowledged_at=None, acknowledged_by=None, notice_at=event.at + stalls
        )


@rules.on(PlanMade, StepEnded, IntentionResumed, IntentionBlocked, PredictionMade)
def _moved_on(state: Volition, event: Event[Any]) -> None:
    change = vars(event.payload)
    plan = state.plans.get(change.get("plan_id"))
    intention = state.intentions.get(plan.intention_id if plan else change.get("intention_id"))
    incident = state.incident_of(intention.want_id) if intention else None
    if incident and incident.status == "open" and not incident.acknowledged_at:
        waits_until = change.get("until") or change.get("deadline") or event.at
        state.incidents.update(
            incident.id, notice_at=waits_until + state.configuration.escalate_after
        )


@rules.on(IncidentEscalated)
def _escalated(state: Volition, event: Event[IncidentEscalated]) -> None:
    incident = state.incidents[event.record_id]
    first_interval = min(state.configuration.escalate_again_after, _LONGEST_INTERVAL)
    interval = first_interval * 2 ** min(incident.notices, 16)
    # A request that failed is told of once. It has no trigger that goes on holding.
    repeats = incident.origin != "request" and not incident.acknowledged_at
    state.incidents.update(
        incident.id,
        status="escalated",
        reason=event.payload.reason,
        escalated_at=incident.escalated_at or event.at,
        notices=incident.notices + 1,
        notice_at=event.at + min(interval, _LONGEST_INTERVAL) if repeats else None,
    )


@rules.on(IncidentAcknowledged)
def _acknowledged(state: Volition, event: Event[IncidentAcknowledged]) -> None:
    by = event.payload.by.name
    state.incidents.update(
        event.record_id, acknowledged_at=event.at, acknowledged_by=by, notice_at=None
    )


@rules.on(CommitmentBroken, CommitmentDischarged)
def _commitment_ended(
    state: Volition, event: Event[CommitmentBroken | CommitmentDischarged]
) -> None:
    status = "broken" if isinstance(event.payload, CommitmentBroken) else "fulfilled"
    for incident in state.incidents.find(("commitment", event.record_id)):
        state.incidents.update(incident.id, commitment_status=status)
