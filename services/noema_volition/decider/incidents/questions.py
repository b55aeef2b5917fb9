"""Keeps what a question needs until `noema_volition.answers` has answered it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from noema_core.base.names import derive_id
from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.events.assertions import DocumentPartTaken, DocumentReplaced
from noema_core.events.envelope import Event
from noema_core.events.memories import MemoriesEnded
from noema_core.events.questions import RecordsFound, RecordsRequested
from noema_volition.decider.records.questions import OpenQuestions, RunbookPart
from noema_volition.decider.state import Volition

_MAX_RUNBOOK_PARTS = 5000

rules = Rules[Volition](__name__, owns="questions runbook_parts", decides_after="notices")


@dataclass(frozen=True, slots=True)
class Answering:
    """Questions to answer, in an effect, since an incident that has ended is not in memory."""

    mind: str
    asked: OpenQuestions


@rules.on(RecordsRequested)
def _asked(state: Volition, event: Event[RecordsRequested]) -> None:
    id, questions = event.payload.observation_id, event.payload.questions
    state.questions.put(OpenQuestions(id=id, questions=questions, cause=event.cause))


@rules.effects
def _answer(state: Volition, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    for each in state.questions:
        yield Effect(f"answer-{each.id}", Answering(state.mind, each), each.cause, lane="answers")


@rules.on(RecordsFound)
def _answered(state: Volition, event: Event[RecordsFound]) -> None:
    if event.source == "volition":
        state.questions.remove(event.payload.observation_id)


@rules.on(DocumentPartTaken)
def _read(state: Volition, event: Event[DocumentPartTaken]) -> None:
    taken, excerpt = event.payload, event.payload.excerpt
    for number, section in enumerate(() if event.erased else excerpt.sections):
        part = RunbookPart(
            id=derive_id(taken.observation_id, number),
            **vars(section),
            document_id=taken.document_id,
            observation_id=taken.observation_id,
            title=excerpt.title or excerpt.source,
        )
        state.runbook_parts.put_latest(part, _MAX_RUNBOOK_PARTS)


@rules.on(DocumentReplaced)
def _replaced(state: Volition, event: Event[DocumentReplaced]) -> None:
    state.runbook_parts.remove_all(
        state.runbook_parts.find(("document", event.payload.document_id))
    )


@rules.on(MemoriesEnded)
def _retracted(state: Volition, event: Event[MemoriesEnded]) -> None:
    for id in event.payload.memory_ids:
        state.runbook_parts.remove_all(state.runbook_parts.find(("memory", id)))
