"""Holds back a write to a subject whose trouble may be a dependency's."""

from noema_core.base.normalization import normal_name
from noema_core.domain.alerts.severity import CRITICAL
from noema_core.domain.diagnosis import KUBERNETES_INSPECT
from noema_core.events.outages import WriteHeld, WriteReleased
from noema_volition.decider.analysis.incident_facts import rank
from noema_volition.decider.analysis.policy_forecast import policy_effect
from noema_volition.decider.analysis.survey import (
    INVESTIGATION_TIMEOUT,
    Survey,
    Trouble,
    awaits_first_findings,
    is_unplaced,
    needs_of,
)
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.operations.escalation import escalate
from noema_volition.decider.plans.step_context import StepContext
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.state import VolitionContext


def _may_be_held(current: StepContext, incident: Incident) -> bool:
    if incident.place is None or incident.ordered or incident.inherited:
        return False
    # A write with no target is only a message. One that follows another may be meant to undo it.
    begun = any(e.target and (e.ran or e.outcome == "approved") for e in incident.attempts)
    return current.writes and bool(current.step.target) and not begun


def _is_own_cause(survey: Survey) -> bool:
    """A bad release may overload its dependency. Other evidence does not outweigh an alert."""
    verdict, blamed = survey.outage.verdict, survey.outage.blamed
    if not (verdict and blamed and blamed.matches(survey.place)):
        return False
    return verdict.cause.basis == "operator" or verdict.cause.kind == "change"


def _blocking(survey: Survey) -> Trouble | None:
    outage, roots = survey.outage, survey.roots
    for each in roots:
        if outage.is_about(each.place):
            return each
    if survey.incident.membership.pinned:
        # An operator has said which troubles are this incident's.
        roots = [
            e
            for e in roots
            if outage is survey.home_of(e.place) or outage is survey.blaming(e.place)
        ]
    return next(iter(roots), None)


def _asks(current: StepContext) -> bool:
    return current.needs_approval or policy_effect(current.ctx, current.step) == "ASK"


def _is_in_doubt(ctx: VolitionContext, survey: Survey) -> bool:
    """Whether a dependency may be about to alert."""
    if is_unplaced(ctx, survey.outage, survey.place):
        return True
    if not (needs := needs_of(survey.state, survey.place)):
        return False
    readings = filter(None, (survey.health_of(each.place) for each in survey.walk))
    return not all(map(survey.is_healthy, needs)) or not all(each.healthy for each in readings)


def _due_hold(
    current: StepContext, survey: Survey, *, may_wait: bool
) -> tuple[WriteHeld, Trouble | None] | None:
    ctx, incident, action = current.ctx, survey.incident, current.step.action
    target = normal_name(current.step.target.rpartition("/")[2])
    aimed_at_a_dependency = target in survey.walk.by_key
    if not _may_be_held(current, incident) or aimed_at_a_dependency or _is_own_cause(survey):
        return None
    held = WriteHeld(incident_id=incident.id, plan_id=current.plan.id, action=action, reason="")
    wait = ctx.state.configuration.dependency_wait
    until = incident.opened_at + wait
    if trouble := _blocking(survey):
        name = trouble.place.name
        reason = f"{action} is held until {name} recovers, since {survey.place.name} depends on it"
        # Its own alert may yet come, and its runbook mend it with nobody woken.
        awaits_alert = trouble.state == "blamed" and ctx.now < until
        held = held.but(held_for=name, reason=reason, until=until if awaits_alert else None)
        return held, trouble
    reason = f"{action} waits a moment, in case a dependency is about to alert"
    # In a storm, investigations queue up for longer than the wait.
    if wait and ctx.now >= until and awaits_first_findings(ctx, survey.outage):
        reason = f"{action} waits for the investigation, in case a dependency is the cause"
        until += INVESTIGATION_TIMEOUT
    may_wait = may_wait and ctx.now < until and not incident.membership.pinned
    if may_wait and _is_in_doubt(ctx, survey):
        return held.but(until=until, reason=reason), None
    return None


def _is_unattended(ctx: VolitionContext, trouble: Trouble, held: Incident) -> bool:
    """Whether nothing mends the dependency, and nobody is told of it as urgently as is due."""
    alarm = ctx.state.alarms.get(trouble.grounds[0])
    if alarm is None or trouble.state != "alerting":
        return trouble.state == "blamed"
    as_urgent = alarm.facts and alarm.rank >= rank(held)
    told = ctx.state.configuration.escalate_unmatched and as_urgent
    return alarm.silenced or not (alarm.matching or told)


def _hold(current: StepContext, survey: Survey, held: WriteHeld, trouble: Trouble | None) -> None:
    ctx, intention, outage = current.ctx, current.intention, survey.outage
    lifecycle.withdraw_request(ctx, current.plan, held.reason)
    lifecycle.end_subordinates(ctx, intention, held.reason, met=False)
    grounds = trouble.grounds if trouble else [e.edge.id for e in survey.walk if e.via is None][:10]
    ctx.emit(held, parents=[current.plan.id, *grounds, outage.id * outage.recorded])
    lifecycle.block(ctx, intention, "held", held.reason, held.until, [survey.incident.id])
    is_late = ctx.now >= survey.incident.opened_at + ctx.state.configuration.dependency_wait
    # An approval would have told its route at once.
    unattended = trouble and held.until is None and _is_unattended(ctx, trouble, survey.incident)
    if (trouble or is_late) and not survey.incident.told and (unattended or _asks(current)):
        escalate(ctx, survey.incident, held.reason, stalled=True)


def hold_if_due(current: StepContext) -> bool:
    """Called before a step is requested."""
    state, incident = current.ctx.state, current.incident
    has_map = state.edges or KUBERNETES_INSPECT in current.ctx.global_state.capabilities
    if not (incident and has_map and _may_be_held(current, incident)):
        return False
    # The approval is a critical alert's first page, which nothing may delay.
    may_wait = not (rank(incident) == CRITICAL and _asks(current))
    survey = Survey(state, incident)
    if due := _due_hold(current, survey, may_wait=may_wait):
        _hold(current, survey, *due)
    return due is not None


def review_hold(ctx: VolitionContext, survey: Survey) -> None:
    """Releases or changes the incident's hold, or withdraws an approval that is now of no use."""
    state, incident = ctx.state, survey.incident
    hold, intention = state.holds.get(incident.id), state.intention_of(incident)
    plan = state.plans.get(intention.plan_id) if intention else None
    if not (intention and plan and plan.step and (hold or plan.run.news == "asking")):
        return
    current = StepContext(ctx, intention, plan, plan.step)
    due = _due_hold(current, survey, may_wait=hold is not None and hold.until is not None)
    if due and not (hold and (hold.held_for, hold.until) == (due[0].held_for, due[0].until)):
        _hold(current, survey, *due)
    elif hold and not due:
        reason = "no dependency is failing"
        if hold.held_for:
            reason = f"{hold.held_for} no longer explains the alert"
        readings = filter(None, (survey.health_of(each.place) for each in survey.walk))
        released = WriteReleased(incident_id=incident.id, reason=reason)
        ctx.emit(released, parents=[each.investigation_id for each in readings])
