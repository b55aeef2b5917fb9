"""Repeated misses and corrections become lessons."""

from noema_cognition.decider.cycle.background import in_hand, schedule, sum_up
from noema_cognition.decider.cycle.records import Miss
from noema_cognition.decider.state import Cognition
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.attention import WorkFinished
from noema_core.events.corrections import CorrectionApplied
from noema_core.events.envelope import Event, Payload
from noema_core.events.memories import MemoryFormed
from noema_core.events.predictions import PredictionError
from noema_core.sealing import REDACTED
from noema_core.values import least_trusted

_MOST_MISSES = 100
_REPEATED = 2
_LESSONS = {
    "prediction": "{count} of my predictions about {subject} were wrong. Check the next one",
    "correction": "Operators corrected me {count} times about {subject}. Seek a second source",
}

rules = Rules[Cognition]()


def _note_miss(state: Cognition, miss: Miss, event: Event[Payload]) -> None:
    state.misses.put(miss)
    state.misses.keep_latest(_MOST_MISSES)
    schedule(state, "reflection", state.configuration.reflect_every, event)


@rules.on(PredictionError)
def _mispredicted(state: Cognition, event: Event[PredictionError]) -> None:
    made = state.predictions[event.record_id]
    what = str(made.criteria)
    miss = Miss(id=made.id, how="prediction", subject=made.subject, what=what, trust="system")
    _note_miss(state, miss, event)


@rules.on(CorrectionApplied)
def _corrected(state: Cognition, event: Event[CorrectionApplied]) -> None:
    belief = state.beliefs.get(event.payload.target_id)
    if belief and event.payload.action != "confirm":
        miss = Miss(
            id=event.record_id,
            how="correction",
            subject=belief.claim.subject,
            what=belief.proposition,
            trust=belief.trust,
        )
        _note_miss(state, miss, event)


@rules.step
def _reflect(turn: Turn[Cognition]) -> None:
    if (chore := in_hand(turn.state, "reflection")) is None:
        return
    turn.because(chore.cause)
    alike: dict[tuple[str, str], list[Miss]] = {}
    for miss in turn.state.misses:
        if miss.subject != REDACTED:
            alike.setdefault((miss.how, miss.subject), []).append(miss)
    repeated = {about: misses for about, misses in alike.items() if len(misses) >= _REPEATED}
    for (how, subject), misses in repeated.items():
        lesson = _LESSONS[how].format(count=len(misses), subject=subject)
        sum_up(
            turn,
            f"{lesson}. The latest was: {misses[-1].what}",
            least_trusted(["system", *(miss.trust for miss in misses)]),
            [miss.id for miss in misses],
            "procedural",
        )
    turn.emit(WorkFinished(work="reflection", made=len(repeated)))


@rules.on(MemoryFormed)
def _learnt(state: Cognition, event: Event[MemoryFormed]) -> None:
    for id in event.payload.derived_from if event.payload.kind == "procedural" else ():
        state.misses.remove(id)
