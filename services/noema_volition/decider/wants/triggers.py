"""The events that create wants. Those for due commitments come from `incidents/opening.py`."""

from contextlib import suppress

from noema_core.decider.rules import Rules
from noema_core.domain.authority.capabilities import BadParameters
from noema_core.domain.orders import Order, orders_in
from noema_core.events.assertions import ObservationRead
from noema_core.events.beliefs import BeliefFormed, ContradictionDetected
from noema_core.events.envelope import Event
from noema_core.events.goals import GoalCreated, GoalUpdated
from noema_core.events.instructions import InstructionsAnswered
from noema_core.events.predictions import PredictionError
from noema_core.events.replies import ReplyComposed
from noema_core.events.wants import WantClosed
from noema_volition.decider.analysis.runbooks import as_runbook
from noema_volition.decider.commitments import promises
from noema_volition.decider.intentions.reconsideration import end_goal_wants
from noema_volition.decider.operations.instructions import COMMANDS
from noema_volition.decider.state import Volition, VolitionContext
from noema_volition.decider.wants.want_state import create_want

rules = Rules[Volition](__name__)


def _subject(ctx: VolitionContext, order: Order) -> str:
    with suppress(BadParameters, KeyError):
        return ctx.global_state.capabilities[order.capability].target_of(order.parameters)
    return str(order.parameters.get("service", ""))


def _asks(state: Volition, event: Event[ObservationRead]) -> bool:
    return bool(event.payload.orders or event.payload.instructs or event.payload.inquiries)


def _follow_instructions(ctx: VolitionContext, event: Event[ObservationRead]) -> None:
    read = event.payload
    # A redaction leaves no words to act on.
    lines = [] if event.erased else [*promises.release(ctx, read)]
    for command in () if event.erased else read.commands:
        carry_out = promises.lift if command.verb == "lift" else COMMANDS[command.verb]
        lines.append(carry_out(ctx, command, read))
    lines += [promises.hold(ctx, each, read) for each in read.prohibitions if not event.erased]
    if lines or read.instructs:
        answered = InstructionsAnswered(observation_id=read.observation_id, lines=tuple(lines))
        ctx.emit(answered, parents=[read.observation_id])


@rules.handles(ObservationRead, when=_asks, while_paused=lambda _, event: event.payload.instructs)
def _handle_request(ctx: VolitionContext, event: Event[ObservationRead]) -> None:
    read = event.payload
    source, asked = [read.observation_id], {"observation_id": read.observation_id}
    _follow_instructions(ctx, event)
    for order in read.orders:
        create_want(
            ctx,
            "request",
            0.7 if read.by_operator else 0.55,
            source,
            subject=_subject(ctx, order),
            means=as_runbook([order]),
            operator_asked=read.by_operator,
            **asked,
        )
    if read.inquiries:
        create_want(ctx, "question", 0.55, source, subject=read.inquiries[0].topic or "me", **asked)


@rules.handles(ReplyComposed, when=lambda _, event: event.payload.answers)
def _close_answered(ctx: VolitionContext, event: Event[ReplyComposed]) -> None:
    for asked in ctx.state.wants.find(("asked", event.payload.observation_id)):
        if asked.origin == "question":
            ctx.emit(WantClosed(want_id=asked.id, status="satisfied"), parents=[event.id])


@rules.handles(PredictionError)
def _investigate_error(ctx: VolitionContext, event: Event[PredictionError]) -> None:
    expected = ctx.state.predictions.get(event.record_id)
    subject = expected.subject if expected else ""
    base = 0.35 + 0.35 * event.salience
    create_want(ctx, "prediction_error", base, [event.record_id], subject=subject)


def _is_trusted(state: Volition, event: Event[ContradictionDetected]) -> bool:
    # Low-trust input may create memories and tentative beliefs, but never a want.
    beliefs = (state.beliefs[id] for id in event.payload.belief_ids)
    return any(belief.trusted and belief.opposed for belief in beliefs)


@rules.handles(ContradictionDetected, when=_is_trusted)
def _investigate_contradiction(ctx: VolitionContext, event: Event[ContradictionDetected]) -> None:
    if belief := ctx.state.beliefs.get(event.payload.belief_ids[0]):
        create_want(
            ctx, "contradiction", 0.5, [event.id], subject=belief.subject, contradiction_id=event.id
        )


def _is_from_dream(state: Volition, event: Event[BeliefFormed]) -> bool:
    piece = event.payload.evidence
    return piece.derivation == "dream" and piece.trust != "low"


@rules.handles(BeliefFormed, when=_is_from_dream)
def _test_dream(ctx: VolitionContext, event: Event[BeliefFormed]) -> None:
    create_want(ctx, "dream", 0.4, [event.id], subject=event.payload.proposition.text)


@rules.handles(GoalCreated, when=lambda _, event: event.payload.investigates is None)
def _pursue_goal(ctx: VolitionContext, event: Event[GoalCreated]) -> None:
    terms = event.payload.terms
    orders = orders_in(terms.title, [terms.subject] * bool(terms.subject))
    orders = orders or orders_in(f"{terms.title} {terms.subject}")
    create_want(
        ctx,
        "goal",
        0.4 + 0.5 * terms.priority,
        [event.id],
        subject=_subject(ctx, orders[0]) if orders else terms.subject or terms.title,
        means=as_runbook(orders),
        goal_id=event.id,
        goal_priority=terms.priority,
        operator_asked=True,
    )


def _concerns_a_want(state: Volition, event: Event[GoalUpdated]) -> bool:
    status = event.payload.status
    if state.goals[event.record_id].own and status != "stalled":
        # A goal that the mind set itself has a want only if it has stalled.
        wanted = any(each.goal_id == event.record_id for each in state.wants.find("fading"))
        return wanted and status in ("completed", "dropped")
    return status not in ("active", "blocked")


@rules.handles(GoalUpdated, when=_concerns_a_want)
def _follow_goal(ctx: VolitionContext, event: Event[GoalUpdated]) -> None:
    update, goal = event.payload, ctx.state.goals.get(event.record_id)
    if update.status != "stalled":
        end_goal_wants(ctx, update.goal_id, completed=update.status == "completed")
    elif goal:
        create_want(
            ctx,
            "stalled_goal",
            0.3 + 0.4 * update.priority,
            [goal.id],
            subject=goal.subject or goal.title,
            goal_id=goal.id,
            goal_priority=update.priority,
        )
