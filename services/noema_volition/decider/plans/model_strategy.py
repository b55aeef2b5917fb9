"""The `model` strategy, for goals, orders and schedules: each `summarise` step awaits a plan."""

from collections.abc import Collection
from datetime import timedelta

from noema_core.decider.rules import Rules
from noema_core.events.deliberation import PlanProposed, PlanWanted
from noema_core.events.envelope import Event
from noema_core.events.plans import Step
from noema_volition.decider.analysis.policy_forecast import PolicyForecast, forecast_of
from noema_volition.decider.analysis.reads import read_key
from noema_volition.decider.operations.conflicts import weigh_against_values
from noema_volition.decider.plans import strategies
from noema_volition.decider.plans.step_context import StepContext
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.state import Volition, VolitionContext

_MAX_REVISIONS = 8
# Added to the deliberation's own deadline, in case cognition is down.
_GRACE = timedelta(seconds=30)

rules = Rules[Volition](__name__)


def consult(current: StepContext) -> None:
    ctx, intention, plan = current.ctx, current.intention, current.plan
    left = plan.budget - intention.invocations
    if plan.run.until is not None:
        if ctx.now >= plan.run.until:
            _fall_back(current, "no plan came from the model in time")
        return
    if left <= 0 or plan.revision >= _MAX_REVISIONS:
        _fall_back(current, "the model has used up its budget")
        return
    want = ctx.state.want_of(intention)
    goal = ctx.state.goals.get(want.goal_id)
    timeout = ctx.state.definition.models.deadline + _GRACE
    current.wait("external_dependency", "it waits for a model's plan", timeout)
    aim = f"The goal: {goal.title if goal else want.subject}"
    if want.origin == "request":
        aim = f"The order: {intention.outcome.removeprefix('ask to ')}"
    elif incident := current.incident:
        aim = f"The task: {incident.responsibility}, for {incident.subject}. {incident.seen}"
    wanted = PlanWanted(
        plan_id=plan.id,
        situation=aim[:8000],
        subject=want.subject,
        belief_ids=intention.belief_ids,
        history=(
            *(f"Tried {each}" for each in intention.attempts),
            *(f"Was denied {action}" for action in intention.denied_reads),
            *(f"Read {f}" for f in intention.findings),
        ),
        invocations_left=left,
    )
    sources = [want.id, plan.id, intention.id, *(e.id for e in (goal, current.incident) if e)]
    ctx.emit(wanted, parents=[plan.id], derived_from=sources)


def _fall_back(current: StepContext, reason: str, finding: str = "") -> None:
    current.end("failed", reason, finding)
    if earlier := current.intention.replanned_because:
        reason = f"{earlier}, and {reason}"
    strategies.plan_fallback(current.ctx, current.intention, current.plan, reason)


@rules.handles(PlanProposed)
def _consider(ctx: VolitionContext, event: Event[PlanProposed]) -> None:
    proposed, plan = event.payload, ctx.state.plans.get(event.payload.plan_id)
    if plan is None or plan.step is None or plan.step.kind != "summarise":
        return None
    intention = ctx.state.intentions[plan.intention_id]
    current = StepContext(ctx, intention, plan, plan.step)
    finding = proposed.conclusion and f"the model, unchecked: {proposed.conclusion}"
    if proposed.failure or not proposed.steps:
        return _fall_back(current, proposed.failure or "the model has nothing more to try", finding)
    forecast = forecast_of(ctx, proposed.steps)
    tried = [*(each.action for each in intention.attempts), *intention.excluded_reads]
    if objection := objection_to(forecast, tried) or _repeated_read(intention, forecast):
        return _fall_back(current, f"the model's plan was refused: {objection}", finding)
    _, resolution = weigh_against_values(ctx, ctx.state.want_of(intention), forecast)
    if resolution == "deferred":
        return _fall_back(current, "the model's plan lost to the mind's caution", finding)
    current.end("done", "the model proposed a plan", finding)
    steps = (*forecast.steps, *[Step(kind="summarise")] * (not forecast.writes))
    return strategies.make_plan(
        ctx,
        intention,
        "model",
        steps,
        needs_approval=bool(forecast.writes),
        asks=forecast.asks,
        source_id=event.id,
    )


def _repeated_read(intention: Intention, forecast: PolicyForecast) -> str | None:
    steps = (each for each in forecast.steps if each.kind == "capability")
    keys = [read_key(each.capability, each.target, each.parameters) for each in steps]
    repeats = len({*keys, *intention.model_reads}) < len(keys) + len({*intention.model_reads})
    return "it repeats a read" if repeats and not forecast.writes else None


def objection_to(forecast: PolicyForecast, tried: Collection[str]) -> str | None:
    if obstacle := forecast.unavailable or forecast.denied or forecast.forbidden:
        return obstacle
    for step in forecast.steps:
        if step.action in tried:
            return f"{step.action} has been tried"
    if len(set(forecast.writes)) < len(forecast.writes):
        return "it makes one change twice"
    if any(step.kind == "request_capability" for step in forecast.steps):
        return "it asks for a grant"
    return None if forecast.capabilities else "it uses no capability"
