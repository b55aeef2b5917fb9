"""Tests what was expected against what is then observed, and learns from the outcome."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_cognition.decider.beliefs.reliability import note_outcome, sources_of
from noema_cognition.decider.beliefs.revision import add_evidence
from noema_cognition.decider.feelings import affect_of
from noema_cognition.decider.foresight.criteria import belief_agrees
from noema_cognition.decider.metacognition import check_calibration
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.foresight import Prediction
from noema_cognition.decider.scoring.calibration import with_outcome
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.values import least_trusted
from noema_core.decider.rules import Rules
from noema_core.events import beliefs, execution, plans, predictions
from noema_core.events.envelope import Cause, Event, Payload

_MAX_OPEN = 200
# How far behind a sender's clock may be.
_MAX_CLOCK_SKEW = timedelta(seconds=30)
# Time for perception to read the alerts that queued in a pause. Only it knows which are new.
_GRACE_AFTER_PAUSE = timedelta(minutes=1)
_ENDINGS: dict[type[Payload], str] = {
    predictions.PredictionConfirmed: "confirmed",
    predictions.PredictionError: "refuted",
    predictions.PredictionExpired: "expired",
    predictions.PredictionRevoked: "revoked",
}

# `reflection` reads a prediction before it is closed here. `versions` stores the belief to test.
rules = Rules[Cognition](
    __name__,
    owns="calibrations predictions",
    writes="relations",
    reads="aliases beliefs",
    folds_after="reflection versions",
    decides_after="reflection",
)


@rules.handles(predictions.PredictionRequested, while_paused=True)
def _create(ctx: CognitionContext, event: Event[predictions.PredictionRequested]) -> None:
    asked, settings = event.payload, ctx.state.configuration
    least, most = settings.least_confidence, settings.most_confidence
    if not least <= asked.confidence <= most:
        ctx.refuse(422, f"confidence: this mind takes {least:g} to {most:g}")
    elif asked.belief_id and asked.belief_id not in ctx.state.beliefs:
        ctx.refuse(422, "belief_id: the mind holds no such belief")
    elif len(ctx.state.predictions) >= _MAX_OPEN:
        ctx.refuse(409, f"a mind has at most {_MAX_OPEN} open predictions")
    else:
        made = predictions.PredictionMade(deadline=event.at + asked.within, **dict(asked))
        ctx.emit(made, parents=[event.id, asked.belief_id], confidence=asked.confidence)


@rules.handles(predictions.PredictionRevocationRequested, while_paused=True)
def _revoke(ctx: CognitionContext, event: Event[predictions.PredictionRevocationRequested]) -> None:
    prediction = ctx.state.predictions.get(event.payload.prediction_id)
    if prediction is None:
        ctx.refuse(409, "the prediction has ended")
    elif isinstance(prediction.criteria, predictions.OutputCriteria):
        ctx.refuse(409, "a plan is waiting for its outcome")
    else:
        ctx.emit(predictions.PredictionRevoked(prediction_id=prediction.id), parents=[event.id])


@rules.on(predictions.PredictionMade)
def _made(state: Cognition, event: Event[predictions.PredictionMade]) -> None:
    prediction = Prediction(id=event.id, cause=event.cause, **vars(event.payload))
    if belief := state.beliefs.get(prediction.belief_id):
        prediction = prediction.but(sources=sources_of(belief), about=belief.claim.subject)
    state.predictions.put(prediction)


def is_in_window(state: Cognition, prediction: Prediction, happened_at: datetime) -> bool:
    made = state.predictions.row(prediction.id)
    assert made
    return made.at - _MAX_CLOCK_SKEW <= happened_at <= prediction.deadline


def observe(
    state: Cognition,
    prediction: Prediction,
    met: bool | None,
    seen_in: str,
    happened_at: datetime,
    event: Event[Payload],
) -> None:
    """Notes that the criteria were seen met or unmet. `met` is None for an unrelated input."""
    if met is not None and is_in_window(state, prediction, min(happened_at, event.at)):
        cause = Cause(event.id, prediction.cause.correlation_id)
        field = "met_in" if met else "unmet_in"
        state.predictions.update(prediction.id, cause=cause, **{field: seen_in})


@rules.on(plans.ActionRequested)
def _check_requested(state: Cognition, event: Event[plans.ActionRequested]) -> None:
    if prediction := state.predictions.get(event.payload.prediction_id):
        state.predictions.update(prediction.id, checks=(*prediction.checks, event.id))


@rules.on(execution.ToolExecuted)
def _check_executed(state: Cognition, event: Event[execution.ToolExecuted]) -> None:
    for prediction in state.predictions.find(predictions.OutputCriteria):
        criteria = prediction.criteria
        if (
            isinstance(criteria, predictions.OutputCriteria)
            and event.payload.request_id in prediction.checks
        ):
            met = event.payload.output.get(criteria.field) == criteria.equals
            observe(state, prediction, met, event.record_id, event.at, event)


def _can_test(state: Cognition, piece: beliefs.Evidence) -> bool:
    """A refutation creates a want, which neither low trust nor a tool's output may do."""
    if piece.trust == "low" or piece.doubt:
        return False
    if piece.derivation == "assertion":
        # Hedges and hearsay are recognised by their lower weight.
        return piece.kind == "claim" and piece.weight >= state.scoring.weights.plain
    return piece.derivation in ("direct", "operator")


