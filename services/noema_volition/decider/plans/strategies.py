"""Makes a plan by the first strategy that has not failed or been denied."""

from collections.abc import Sequence

from noema_core.base.english import counted
from noema_core.decider.plan_drafting import in_a_row
from noema_core.decider.warnings import warn
from noema_core.events.plans import Assumption, PlanMade, Step, Strategy
from noema_core.events.wants import WantOrigin
from noema_volition.decider.analysis.policy_forecast import PolicyForecast, policy_effect
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.plans import diagnosis
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.records.wants import Want
from noema_volition.decider.state import Volition, VolitionContext

_STRATEGIES: dict[WantOrigin, Strategy] = {"commitment_due": "runbook", "suggestion": "suggestion"}
_MAX_REPLANS = 3
_LOW_PRIORITY = 0.4
_MANY_APPROVALS = 3


def plan_first(
    ctx: VolitionContext, intention: Intention, want: Want, forecast: PolicyForecast
) -> None:
    if steps := forecast.steps:
        strategy = _STRATEGIES.get(want.origin, "direct")
        ask = intention.needs_approval
        make_plan(ctx, intention, strategy, steps, needs_approval=ask, asks=forecast.asks)
    elif may_use_model(ctx.state, want):
        # People never wait for a model.
        lifecycle.notify(ctx, intention, "no automatic fix is set up for it", [want.id])
        _plan_by_model(ctx, intention)
    else:
        _diagnose(ctx, intention, "diagnose_then_escalate" if want.incident_id else "diagnose")


def replan(
    ctx: VolitionContext, intention: Intention, plan: Plan, reason: str, *, ask: bool = False
) -> None:
    """Replans with the same strategy from the current step, so that no step runs twice."""
    if _may_replan(ctx, intention, plan, reason):
        make_plan(
            ctx,
            intention,
            plan.strategy,
            plan.remaining,
            needs_approval=ask or plan.needs_approval,
            asks=[s.action for s in plan.remaining if policy_effect(ctx, s) == "ASK"],
        )


def plan_fallback(ctx: VolitionContext, intention: Intention, plan: Plan, reason: str) -> None:
    if plan.strategy == "suggestion":
        end_suggestion(ctx, intention, reason, [plan.run.prediction_id or plan.run.news_id])
        return
    if not _may_replan(ctx, intention, plan, reason):
        return
    want = ctx.state.want_of(intention)
    # If an order ends before any write ran, the model is not asked for a way round it.
    over = want.origin == "request" and not any(each.ran for each in intention.attempts)
    if plan.strategy != "model" and may_use_model(ctx.state, want) and not over:
        lifecycle.notify(ctx, intention, reason, [plan.last_record_id])
        _plan_by_model(ctx, intention)
    else:
        _diagnose(ctx, intention, "diagnose_then_escalate")


def end_suggestion(
    ctx: VolitionContext, intention: Intention, reason: str, parents: lifecycle.Parents
) -> None:
    """Its approval may have taken the place of a page, so people are told if it had one."""
    attempts = ctx.state.intentions[intention.id].attempts
    if any(each.decided_by or each.outcome != "failed" for each in attempts):
        lifecycle.give_up(ctx, intention, f"the suggested fix is off: {reason}", parents)
    else:
        lifecycle.abandon(ctx, intention, reason, parents)


def may_use_model(state: Volition, want: Want) -> bool:
    """For a goal, an order or a schedule. The model investigates an outage as a whole instead."""
    incident = state.incidents.get(want.incident_id)
    is_asked_for = not (want.is_own or (incident and incident.outage_id))
    return bool(state.definition.models.plan) and is_asked_for and not state.sandboxed


def _fallbacks(state: Volition, intention: Intention, strategy: Strategy) -> tuple[Strategy, ...]:
    """The strategies to try if this one fails. Not `diagnose`, which ends as a success."""
    if strategy.startswith("diagnose") or strategy == "suggestion":
        return ()
    if strategy != "model" and may_use_model(state, state.want_of(intention)):
        return ("model", "diagnose_then_escalate")
    return ("diagnose_then_escalate",)


def _plan_by_model(ctx: VolitionContext, intention: Intention) -> None:
    make_plan(ctx, intention, "model", [Step(kind="summarise")], needs_approval=False)


def _may_replan(ctx: VolitionContext, intention: Intention, plan: Plan, reason: str) -> bool:
    source = [plan.run.prediction_id or plan.run.news_id]
    if intention.replans >= _MAX_REPLANS:
        lifecycle.give_up(ctx, intention, f"{reason}, and a fourth replan would be needed", source)
        return False
    lifecycle.withdraw_request(ctx, ctx.state.plans[plan.id], reason)
    lifecycle.end_subordinates(ctx, intention, reason, met=False)
    lifecycle.reconsider(ctx, intention, "replan", reason, source)
    return True


def _diagnose(ctx: VolitionContext, intention: Intention, strategy: Strategy) -> None:
    readings = diagnosis.choose_reads(ctx, ctx.state.intentions[intention.id])
    make_plan(ctx, intention, strategy, [*readings, Step(kind="summarise")], needs_approval=False)


def _assumptions(state: Volition, intention: Intention) -> tuple[Assumption, ...]:
    """Beliefs stated with a request are its assumptions: "it is down, so restart it"."""
    asked_in = state.want_of(intention).observation_id
    return tuple(
        Assumption(belief_id=belief.id, min_score=0.5)
        for belief in filter(None, map(state.beliefs.get, intention.belief_ids))
        if asked_in and belief.observation_id == asked_in and belief.score > 0.5
    )


def make_plan(
    ctx: VolitionContext,
    intention: Intention,
    strategy: Strategy,
    steps: Sequence[Step],
    *,
    needs_approval: bool,
    asks: Sequence[str] = (),
    source_id: str | None = None,
) -> None:
    state, earlier = ctx.state, ctx.state.plans.get(intention.plan_id)
    acts = strategy in ("runbook", "direct")
    made = PlanMade(
        intention_id=intention.id,
        revision=earlier.revision + 1 if earlier else 1,
        strategy=strategy,
        steps=in_a_row(steps),
        alternatives=_fallbacks(state, intention, strategy),
        assumptions=_assumptions(state, intention) if acts else (),
        budget=state.configuration.plan_budget,
        needs_approval=needs_approval,
        expects_to_ask=tuple(asks),
    )
    source = source_id or intention.want_id or intention.id
    ctx.emit(made, parents=[intention.id, source_id], derived_from=[source])


def check_cost(
    ctx: VolitionContext, intention: Intention, steps: Sequence[Step], asks: int
) -> None:
    over_budget = sum(step.capability != "" for step in steps) > ctx.state.configuration.plan_budget
    if intention.priority < _LOW_PRIORITY and (over_budget or asks >= _MANY_APPROVALS):
        cost = "is over its budget" if over_budget else f"needs {counted(asks, 'approval')}"
        detail = f"a plan {cost}, at a priority of only {intention.priority:.2f}"
        warn(ctx, "cost_exceeds_value", intention.id, detail, intention.id)
