"""Keeps what a question needs until `noema_volition.answers` has answered it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from noema_core.base.names import derive_id
from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.domain.runbook_sections import Position, sections_in
from noema_core.events.envelope import Event
from noema_core.events.memories import MemoriesEnded, MemoryFormed
from noema_core.events.questions import RecordsFound, RecordsRequested
from noema_volition.decider.records.questions import Bookmark, OpenQuestions, RunbookPart
from noema_volition.decider.state import Volition

_MAX_RUNBOOK_PARTS = 5000
# For documents whose parts arrive among each other's.
_MAX_BOOKMARKS = 50

rules = Rules[Volition](__name__, owns="bookmarks questions runbook_parts", decides_after="notices")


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


@rules.on(MemoryFormed)
def _read(state: Volition, event: Event[MemoryFormed]) -> None:
    """Sections are not logged, so a document has them whichever release took it in."""
    memory = event.payload
    if memory.channel != "document" or not memory.observation_id:
        return
    if event.erased:
        # It may have had a heading, and what follows must not pass for the section before.
        state.bookmarks.keep_latest(0)
        return
    id, source = derive_id(memory.thread), memory.thread.removeprefix("document ")
    title = "" if memory.actor == source else memory.actor
    mark = state.bookmarks.get(id)
    document_id = mark.document_id if mark else memory.observation_id
    start = mark.position if mark else Position.at_start(title, source, memory.content)
    sections, position = sections_in(memory.content, start)
    mark = Bookmark(id=id, document_id=document_id, position=position)
    state.bookmarks.put_latest(mark, _MAX_BOOKMARKS)
    for number, section in enumerate(sections):
        part = RunbookPart(
            id=derive_id(memory.observation_id, number),
            **section._asdict(),
            document_id=document_id,
            observation_id=memory.observation_id,
            title=memory.actor,
        )
        state.runbook_parts.put_latest(part, _MAX_RUNBOOK_PARTS)


@rules.on(MemoriesEnded)
def _retracted_or_replaced(state: Volition, event: Event[MemoriesEnded]) -> None:
    for id in event.payload.memory_ids:
        state.runbook_parts.remove_all(state.runbook_parts.find(("memory", id)))
        state.bookmarks.remove_all(state.bookmarks.find(id))
