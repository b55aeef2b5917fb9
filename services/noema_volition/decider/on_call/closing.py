"""Ends an incident when what opened it no longer holds."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Literal

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.commitments import CommitmentFulfilled, IncidentClosed
from noema_core.events.envelope import Event
from noema_core.events.minds import MindConfigured
from noema_core.events.plans import Step
from noema_core.events.wants import WantClosed
from noema_volition.decider.intentions import lifecycle
from noema_volition.decider.intentions.records import Intention
from noema_volition.decider.on_call.escalation import escalate_anew
from noema_volition.decider.on_call.records import Alarm, Incident
from noema_volition.decider.plans.records import Plan
from noema_volition.decider.state import Volition

Ending = Literal["resolved", "dropped", "silenced"]
# For an incident with no trigger that could clear.
_LEFT_OPEN_FOR = timedelta(days=7)

rules = Rules[Volition]()


def close(turn: Turn[Volition], incident: Incident, status: Ending, reason: str) -> None:
    intention = turn.state.intention_of(incident)
    if intention and status == "resolved":
        lifecycle.fulfil(turn, intention, reason)
    elif intention:
        lifecycle.abandon(turn, intention, reason)
    elif incident.want_id in turn.state.wants:
        turn.emit(WantClosed(want_id=incident.want_id or "", status="closed"))
    ending = IncidentClosed(incident_id=incident.id, status=status, reason=reason)
    turn.emit(ending, parents=[intention.id if intention else None])


def _ending(state: Volition, incident: Incident, now: datetime) -> tuple[Ending, str] | None:
    alarms = list(filter(None, map(state.alarms.get, incident.belief_ids)))
    name = incident.responsibility
    stands = incident.origin == "unmatched" or state.commitments.count(name)
    if not incident.belief_ids:
        return _ending_with_no_trigger(state, incident, now, stands=bool(stands))
    if not alarms:
        return (
            "resolved",
            "the belief no longer holds" if incident.origin == "belief" else "the alert cleared",
        )
    if not stands:
        return "dropped", "the responsibility was removed"
    if name and not any(name in alarm.matching for alarm in alarms):
        return "dropped", "the responsibility no longer matches it"
    if all(alarm.silenced_by for alarm in alarms):
        return "silenced", "an operator silenced it"
    if incident.origin == "unmatched":
        return _ending_of_the_unmatched(state, incident, alarms)
    return None


def _ending_of_the_unmatched(
    state: Volition, incident: Incident, alarms: list[Alarm]
) -> tuple[Ending, str] | None:
    if all(alarm.matching for alarm in alarms):
        return "dropped", "a responsibility has taken it up"
    if not state.configuration.escalate_unmatched:
        return "dropped", "alerts that nothing matches are no longer escalated"
    # What was acknowledged has resolved, perhaps unseen, and nobody has heard of what fires now.
    acknowledged_at = None if incident.inherited else incident.acknowledged_at
    if acknowledged_at and any(alarm.alone_since > acknowledged_at for alarm in alarms):
        return "resolved", "its alert began a new episode"
    return None


def _ending_with_no_trigger(
    state: Volition, incident: Incident, now: datetime, *, stands: bool
) -> tuple[Ending, str] | None:
    if incident.origin == "schedule" and state.silence_of(incident.subject):
        return "silenced", "an operator silenced it"
    if incident.acknowledged_at and state.intention_of(incident) is None:
        return "dropped", "an operator has taken it over"
    if incident.escalated_at and now >= incident.escalated_at + _LEFT_OPEN_FOR:
        return "dropped", "nobody acknowledged it for a week"
    if incident.origin != "request" and not stands and incident.commitment_status != "broken":
        kept = incident.commitment_status == "fulfilled"
        return (
            ("resolved", "the commitment was kept")
            if kept
            else ("dropped", "the commitment has ended")
        )
    return None


# Even in a pause, so that no authority outlasts its trigger and is used on resuming.
@rules.step_even_if_paused
def _end_those_without_a_trigger(turn: Turn[Volition]) -> None:
    state = turn.state
    unexamined = state.incidents.unexamined
    for incident in turn.each(state.incidents.oldest_first(unexamined)):
        if (ending := _ending(state, incident, turn.now)) is None:
            # One with a trigger ends only by a change to itself, its alarms or the configuration.
            if incident.belief_ids:
                unexamined.discard(incident.id)
            continue
        intention = state.intention_of(incident)
        plan = state.plans.get(intention.plan_id) if intention else None
        # What was done is still verified, so that the records say whether it helped. In a pause
        # no check runs, and people would be reminded of what is over.
        if intention and plan and not state.paused and _is_being_seen_through(intention, plan):
            continue
        turn.because(incident.cause)
        reason = ""
        if intention and plan and incident.belief_ids and ending[0] == "resolved":
            if plan.follows_resolution and not intention.rests:
                continue
            if undone := _left_undone(turn, incident, plan):
                reason = f"{ending[1]} half-way through the runbook, before {undone.action}"
        if intention and plan and ending[0] != "silenced":
            if not reason and (unknown := _untold_and_unknown(intention, plan)):
                reason = f"It is not known whether {unknown} took effect, and {ending[1]}"
            if reason:
                escalate_anew(turn, incident.plain_subject, reason, intention.id, incident.route)
        close(turn, incident, *ending)


def _is_being_seen_through(intention: Intention, plan: Plan) -> bool:
    if plan.verifying or plan.step is None:
        return True
    write = next((a for a in intention.attempts if a.request_id == plan.run.request_id), None)
    if write is None or intention.inherited or _is_left_to_people(intention, plan):
        return False
    ended = plan.run.news in ("executed", "unknown")
    return write.outcome == "started" or (ended and plan.check_to_come is not None)


def _is_left_to_people(intention: Intention, plan: Plan) -> bool:
    return plan.run.news == "unknown" and intention.blocked_kind == "outcome_unverified"


def _untold_and_unknown(intention: Intention, plan: Plan) -> str | None:
    """An action that no check has settled, and that people have yet to hear of."""
    if intention.inherited or _is_left_to_people(intention, plan):
        return None
    unknown = (a for a in intention.attempts if a.outcome == "outcome unknown" and a.helped is None)
    return next((a.action for a in unknown), None)


def _left_undone(turn: Turn[Volition], incident: Incident, plan: Plan) -> Step | None:
    """A write that was to follow one that ran, and may have been meant to undo it."""
    # A notice has no target, and leaves nothing to undo.
    if not any(each.ran and each.target for each in incident.attempts):
        return None
    for step in plan.remaining[plan.run.news in ("executed", "unknown") :]:
        capability = turn.world.capabilities.get(step.capability)
        writes = step.kind == "capability" and capability and capability.access == "write"
        if writes and step.target:
            return step
    return None


@rules.on(MindConfigured)
def _examine_all(state: Volition, event: Event[MindConfigured]) -> None:
    state.incidents.unexamined.update(incident.id for incident in state.incidents)


@rules.wakes_at
def _lapses(state: Volition) -> Iterator[datetime]:
    for incident in state.incidents.find("untriggered"):
        if incident.escalated_at:
            yield incident.escalated_at + _LEFT_OPEN_FOR


@rules.on(CommitmentFulfilled)
def _fulfilled(state: Volition, event: Event[CommitmentFulfilled]) -> None:
    ended = {"closed_at": event.at, "notice_at": None, "reason": None}
    state.incidents.update(event.payload.incident_id, status="fulfilled", **ended)


@rules.on(IncidentClosed)
def _closed(state: Volition, event: Event[IncidentClosed]) -> None:
    ending = event.payload
    state.incidents.update(
        event.record_id,
        status=ending.status,
        reason=ending.reason,
        closed_at=event.at,
        notice_at=None,
    )
