"""Closes an incident when its trigger no longer holds."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.base.values import format_duration
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.subjects import NEVER_PAGED
from noema_core.events.commitments import CommitmentFulfilled, IncidentClosed
from noema_core.events.envelope import Event
from noema_core.events.plans import Step
from noema_volition.decider.analysis.runbooks import digest_of
from noema_volition.decider.incidents.follow_ups import follow_up
from noema_volition.decider.operations.escalation import escalate_new
from noema_volition.decider.operations.incidents import Ending, close_incident, is_unrecovered
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import Incident, IncidentEnd
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.state import Volition, VolitionContext

# For an incident with no trigger that could clear.
_UNTRIGGERED_LIFETIME = timedelta(days=7)
_CHANGED = "its responsibility now has another runbook or subject"
NEW_EPISODE = "its alert began a new episode"

# The groups that it follows read an incident before closing removes it from memory.
rules = Rules[Volition](
    __name__,
    owns="endings",
    writes="follow_ups incidents",
    reads="track_records",
    folds_after="alarms hold_state inquiries outage_state progress recurrences stats",
    decides_after="follow_ups",
)


def _ending(state: Volition, incident: Incident, now: datetime) -> tuple[Ending, str] | None:
    alarms, name = state.alarms_of(incident), incident.responsibility
    stands = not name or state.commitments.count(name)
    if not incident.belief_ids:
        return _ending_if_untriggered(state, incident, now, stands=bool(stands))
    if not alarms:
        return _ending_if_cleared(incident, now)
    if all(alarm.condition.stale for alarm in alarms):
        if incident.cleared and not incident.cleared.no_recovery:
            return "resolved", f"the alert cleared, and {len(alarms)} more had gone stale"
        lapse = format_duration(state.configuration.alert_stale_after)
        return "dropped", f"its alert is stale: it has been neither resent nor resolved for {lapse}"
    alarms = [alarm for alarm in alarms if not alarm.condition.stale]
    if not stands:
        return "dropped", "the responsibility was removed"
    if name and not any(name in alarm.matching for alarm in alarms):
        return "dropped", "the responsibility no longer matches it"
    if _has_old_runbook(state, incident):
        return "dropped", _CHANGED
    if all(alarm.silenced for alarm in alarms):
        here = any(alarm.silenced_by for alarm in alarms)
        return "silenced", "an operator silenced it" if here else "it is silenced in Alertmanager"
    if incident.origin == "unmatched":
        return _ending_if_unmatched(state, incident, alarms)
    # In a pause no incident opens for a new episode, and the acknowledgement would hide it.
    unserved = (each for each in alarms if name in each.unserved and incident.origin != "held_back")
    if state.paused and incident.acknowledged_by and any(unserved):
        return "resolved", NEW_EPISODE
    return None


def _has_old_runbook(state: Volition, incident: Incident) -> bool:
    held = state.commitments.find(incident.responsibility)
    if not held or incident.commitment_id in (None, held[-1].id) or incident.inherited:
        return False
    at_work = incident.status == "open" or state.intention_of(incident) is not None
    return at_work and digest_of(held[-1].terms) != incident.terms_digest


def _ending_if_cleared(incident: Incident, now: datetime) -> tuple[Ending, str] | None:
    if incident.settles_at and now < incident.settles_at:
        return None
    if incident.cleared is None and incident.labels.get("alertname") in NEVER_PAGED:
        return "dropped", "this alert never pages"
    if incident.cleared and (why := incident.cleared.no_recovery):
        return "dropped", f"the alert ended, but that shows no recovery: {why}"
    return "resolved", "the alert cleared" if incident.labels else "the belief no longer holds"


def _ending_if_unmatched(
    state: Volition, incident: Incident, alarms: list[Alarm]
) -> tuple[Ending, str] | None:
    if all(alarm.matching for alarm in alarms):
        return "dropped", "a responsibility has taken it up"
    if not state.configuration.escalate_unmatched:
        return "dropped", "alerts that nothing matches are no longer escalated"
    # The acknowledged episode resolved, perhaps unseen, and nobody has been told of the new one.
    acknowledged_at = None if incident.inherited or incident.flaps else incident.acknowledged_at
    if acknowledged_at and any(alarm.alone_since > acknowledged_at for alarm in alarms):
        return "resolved", NEW_EPISODE
    return None


def _ending_if_untriggered(
    state: Volition, incident: Incident, now: datetime, *, stands: bool
) -> tuple[Ending, str] | None:
    if incident.origin == "schedule" and state.silence_of(incident.subject):
        return "silenced", "an operator silenced it"
    if incident.origin == "schedule" and _has_old_runbook(state, incident):
        return "dropped", _CHANGED
    if incident.acknowledged_at and state.intention_of(incident) is None:
        return "dropped", "an operator has taken it over"
    if incident.escalated_at and now >= incident.escalated_at + _UNTRIGGERED_LIFETIME:
        return "dropped", "nobody acknowledged it for a week"
    if incident.origin != "request" and not stands and incident.commitment_status != "broken":
        if incident.commitment_status == "fulfilled":
            return "resolved", "the commitment was kept"
        return "dropped", "the commitment has ended"
    return None


# Runs in a pause too, so that no authorisation outlives its trigger and is used on resuming.
@rules.step_even_if_paused
def _close_ended(ctx: VolitionContext) -> None:
    state, examined = ctx.state, list[str]()
    for incident in state.to_close.drain(ctx):
        if (ending := _ending(state, incident, ctx.now)) is None and incident.belief_ids:
            # With a trigger, it ends only if it, its alarms or the configuration change.
            if incident.settles_at and ctx.now < incident.settles_at:
                state.to_close.add_at(incident.id, incident.settles_at)
            continue
        examined.append(incident.id)
        if ending is None:
            continue
        intention = state.intention_of(incident)
        plan = state.plans.get(intention.plan_id) if intention else None
        # Wait for a write to be verified, so that the records say whether it helped. But in a
        # pause no check runs, and people would be reminded of a problem that is over.
        if intention and plan and not state.paused and _is_being_verified(intention, plan):
            # Only a real recovery satisfies a step that waits for the alert to resolve.
            awaits_resolution = plan.step is None or plan.step.checks == "alert_resolved"
            if not (awaits_resolution and incident.belief_ids and is_unrecovered(state, incident)):
                continue
        ctx.set_cause(incident.cause)
        reason, resolved = "", ending[0] == "resolved"
        is_over = resolved or is_unrecovered(state, incident)
        if intention and plan and incident.belief_ids and is_over:
            if resolved and plan.follows_resolution and not intention.awaits_operator:
                continue
            # What was to make up for a failure is not needed once the alert has cleared.
            needless = intention.failure and not intention.made_up_for_failure
            if not needless and (undone := _left_undone(ctx, incident, plan)):
                reason = f"{ending[1]} half-way through the runbook, before {undone.action}"
        if intention and plan and ending[0] != "silenced":
            if not reason and (unknown := _unreported_unknown(intention, plan)):
                reason = f"It is not known whether {unknown} took effect, and {ending[1]}"
            if reason:
                escalate_new(ctx, incident.plain_subject, reason, intention.id, incident.route)
        close_incident(ctx, incident, *ending)
    # Any that is still open depends on the time or on its plan.
    for id in examined:
        state.to_close.add(id)


def _is_being_verified(intention: Intention, plan: Plan) -> bool:
    if plan.verifying or plan.step is None:
        return True
    write = next((a for a in intention.attempts if a.request_id == plan.run.request_id), None)
    if write is None or intention.inherited or _is_left_to_people(intention, plan):
        return False
    ended = plan.run.news in ("executed", "unknown")
    return write.outcome == "started" or (ended and plan.following_check is not None)


def _is_left_to_people(intention: Intention, plan: Plan) -> bool:
    return plan.run.news == "unknown" and intention.blocked_kind == "outcome_unverified"


def _unreported_unknown(intention: Intention, plan: Plan) -> str | None:
    """An action whose outcome no check has settled, and that people have not been told of."""
    if intention.inherited or _is_left_to_people(intention, plan):
        return None
    unknown = (a for a in intention.attempts if a.outcome == "outcome unknown" and a.helped is None)
    return next((a.action for a in unknown), None)


def _left_undone(ctx: VolitionContext, incident: Incident, plan: Plan) -> Step | None:
    """A write that was due after one that ran, and may have been meant to undo it."""
    # A notice has no target, and leaves nothing to undo.
    if not any(each.ran and each.target for each in incident.attempts):
        return None
    for step in plan.remaining[plan.run.news in ("executed", "unknown") :]:
        capability = ctx.global_state.capabilities.get(step.capability)
        writes = step.kind == "capability" and capability and capability.access == "write"
        if writes and step.target:
            return step
    return None


@rules.wakes_at
def _deadlines(state: Volition) -> Iterator[datetime | None]:
    yield state.incidents.earliest("settling")
    for incident in state.incidents.find("untriggered"):
        if incident.escalated_at:
            yield incident.escalated_at + _UNTRIGGERED_LIFETIME


@rules.on(CommitmentFulfilled, IncidentClosed)
def _ended(state: Volition, event: Event[CommitmentFulfilled | IncidentClosed]) -> None:
    end = event.payload
    status = end.status if isinstance(end, IncidentClosed) else "fulfilled"
    reason = end.reason if isinstance(end, IncidentClosed) else None
    if row := state.incidents.row(event.record_id):
        closed = row.record.but(status=status, reason=reason, closed_at=event.at, notice_at=None)
        state.incidents.put(closed)
        state.endings.put(IncidentEnd(id=closed.id))
        follow_up(state, closed, row, event)
