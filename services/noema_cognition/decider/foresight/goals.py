"""Goals nest. Each tracks its priority, status, progress and what blocks it."""

from collections.abc import Iterator
from datetime import datetime
from statistics import fmean

from noema_cognition.decider.candidates import propose
from noema_cognition.decider.feelings import affect_of
from noema_cognition.decider.foresight.criteria import belief_agrees
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.foresight import Goal
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.normalization import normal_name
from noema_core.decider.rules import Rules
from noema_core.decider.warnings import warn
from noema_core.events import deliberation, goals, plans
from noema_core.events.beliefs import LOW_TRUST_FAMILY, BeliefFormed, BeliefUpdated
from noema_core.events.envelope import Event, Payload

_MAX_OPEN = 200
_MAX_INVESTIGATIONS = 10
_INVESTIGATION_PRIORITY = 0.4

rules = Rules[Cognition](
    __name__,
    owns="goals",
    writes="candidates",
    reads="aliases beliefs working_memory",
    folds_after="modes predictions",
    decides_after="predictions",
)


@rules.handles(goals.GoalRequested, while_paused=True)
def _create(ctx: CognitionContext, event: Event[goals.GoalRequested]) -> None:
    terms = event.payload.terms
    if terms.parent_id and terms.parent_id not in ctx.state.goals:
        ctx.refuse(422, "parent_id: the mind has no such open goal")
    elif len(ctx.state.goals) >= _MAX_OPEN:
        ctx.refuse(409, f"a mind has at most {_MAX_OPEN} open goals")
    else:
        created = goals.GoalCreated(terms=terms)
        ctx.emit(created, parents=[event.id, terms.parent_id], **affect_of(goals.GoalCreated))


@rules.handles(goals.GoalChangeRequested, while_paused=True)
def _change(ctx: CognitionContext, event: Event[goals.GoalChangeRequested]) -> None:
    asked = event.payload
    goal = ctx.state.goals.get(asked.goal_id)
    if goal is None:
        ctx.refuse(409, "the goal has ended")
    elif asked.progress is not None and goal.parts:
        ctx.refuse(409, "its progress is that of the goals nested in it")
    else:
        given = {name: getattr(asked, name) for name in ("priority", "progress", "blocked_by")}
        changes = {name: value for name, value in given.items() if value is not None}
        _update(ctx, goal.but(**changes), "an operator changed it", asked.status, [event.id])


def _achieved(state: Cognition, event: Event[plans.PlanCompleted]) -> bool:
    goal = state.goals.get(event.payload.achieves_goal_id)
    return goal is not None and not (goal.criteria or goal.parts)


@rules.handles(plans.PlanCompleted, when=_achieved)
def _complete(ctx: CognitionContext, event: Event[plans.PlanCompleted]) -> None:
    if goal := ctx.state.goals.get(event.payload.achieves_goal_id):
        _update(ctx, goal, "a plan achieved it", "completed", [event.payload.plan_id])


def investigate(ctx: CognitionContext, contradiction_id: str) -> None:
    state = ctx.state
    contradiction = state.contradictions.get(contradiction_id)
    if contradiction is None or any(goal.investigates == contradiction_id for goal in state.goals):
        return
    if not any(_is_disputed_above_low_trust(state.beliefs[id]) for id in contradiction.belief_ids):
        return
    if sum(bool(goal.investigates) for goal in state.goals) >= _MAX_INVESTIGATIONS:
        warn(ctx, "budget_pressure", "investigations", "more is contested than can be looked into")
        return
    beliefs = [state.beliefs[id] for id in contradiction.belief_ids[:3]]
    terms = goals.GoalTerms(
        title=f"Find out whether {' or '.join(belief.proposition for belief in beliefs)}",
        subject=beliefs[0].subject,
        priority=_INVESTIGATION_PRIORITY,
    )
    created = goals.GoalCreated(terms=terms, investigates=contradiction_id)
    ctx.emit(
        created,
        parents=[contradiction_id],
        derived_from=contradiction.belief_ids,
        **affect_of(goals.GoalCreated),
    )


def _is_disputed_above_low_trust(belief: Belief) -> bool:
    opponents = belief.breakdown.families_against.keys() - {LOW_TRUST_FAMILY}
    return belief.trust != "low" and bool(opponents)