@rules.on(beliefs.BeliefFormed, beliefs.BeliefUpdated)
def _reported(state: Cognition, event: Event[beliefs.BeliefFormed | beliefs.BeliefUpdated]) -> None:
    piece, belief = event.payload.evidence, state.beliefs[event.record_id]
    if piece is None or not _can_test(state, piece):
        return
    for prediction in state.predictions.find(predictions.BeliefCriteria):
        assert isinstance(prediction.criteria, predictions.BeliefCriteria)
        agrees = belief_agrees(state, prediction.criteria, belief)
        # A source cannot confirm its own claim by repeating it.
        restates = prediction.belief_id == belief.id and piece.family in prediction.sources
        if agrees is None or piece not in belief.standing:
            continue
        if piece.direction == "for" and not restates:
            observe(state, prediction, agrees, belief.id, piece.at, event)
        elif piece.direction == "against" and agrees:
            observe(state, prediction, False, belief.id, piece.at, event)


@rules.step
def _close_decided(ctx: CognitionContext) -> None:
    for prediction in ctx.until_full(ctx.state.predictions):
        ctx.set_cause(prediction.cause)
        if prediction.met_in:
            _decide(ctx, prediction, prediction.met_in, confirmed=True)
        elif ctx.now < _closes_at(ctx.state, prediction) or _awaits_input(ctx.state, prediction):
            continue
        elif prediction.unmet_in:
            _decide(ctx, prediction, prediction.unmet_in, confirmed=False)
        else:
            ctx.emit(predictions.PredictionExpired(prediction_id=prediction.id))


def _closes_at(state: Cognition, prediction: Prediction) -> datetime:
    if isinstance(prediction.criteria, predictions.BeliefCriteria):
        return max(prediction.deadline, state.awareness.resumed_at + _GRACE_AFTER_PAUSE)
    return prediction.deadline


def _awaits_input(state: Cognition, prediction: Prediction) -> bool:
    """Whether an observation that arrived before the deadline is still unread."""
    if not isinstance(prediction.criteria, predictions.BeliefCriteria):
        return False
    unread = next((item for item in state.inbox.find("waiting") if item.read is None), None)
    arrival = state.inbox.row(unread.id) if unread else None
    return arrival is not None and arrival.at <= prediction.deadline


def _decide(
    ctx: CognitionContext, prediction: Prediction, seen_in: str, *, confirmed: bool
) -> None:
    ending = predictions.PredictionConfirmed if confirmed else predictions.PredictionError
    # The more confident the prediction, the more surprising its failure.
    salience = 0.5 if confirmed else prediction.confidence
    ctx.emit(
        ending(prediction_id=prediction.id),
        parents=[seen_in],
        evidence=[seen_in],
        salience=salience,
        **affect_of(ending),
    )
    if prediction.belief_id:
        note_outcome(
            ctx, prediction.belief_id, prediction.about, prediction.sources, right=confirmed
        )
    weights = ctx.state.scoring.weights
    for id in (prediction.belief_id, *prediction.other_belief_ids):
        if (belief := ctx.state.beliefs.get(id)) is None:
            continue
        if id != prediction.belief_id:
            note_outcome(ctx, belief.id, belief.claim.subject, sources_of(belief), right=confirmed)
        if _is_reported_on(ctx.state, prediction, belief):
            continue
        piece = beliefs.Evidence(
            source_id=prediction.id,
            family=beliefs.PREDICTION_FAMILY,
            direction="for" if confirmed else "against",
            weight=weights.confirmed_prediction if confirmed else weights.refuted_prediction,
            credibility=1.0,
            derivation="prediction",
            # An outcome must not raise the trust of a belief that low trust worded.
            trust=least_trusted(["system", belief.trust]),
            kind=belief.kind,
            at=ctx.now,
        )
        add_evidence(ctx, belief, piece, [prediction.id])
    check_calibration(ctx)


def _is_reported_on(state: Cognition, prediction: Prediction, belief: Belief) -> bool:
    """If so, the report that decided the prediction is already evidence on the belief."""
    criteria = prediction.criteria
    return (
        isinstance(criteria, predictions.BeliefCriteria)
        and belief_agrees(state, criteria, belief) is not None
    )


@rules.wakes_at
def _deadlines(state: Cognition) -> Iterator[datetime]:
    return (_closes_at(state, prediction) for prediction in state.predictions)


@rules.on(*_ENDINGS)
def _ended(state: Cognition, event: Event[Payload]) -> None:
    prediction, status = state.predictions[event.record_id], _ENDINGS[type(event.payload)]
    state.predictions.update(prediction.id, status=status)
    if status in ("confirmed", "refuted"):
        confirmed = status == "confirmed"
        state.calibrations.put(with_outcome(state.calibration, prediction, confirmed))
        if confirmed and prediction.belief_id:
            state.relate(prediction.id, "supports", prediction.belief_id)
