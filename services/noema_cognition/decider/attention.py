"""Thoughts compete for the workspace. Cycles go on until none is left waiting."""

from noema_cognition.decider.state import Attended, Candidate, Cognition
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.attention import CycleCompleted, Thought
from noema_core.events.envelope import Event
from noema_core.events.wants import WantClosed, WantCreated

rules = Rules[Cognition]()


@rules.on(WantCreated)
def _propose_deciding(state: Cognition, event: Event[WantCreated]) -> None:
    want = event.payload
    features = {
        "salience": want.strength,
        "urgency": want.urgency,
        "novelty": 1.0,
        "consequence": want.commitment_weight,
        "confidence": event.confidence,
    }
    state.candidates.put(
        Candidate(id=event.id, process="intend", features=features, cause=event.cause)
    )


@rules.on(WantClosed)
def _want_closed(state: Cognition, event: Event[WantClosed]) -> None:
    state.candidates.remove(event.payload.want_id)


@rules.step
def _cycle(turn: Turn[Cognition]) -> None:
    state = turn.state
    if not state.candidates:
        return
    weights: dict[str, float] = state.configuration.attention_weights.model_dump()
    total_weight = sum(weights.values()) or 1

    def score(candidate: Candidate) -> float:
        weighted = (weights[name] * value for name, value in candidate.features.items())
        return sum(weighted) / total_weight

    best = sorted(state.candidates, key=score, reverse=True)[: state.configuration.workspace_size]
    admitted = tuple(
        Thought(process=each.process, record_id=each.id, features=each.features, score=score(each))
        for each in best
    )
    turn.because(best[0].cause)
    waiting = len(state.candidates) - len(best)
    turn.emit(CycleCompleted(admitted=admitted, waiting=waiting, weights=weights))


@rules.on(CycleCompleted)
def _cycled(state: Cognition, event: Event[CycleCompleted]) -> None:
    for earlier in state.workspace:
        state.workspace.remove(earlier.id)
    for thought in event.payload.admitted:
        state.candidates.remove(thought.record_id)
        state.workspace.put(
            Attended(
                id=thought.record_id,
                process=thought.process,
                features=thought.features,
                score=thought.score,
            )
        )
