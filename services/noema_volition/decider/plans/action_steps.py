"""Steps that use a capability, or ask for a grant of one."""

from datetime import datetime, timedelta
from functools import lru_cache

from noema_core.base.english import counted
from noema_core.decider.warnings import warn
from noema_core.domain.authority.capabilities import Effect
from noema_core.domain.authority.matching import Window
from noema_core.domain.authority.policy import Request
from noema_core.domain.definition import commitments as written
from noema_core.events.plans import CapabilityRequested
from noema_volition.decider.analysis.causes import trusted_cause
from noema_volition.decider.analysis.policy_forecast import policy_effect, refrains_on
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.operations.escalation import escalate
from noema_volition.decider.plans import diagnosis, holds, strategies, target_locks, write_cap
from noema_volition.decider.plans.step_context import StepContext

_MINUTES_IN_A_WEEK = 7 * 24 * 60


def act(current: StepContext) -> None:
    """Requests the step's action, or responds to the latest status of that request."""
    ctx, intention, run = current.ctx, current.intention, current.plan.run
    match run.news:
        case None | "asking" if reason := _lost_aim(current):
            lifecycle.end_subordinates(ctx, intention, reason, met=False)
            current.fail(reason)
        case None if intention.status != "suspended":
            _begin(current)
        case "asking" if intention.blocked_kind != "approval_required":
            _compare_with_policy(current, "ASK")
            until = None if current.lasts_while_firing else run.answer_by
            current.block("approval_required", f"{current.step.action} awaits approval", until)
            lifecycle.await_answer(
                ctx, intention, f"obtain approval to run {current.step.action}", run.news_id
            )
        case "authorised" | "executed":
            lifecycle.end_subordinates(ctx, intention, "it was approved", met=True)
            lifecycle.resume_or_queue(ctx, intention, "authority came")
            if run.news == "executed":
                current.end("done", run.news_text)
        case "unknown" if intention.blocked_kind != "outcome_unverified":
            _leave_unverified(current)
        case "failed" | "denied":
            lifecycle.end_subordinates(ctx, intention, run.news_text, met=run.news == "failed")
            if run.denied_by_policy:
                _compare_with_policy(current, "DENY")
            current.fail(run.news_text, definite=run.news == "failed")
        case "expired":
            _ask_again_or_suspend(current)


def _lost_aim(current: StepContext) -> str | None:
    """Why a write that was aimed by the cause is no longer wanted, if it is not."""
    state, incident, aim = current.ctx.state, current.incident, current.step.aimed_by
    if not (aim and incident and current.writes):
        return None
    found = trusted_cause(state, state.outages.get(incident.outage_id))
    stands = found and found.place.matches(aim)
    return None if stands else f"{aim.name} is no longer the cause, so {current.step.action} is off"


def _compare_with_policy(current: StepContext, answer: Effect) -> None:
    """Warns if policy's answer differs from what the plan expected."""
    asking, name = current.plan.expects_to_ask, current.step.capability
    expected = "ASK" if current.step.action in (asking or ()) else "ALLOW"
    # The mind's own caution, a restore and a redaction also make policy ask or deny.
    if asking is not None and expected != answer == policy_effect(current.ctx, current.step):
        then = "waits for approval" if answer == "ASK" else "plans anew"
        detail = f"it expected {expected} for {name}, and policy says {answer}; it {then}"
        warn(current.ctx, "self_model_mismatch", name, detail, current.plan.id)


def _begin(current: StepContext) -> None:
    ctx, intention, plan = current.ctx, current.intention, current.plan
    if intention.invocations >= plan.budget and plan.strategy != "diagnose_then_escalate":
        lifecycle.hand_over(
            ctx, intention, f"its budget of {counted(plan.budget, 'invocation')} is spent"
        )
    elif current.step.optional and not diagnosis.is_allowed(ctx, intention, current.step):
        current.end("done", "it is optional, and may not be read without asking")
    elif any(waits(current) for waits in _WAITS):
        return
    elif intention.status == "blocked":
        lifecycle.resume_or_queue(ctx, intention, "it has a new step to take")
        # Request now, or every plan that waits for the same would resume and be blocked again.
        resumed = ctx.state.intentions[intention.id].status == "active"
        if resumed and intention.blocked_kind in ("target_busy", "resource_unavailable"):
            current.request()
    else:
        current.request()


