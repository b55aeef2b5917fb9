"""Two incidents never write to one target at once: the second waits, and then checks again."""

from noema_volition.decider.analysis.policy_forecast import policy_effect
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.operations.escalation import escalate, status_reason
from noema_volition.decider.plans.step_context import StepContext
from noema_volition.decider.records.plans import Plan


def _blocks(other: Plan, current: StepContext, *, on_a_service: bool) -> bool:
    if other.id == current.plan.id or current.ctx.state.intentions[other.intention_id].inherited:
        return False
    if other.verifying:
        return on_a_service
    # Requests to one host are unrelated, so none should wait for another's approval.
    return other.run.awaits_answer and (on_a_service or other.run.news != "asking")


def _preempt(current: StepContext, asking: Plan) -> None:
    """Blocks a plan that awaits approval, so that a write that needs none can go first."""
    ctx, reason = current.ctx, f"another write to {current.step.target} is under way"
    intention = ctx.state.intentions[asking.intention_id]
    lifecycle.withdraw_request(ctx, asking, reason)
    lifecycle.end_subordinates(ctx, intention, reason, met=False)
    lifecycle.block(ctx, intention, "target_busy", reason, None, [current.plan.id])


def wait_or_skip(current: StepContext) -> bool:
    state, incident, step = current.ctx.state, current.incident, current.step
    capability = current.capability
    if not (incident and current.writes and step.target and capability and capability.target_rule):
        return False
    form = capability.target_rule.form
    on_a_service = form != "url"
    holders = state.plans.find(("holds", step.target))
    blockers = [each for each in holders if _blocks(each, current, on_a_service=on_a_service)]
    only_asking = blockers and all(each.run.news == "asking" for each in blockers)
    if only_asking and not current.needs_approval and policy_effect(current.ctx, step) == "ALLOW":
        for each in blockers:
            _preempt(current, each)
    elif blockers:
        current.block("target_busy", f"another write to {step.target} is under way")
        # People must know of this alert too when they decide.
        if only_asking and not incident.told:
            escalate(current.ctx, incident, status_reason(current.ctx, incident), stalled=True)
        return True
    # Skip a write that another incident just made, but only if a check will show that it sufficed.
    # Evictions share their workload's target, and may be of different pods.
    if not (form in ("service", "node") and current.plan.following_check and incident.belief_ids):
        return False
    # An alert that has had its time to clear shows that the write did not suffice.
    since = max(incident.opened_at, current.ctx.now - state.configuration.escalate_after)
    for change in state.changes.find(("action", step.action)):
        if not incident.requested(change.id) and change.ended_at >= since:
            current.end(
                "done", "it has just been run for another incident", f"{change.what} meanwhile"
            )
            return True
    return False
