"""Tests what was expected against what the tools then read."""

from collections.abc import Iterator
from datetime import datetime

from noema_cognition.decider.state import Cognition, Prediction
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import ToolExecuted
from noema_core.events.plans import ActionRequested
from noema_core.events.predictions import (
    PredictionConfirmed,
    PredictionError,
    PredictionExpired,
    PredictionMade,
    PredictionUnmet,
)

_ENDINGS: dict[type[Payload], str] = {
    PredictionConfirmed: "confirmed",
    PredictionError: "refuted",
    PredictionExpired: "expired",
}

rules = Rules[Cognition]()


@rules.on(PredictionMade)
def _made(state: Cognition, event: Event[PredictionMade]) -> None:
    state.predictions.put(Prediction(id=event.id, cause=event.cause, **dict(event.payload)))


@rules.on(ActionRequested)
def _check_requested(state: Cognition, event: Event[ActionRequested]) -> None:
    if prediction := state.predictions.get(event.payload.prediction_id):
        state.predictions.update(prediction.id, checks=(*prediction.checks, event.id))


def _tested_by(state: Cognition, event: Event[ToolExecuted]) -> Prediction | None:
    for prediction in state.predictions:
        if event.payload.request_id in prediction.checks and event.at <= prediction.deadline:
            return prediction
    return None


@rules.handles(ToolExecuted, when=lambda state, event: _tested_by(state, event) is not None)
def _test(turn: Turn[Cognition], event: Event[ToolExecuted]) -> None:
    if prediction := _tested_by(turn.state, event):
        criteria, seen_in = prediction.criteria, [event.payload.execution_id]
        if event.payload.output.get(criteria.field) == criteria.equals:
            confirmed = PredictionConfirmed(prediction_id=prediction.id)
            turn.emit(confirmed, parents=seen_in, evidence=seen_in)
        else:
            turn.emit(PredictionUnmet(prediction_id=prediction.id), evidence=seen_in)


@rules.step
def _close_overdue(turn: Turn[Cognition]) -> None:
    for prediction in turn.each(turn.state.predictions):
        if turn.now < prediction.deadline:
            continue
        turn.because(prediction.cause)
        if prediction.unmet_in:
            error, seen_in = PredictionError(prediction_id=prediction.id), [prediction.unmet_in]
            turn.emit(error, parents=seen_in, evidence=seen_in, salience=prediction.confidence)
        else:
            turn.emit(PredictionExpired(prediction_id=prediction.id))


@rules.wakes_at
def _deadlines(state: Cognition) -> Iterator[datetime]:
    return (prediction.deadline for prediction in state.predictions)


@rules.on(PredictionUnmet)
def _unmet(state: Cognition, event: Event[PredictionUnmet]) -> None:
    state.predictions.update(event.record_id, unmet_in=event.evidence[0])


@rules.on(*_ENDINGS)
def _ended(state: Cognition, event: Event[Payload]) -> None:
    state.predictions.update(event.record_id, status=_ENDINGS[type(event.payload)])
