"""Tests what was expected against what is then observed, and learns from the outcome."""

from collections.abc import Iterator
from datetime import datetime

from noema_cognition.decider.beliefs.reliability import note_outcome, sources_of
from noema_cognition.decider.beliefs.revising import add_evidence
from noema_cognition.decider.beliefs.timeline import REPORTING
from noema_cognition.decider.cycle.metacognition import check_calibration
from noema_cognition.decider.foresight import calibration
from noema_cognition.decider.foresight.criteria import belief_agrees
from noema_cognition.decider.foresight.records import Prediction
from noema_cognition.decider.state import Cognition
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.beliefs import PREDICTION_FAMILY, BeliefFormed, BeliefUpdated, Evidence
from noema_core.events.envelope import Cause, Event, Payload
from noema_core.events.execution import ToolExecuted
from noema_core.events.plans import ActionRequested
from noema_core.events.predictions import (
    BeliefCriteria,
    OutputCriteria,
    PredictionConfirmed,
    PredictionError,
    PredictionExpired,
    PredictionMade,
    PredictionRequested,
)
from noema_core.values import least_trusted

MOST_OPEN = 200
_ENDINGS: dict[type[Payload], str] = {
    PredictionConfirmed: "confirmed",
    PredictionError: "refuted",
    PredictionExpired: "expired",
}

rules = Rules[Cognition]()


@rules.handles(PredictionRequested, while_paused=True)
def _take_on(turn: Turn[Cognition], event: Event[PredictionRequested]) -> None:
    asked = event.payload
    if asked.belief_id and asked.belief_id not in turn.state.beliefs:
        turn.refuse(422, "belief_id: the mind holds no such belief")
    elif len(turn.state.predictions) >= MOST_OPEN:
        turn.refuse(409, f"a mind has at most {MOST_OPEN} open predictions")
    else:
        made = PredictionMade(deadline=event.at + asked.within, **dict(asked))
        turn.emit(made, parents=[event.id, asked.belief_id], confidence=asked.confidence)


@rules.on(PredictionMade)
def _made(state: Cognition, event: Event[PredictionMade]) -> None:
    prediction = Prediction(id=event.id, cause=event.cause, **vars(event.payload))
    if belief := state.beliefs.get(prediction.belief_id):
        prediction = prediction.but(sources=sources_of(belief), about=belief.claim.subject)
    state.predictions.put(prediction)


def observe(
    state: Cognition, prediction: Prediction, met: bool | None, seen_in: str, event: Event[Payload]
) -> None:
    """`met` is None for what has no bearing on it."""
    if met is not None and event.at <= prediction.deadline:
        cause = Cause(event.id, prediction.cause.correlation_id)
        state.predictions.update(
            prediction.id, cause=cause, **{"met_in" if met else "unmet_in": seen_in}
        )


@rules.on(ActionRequested)
def _check_requested(state: Cognition, event: Event[ActionRequested]) -> None:
    if prediction := state.predictions.get(event.payload.prediction_id):
        state.predictions.update(prediction.id, checks=(*prediction.checks, event.id))


@rules.on(ToolExecuted)
def _read_by_a_tool(state: Cognition, event: Event[ToolExecuted]) -> None:
    for prediction in state.predictions.find(OutputCriteria):
        criteria = prediction.criteria
        if isinstance(criteria, OutputCriteria) and event.payload.request_id in prediction.checks:
            met = event.payload.output.get(criteria.field) == criteria.equals
            observe(state, prediction, met, event.record_id, event)


def _can_test(piece: Evidence) -> bool:
    """A refutation makes a want, which neither low trust nor a tool's output may do."""
    reports = piece.derivation in REPORTING - {"external"}
    return reports and piece.trust != "low" and not piece.doubt


@rules.on(BeliefFormed, BeliefUpdated)
def _reported(state: Cognition, event: Event[BeliefFormed | BeliefUpdated]) -> None:
    piece, belief = event.payload.evidence, state.beliefs[event.record_id]
    if piece is None or not _can_test(piece):
        return
    for prediction in state.predictions.find(BeliefCriteria):
        assert isinstance(prediction.criteria, BeliefCriteria)
        agrees = belief_agrees(state, prediction.criteria, belief)
        # A source cannot bear itself out by saying the same again.
        restates = prediction.belief_id == belief.id and piece.family in prediction.sources
        if agrees is None or piece not in belief.standing:
            continue
        if piece.direction == "for" and not restates:
            observe(state, prediction, agrees, belief.id, event)
        elif piece.direction == "against" and agrees:
            observe(state, prediction, False, belief.id, event)


@rules.step
def _close_those_decided(turn: Turn[Cognition]) -> None:
    for prediction in turn.each(turn.state.predictions):
        turn.because(prediction.cause)
        if prediction.met_in:
            _decide(turn, prediction, prediction.met_in, confirmed=True)
        elif turn.now >= prediction.deadline and prediction.unmet_in:
            _decide(turn, prediction, prediction.unmet_in, confirmed=False)
        elif turn.now >= prediction.deadline:
            turn.emit(PredictionExpired(prediction_id=prediction.id))


def _decide(
    turn: Turn[Cognition], prediction: Prediction, seen_in: str, *, confirmed: bool
) -> None:
    ending = PredictionConfirmed if confirmed else PredictionError
    # A miss is as surprising as the mind was sure.
    salience = 0.5 if confirmed else prediction.confidence
    turn.emit(
        ending(prediction_id=prediction.id),
        parents=[seen_in],
        evidence=[seen_in],
        salience=salience,
    )
    if prediction.belief_id:
        note_outcome(
            turn, prediction.belief_id, prediction.about, prediction.sources, right=confirmed
        )
    weights = turn.state.scoring.weights
    for id in (prediction.belief_id, *prediction.other_belief_ids):
        if (belief := turn.state.beliefs.get(id)) is None:
            continue
        if id != prediction.belief_id:
            note_outcome(turn, belief.id, belief.claim.subject, sources_of(belief), right=confirmed)
        piece = Evidence(
            source_id=prediction.id,
            family=PREDICTION_FAMILY,
            direction="for" if confirmed else "against",
            weight=weights.confirmed_prediction if confirmed else weights.refuted_prediction,
            credibility=1.0,
            derivation="prediction",
            # An outcome is news of the belief, and does not vouch for whoever worded it.
            trust=least_trusted(["system", belief.trust]),
            kind=belief.kind,
            at=turn.now,
        )
        add_evidence(turn, belief, piece, [prediction.id])
    check_calibration(turn)


@rules.wakes_at
def _deadlines(state: Cognition) -> Iterator[datetime]:
    return (prediction.deadline for prediction in state.predictions)


@rules.on(*_ENDINGS)
def _ended(state: Cognition, event: Event[Payload]) -> None:
    prediction, status = state.predictions[event.record_id], _ENDINGS[type(event.payload)]
    state.predictions.update(prediction.id, status=status)
    if status != "expired":
        confirmed = status == "confirmed"
        state.calibrations.put(calibration.counted(state.calibration, prediction, confirmed))
        if confirmed and prediction.belief_id:
            state.relate(prediction.id, "supports", prediction.belief_id)
