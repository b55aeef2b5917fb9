"""Makes a plan by the first strategy that has not failed or been denied."""

from collections.abc import Iterable, Sequence

from noema_core.deciding.turn import Turn
from noema_core.events.intentions import IntentionReconsidered
from noema_core.events.plans import PlanMade, Step, Strategy
from noema_core.events.wants import Means
from noema_volition.decider.intentions.prospects import prospects_of
from noema_volition.decider.state import Intention, Plan, Volition, Want


def diagnosis(turn: Turn[Volition], want: Want) -> list[Means]:
    """Readings that need nobody's leave, so that they cannot hold up an escalation."""
    status = Means(capability="service.status", parameters={"service": want.subject})
    return [status] if prospects_of(turn, [status]).unhindered else []


def plan_first(turn: Turn[Volition], intention: Intention, want: Want) -> None:
    if want.means:
        _make(turn, intention, "runbook", _steps(turn, want.means))
    else:
        _plan_escalation(turn, intention)


def plan_again(turn: Turn[Volition], intention: Intention, plan: Plan, reason: str) -> None:
    """The same strategy from the current step on, so that nothing done is done twice."""
    _reconsider(turn, intention, plan, reason)
    _make(turn, intention, plan.strategy, plan.steps[plan.step_index :])


def plan_otherwise(turn: Turn[Volition], intention: Intention, plan: Plan, reason: str) -> None:
    _reconsider(turn, intention, plan, reason)
    _plan_escalation(turn, intention)


def _reconsider(turn: Turn[Volition], intention: Intention, plan: Plan, reason: str) -> None:
    reconsidered = IntentionReconsidered(intention_id=intention.id, outcome="replan", reason=reason)
    turn.emit(reconsidered, parents=[plan.run.prediction_id or plan.run.news_id])


def _plan_escalation(turn: Turn[Volition], intention: Intention) -> None:
    readings = _steps(turn, diagnosis(turn, turn.state.wants[intention.want_id or ""]))
    _make(turn, intention, "diagnose_then_escalate", [*readings, Step(kind="summarise")])


def _steps(turn: Turn[Volition], means: Iterable[Means]) -> list[Step]:
    steps = []
    for each in means:
        capability = turn.world.capabilities[each.capability]
        target = capability.target_of(each.parameters)
        step = Step(
            kind="capability", capability=each.capability, target=target, parameters=each.parameters
        )
        steps.append(step)
        if expected := capability.expectation:
            expected = expected.but(within=each.verify_within or expected.within)
            steps.append(
                step.but(kind="verify", capability=expected.capability, expectation=expected)
            )
    return steps


def _make(
    turn: Turn[Volition], intention: Intention, strategy: Strategy, steps: Sequence[Step]
) -> None:
    earlier = turn.state.plans.get(intention.plan_id)
    made = PlanMade(
        intention_id=intention.id,
        revision=earlier.revision + 1 if earlier else 1,
        strategy=strategy,
        steps=tuple(step.but(after=(i - 1,) if i else ()) for i, step in enumerate(steps)),
        alternatives=("diagnose_then_escalate",) if strategy == "runbook" else (),
    )
    turn.emit(made, parents=[intention.id], derived_from=[intention.want_id or intention.id])
