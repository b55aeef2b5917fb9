"""Fulfils an order to fix a service without acting, if the service recovers by itself."""

from datetime import timedelta

from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name
from noema_core.decider.rules import Rules
from noema_core.events.beliefs import BeliefSuperseded, reading_predicate
from noema_core.events.envelope import Event
from noema_core.events.execution import ToolExecuted
from noema_core.events.plans import ActionForgone, PlanCompleted
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.operations.incidents import fulfil_incident
from noema_volition.decider.records.intentions import LastUnhealthy
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.records.wants import KnownBelief, Want
from noema_volition.decider.state import Volition, VolitionContext

# "requested" is left out: the write may have started without volition having seen that yet.
_UNSTARTED = (None, "asking", "expired")
# An older unhealthy reading does not explain why the order was given.
_RECENT = timedelta(minutes=10)
_MAX_TARGETS = 200

rules = Rules[Volition](__name__, owns="last_unhealthy")


@rules.on(ToolExecuted)
def _read(state: Volition, event: Event[ToolExecuted]) -> None:
    result = event.payload
    if result.output.get("healthy") is False and result.trust != "low":
        id = derive_id(result.action)
        state.last_unhealthy.put_latest(LastUnhealthy(id=id, at=event.at), _MAX_TARGETS)


def _was_ordered(state: Volition, want: Want) -> bool:
    """A responsibility's fix is cancelled when its trigger clears, not by a health reading."""
    incident = state.incidents.get(want.incident_id)
    return incident is None or incident.origin == "deadline"


def _is_met_by(state: Volition, plan: Plan, reading: KnownBelief) -> bool:
    intention = state.intentions[plan.intention_id]
    want = None if intention.inherited else state.wants.get(intention.want_id)
    if not (want and _was_ordered(state, want) and plan.run.news in _UNSTARTED):
        return False
    match plan.remaining:
        case (write, check) if write.kind == "capability" and (expected := check.expectation):
            unhealthy = state.last_unhealthy.get(derive_id(check.action))
            return (
                (check.kind, expected.field, expected.equals) == ("verify", "healthy", True)
                and reading.subject == normal_name(check.target.rpartition("/")[2])
                and reading_predicate(check.capability, check.target) in reading.predicates
                and unhealthy is not None
                and unhealthy.at >= want.reinforced_at - _RECENT
            )
    return False


def _recovered(state: Volition, event: Event[BeliefSuperseded]) -> list[Plan]:
    """Needs a change to healthy: restarting an always healthy service has some other purpose."""
    reading = state.beliefs.get(event.payload.by_belief_id)
    if reading is None or reading.value != "healthy":
        return []
    return [plan for plan in state.plans.find("untriggered") if _is_met_by(state, plan, reading)]


@rules.handles(BeliefSuperseded, when=lambda s, e: bool(_recovered(s, e)), while_paused=True)
def _fulfil_without_acting(ctx: VolitionContext, event: Event[BeliefSuperseded]) -> None:
    state, reading_id = ctx.state, event.payload.by_belief_id
    for plan in _recovered(state, event):
        intention, write = state.intentions[plan.intention_id], plan.remaining[0]
        incident = state.incident_of(intention.want_id)
        route = incident.route if incident else None
        forgone = ActionForgone(capability=write.capability, target=write.target, route=route)
        ctx.emit(forgone, parents=[plan.id, reading_id])
        if intention.goal_id and plan.strategy == "direct":
            completed = PlanCompleted(
                plan_id=plan.id, procedure=forgone.summary(), achieves_goal_id=intention.goal_id
            )
            ctx.emit(completed, parents=[plan.id], derived_from=[plan.id])
        lifecycle.fulfil(ctx, intention, "the outcome holds already", [reading_id])
        if incident:
            fulfil_incident(ctx, incident, intention)