def monitor(ctx: CognitionContext, goal_id: str) -> None:
    """A goal is half done when its criterion is believed at all, and complete when it is likely."""
    state, goal = ctx.state, ctx.state.goals.get(goal_id)
    if goal is None or goal.criteria is None:
        return
    agreeing = [
        belief
        for belief in state.beliefs_about(normal_name(goal.criteria.subject))
        if belief_agrees(state, goal.criteria, belief) and belief.trust != "low" and belief.support
    ]
    best = max(agreeing, key=lambda belief: belief.breakdown.trusted_score, default=None)
    if best is None:
        return
    # Low-trust evidence may raise a belief's status, but must not advance a goal.
    score = min(best.score, best.breakdown.trusted_score)
    if score >= state.scoring.formula.likely and best.status in ("likely", "accepted"):
        _update(ctx, goal, "its criterion holds", "completed", [best.id])
    elif score > 0.5 and goal.progress < 0.5 and not goal.parts:
        _update(ctx, goal.but(progress=0.5), "its criterion is tentative", None, [best.id])


@rules.step_even_if_paused
def _update_statuses(ctx: CognitionContext) -> None:
    state = ctx.state
    for goal in ctx.until_full(state.goals):
        ctx.set_cause(goal.cause)
        if goal.erased:
            _update(ctx, goal, "its text was redacted", "dropped")
        elif goal.parent_id and goal.parent_id not in state.goals:
            _update(ctx, goal, "the goal that it served has ended", "dropped")
        elif goal.investigates and goal.investigates not in state.contradictions:
            _update(ctx, goal, "the contradiction is resolved", "completed")
        elif goal.parts and (progress := fmean(goal.parts.values())) != goal.progress:
            _update(ctx, goal.but(progress=progress), "a goal nested in it moved")
        elif goal.status == "blocked" and not goal.blocked_by:
            _update(ctx, goal, "what blocked it has ended")
        elif goal.status == "active" and ctx.now >= _stalls_at(state, goal):
            _update(ctx, goal, "it has made no progress", "stalled")


def _stalls_at(state: Cognition, goal: Goal) -> datetime:
    return goal.moved_at + state.configuration.goal_stalls_after


@rules.wakes_at
def _stalls(state: Cognition) -> Iterator[datetime]:
    return (_stalls_at(state, goal) for goal in state.goals if goal.status == "active")


def _update(
    ctx: CognitionContext,
    goal: Goal,
    reason: str,
    status: goals.GoalStatus | None = None,
    parents: list[str] | None = None,
) -> None:
    status = status or (
        "completed" if goal.progress >= 1 else "blocked" if goal.blocked_by else "active"
    )
    goal = goal.but(status=status, progress=1.0 if status == "completed" else goal.progress)
    ctx.emit(goals.GoalUpdated(goal_id=goal.id, reason=reason, **dict(goal)), parents=parents or ())


def _propose_check(state: Cognition, goal: Goal, event: Event[Payload]) -> None:
    features = {
        "salience": 0.5,
        "goal_relevance": goal.priority,
        "operator_priority": goal.priority,
    }
    propose(state, "goal_monitor", goal.id, features, event, owed=True, protected=False)


@rules.on(goals.GoalCreated)
def _created(state: Cognition, event: Event[goals.GoalCreated]) -> None:
    goal = Goal(
        id=event.id,
        investigates=event.payload.investigates,
        erased=event.erased,
        moved_at=event.at,
        cause=event.cause,
        **dict(event.payload.terms),
    )
    state.goals.put(goal)
    _update_parent(state, goal, event)
    if goal.criteria:
        _propose_check(state, goal, event)


@rules.on(goals.GoalUpdated)
def _updated(state: Cognition, event: Event[goals.GoalUpdated]) -> None:
    update = event.payload
    changes = update.model_dump(exclude={"goal_id", "reason"})
    goal = state.goals[update.goal_id].but(**changes, moved_at=event.at)
    state.goals.put(goal)
    _update_parent(state, goal, event)
    for other in () if goal.live else state.goals:
        if goal.id in other.blocked_by:
            blocked_by = tuple(each for each in other.blocked_by if each != goal.id)
            state.goals.update(other.id, blocked_by=blocked_by, cause=event.cause)


def _update_parent(state: Cognition, goal: Goal, event: Event[Payload]) -> None:
    if parent := state.goals.get(goal.parent_id):
        parts = parent.parts | {goal.id: goal.progress}
        if goal.status == "dropped":
            del parts[goal.id]
        state.goals.update(parent.id, parts=parts, cause=event.cause)


@rules.on(BeliefFormed, BeliefUpdated)
def _belief_changed(state: Cognition, event: Event[Payload]) -> None:
    for goal in state.goals:
        if goal.criteria and belief_agrees(state, goal.criteria, state.beliefs[event.record_id]):
            _propose_check(state, goal, event)


@rules.on(deliberation.DeliberationBegan)
def _thought_over(state: Cognition, event: Event[deliberation.DeliberationBegan]) -> None:
    state.goals.update(event.payload.about_id, thought_over=True)
