"""Advances each plan by running its current step."""

from collections.abc import Callable, Iterator
from datetime import datetime

from noema_core.base.english import counted
from noema_core.decider.rules import Rules
from noema_core.events.plans import PlanCompleted
from noema_volition.decider.analysis.incident_facts import firing
from noema_volition.decider.operations import incidents, lifecycle
from noema_volition.decider.operations.escalation import escalate
from noema_volition.decider.plans import (
    action_steps,
    check_steps,
    condition_steps,
    model_strategy,
    strategies,
    waiting,
    write_cap,
)
from noema_volition.decider.plans.step_context import StepContext
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.state import Volition, VolitionContext

# `formation` decides after `closing` and `reconsideration`, so a trigger is checked before a plan
# advances.
rules = Rules[Volition](__name__, decides_after="formation")


def is_verifying(state: Volition) -> bool:
    return not state.paused and any(
        plan.run.prediction_id
        and plan.run.news != "asking"
        and not state.intentions[plan.intention_id].inherited
        for plan in state.plans.find("moving")
    )


@rules.wakes_at
def _wake_times(state: Volition) -> Iterator[datetime | None]:
    for plan in state.plans.find("moving"):
        intention = state.intentions[plan.intention_id]
        yield from (plan.run.until, intention.blocked_until)
        if not plan.run.awaits_answer:
            yield plan.run.next_check_at
    yield from waiting.ends_of_waits(state)
    yield from write_cap.reopenings(state) if state.plans else ()


def _summarise(current: StepContext) -> None:
    ctx, intention, plan = current.ctx, current.intention, current.plan
    if plan.strategy == "model":
        model_strategy.consult(current)
        return
    if plan.strategy != "diagnose_then_escalate":
        findings = counted(len(intention.findings), "finding is", "findings are")
        current.end("done", f"{findings} on record")
        return
    reason = intention.replanned_because or "no automatic fix is set up for it"
    current.end("done", "the findings go to people")
    lifecycle.give_up(ctx, intention, reason, [plan.last_record_id])


_STEPS: dict[str, Callable[[StepContext], None]] = {
    "capability": action_steps.act,
    "request_capability": action_steps.request_grant,
    "verify": check_steps.verify,
    "monitor": check_steps.monitor,
    "wait": check_steps.wait,
    "summarise": _summarise,
    "condition": condition_steps.decide,
}


@rules.step
def _advance_plans(ctx: VolitionContext) -> None:
    for plan in waiting.plans_to_advance(ctx):
        ctx.set_cause(plan.cause)
        intention = ctx.state.intentions[plan.intention_id]
        if intention.inherited:
            continue
        if plan.step is None:
            _finish(ctx, intention, plan)
            continue
        _STEPS[plan.step.kind](StepContext(ctx, intention, plan, plan.step))


def _finish(ctx: VolitionContext, intention: Intention, plan: Plan) -> None:
    incident, want = ctx.state.incident_of(intention.want_id), ctx.state.want_of(intention)
    if (
        intention.failure
        and plan.strategy == "runbook"
        and not intention.made_up_for_failure
        and not (incident and incident.cleared)
    ):
        reason = f"{intention.failure}, and its on_failure steps fixed nothing"
        strategies.plan_fallback(ctx, intention, plan, reason)
        return
    verified = any(step.kind in ("verify", "monitor") for step in plan.steps[-1:])
    reason = "the outcome was verified" if verified else "every step was carried out"
    if "skipped" in plan.results[-1:]:
        reason = "every step was carried out or skipped"
    occasion = f"When {incident.seen}" if incident else f"To {intention.outcome}"
    steps = ", then ".join(
        f"{step.kind} {step.action}".removeprefix("capability ").strip()
        + ", which failed" * (result == "failed" and bool(step.on_failure))
        for step, result in zip(plan.steps, plan.results, strict=True)
        if step.kind != "condition"
    )
    completed = PlanCompleted(
        plan_id=plan.id,
        procedure=f"{occasion}: {steps}. In the end {reason}.",
        achieves_goal_id=want.goal_id if plan.strategy == "direct" else None,
    )
    sources = [plan.id, want.id, *([incident.id] if incident else [])]
    if steps:
        ctx.emit(completed, parents=[plan.id], derived_from=sources)
    lifecycle.fulfil(ctx, intention, reason, [plan.last_record_id])
    if incident is None:
        return
    writes = intention.writes or intention.attempts
    if plan.strategy == "suggestion":
        if not (firing(ctx.state, incident) or incidents.is_unrecovered(ctx.state, incident)):
            fix = intention.writes[0]
            reason = f"the alert cleared after the suggested {fix}, so the recovery is verified"
            incidents.close_incident(ctx, incident, "resolved", reason)
    elif firing(ctx.state, incident) and not writes:
        reason = "its runbook only reads, and so fixes nothing"
        if "skipped" in plan.results:
            reason = "its runbook's fixes were skipped, so it has fixed nothing"
        escalate(ctx, incident, reason, [intention.id])
    else:
        incidents.fulfil_incident(ctx, incident, intention)