def _wait_for_refrain(current: StepContext) -> bool:
    ctx, intention, capability = current.ctx, current.intention, current.capability
    if capability is None:
        return False
    request = Request(ctx.state.mind, capability, current.step.target, ctx.wall)
    for commitment, terms in refrains_on(ctx.state, request):
        if terms.unless is None:
            blocked_until = intention.blocked_until or ctx.now
            if intention.blocked_kind != "commitment" or ctx.now >= blocked_until:
                _wait_out_refrain(current, commitment.id, terms)
            return True
        if commitment.made_at > current.plan.made_at and not current.plan.needs_approval:
            reason = f"the new commitment {terms.name} requires approval"
            strategies.replan(ctx, intention, current.plan, reason, ask=True)
            return True
    return False


def _wait_out_refrain(current: StepContext, commitment_id: str, terms: written.Commitment) -> None:
    """Blocks the plan until the refrain's hours end, or gives up if they do not within a week."""
    ctx, reason = current.ctx, f"the commitment {terms.name} forbids {current.step.action}"
    id = current.intention.id
    warn(ctx, "intention_conflicts_commitment", id, reason, id, commitment_id)
    free_at = _end_of(terms.match, ctx.wall.replace(second=0, microsecond=0))
    if free_at is None:
        lifecycle.give_up(ctx, current.intention, reason, [commitment_id])
    else:
        until, grounds = free_at + ctx.lag, [commitment_id]
        lifecycle.block(ctx, current.intention, "commitment", f"{reason} for now", until, grounds)
        escalate(ctx, current.incident, f"{reason} until {free_at:%a %H:%M} UTC", [commitment_id])


@lru_cache(maxsize=64)
def _end_of(window: Window, start: datetime) -> datetime | None:
    minutes = (start + timedelta(minutes=n) for n in range(1, _MINUTES_IN_A_WEEK + 1))
    return next((at for at in minutes if not window.holds_at(at)), None)


_WAITS = (
    _wait_for_refrain,
    holds.hold_if_due,
    target_locks.wait_or_skip,
    write_cap.wait_if_reached,
)


def _leave_unverified(current: StepContext) -> None:
    plan, incident = current.plan, current.incident
    reason, check = plan.run.news_text, plan.following_check
    lifecycle.end_subordinates(current.ctx, current.intention, "it was approved", met=True)
    current.block("outcome_unverified", reason)
    # With no alert, waiting for one to resolve proves nothing.
    if check and (check.checks == "outcome" or (incident and incident.belief_ids)):
        current.end("unverified", reason)
    else:
        lifecycle.notify(current.ctx, current.intention, reason, [plan.run.news_id])


def _ask_again_or_suspend(current: StepContext) -> None:
    ctx, intention, source = current.ctx, current.intention, [current.plan.run.news_id]
    if intention.awaits_operator:
        return
    lifecycle.end_subordinates(ctx, intention, "the approval expired", met=False)
    if current.lasts_while_firing and current.incident and current.incident.acknowledged_by:
        # Someone has taken the incident over, so the mind must not act or ask again by itself.
        lifecycle.suspend(ctx, intention, "the approval expired", source)
    elif intention.approvals_expired < 2:
        strategies.replan(ctx, intention, current.plan, "the approval expired")
    else:
        lifecycle.hand_over(ctx, intention, "the approval expired a second time", source)


def request_grant(current: StepContext) -> None:
    ctx, intention, run, step = current.ctx, current.intention, current.plan.run, current.step
    match run.news:
        case None if intention.status != "suspended":
            facts, sources = current.facts()
            asked = CapabilityRequested(
                plan_id=current.plan.id,
                step=current.plan.step_index,
                capability=step.capability,
                target=step.target,
                reason=current.reason,
                route=current.incident.route if current.incident else None,
                facts=facts,
            )
            id = ctx.emit(asked, parents=[current.plan.id], derived_from=sources)
            expires_at = ctx.now + ctx.state.configuration.approval_expiry
            current.block("capability_unavailable", f"{step.action} awaits a grant", expires_at)
            lifecycle.await_answer(ctx, intention, f"obtain a grant of {step.action}", id)
        case "executed":
            lifecycle.end_subordinates(ctx, intention, "it was granted", met=True)
            current.end("done", run.news_text)
        case "denied":
            current.fail(run.news_text)
        case "expired":
            _ask_again_or_suspend(current)
