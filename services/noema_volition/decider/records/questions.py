from collections.abc import Hashable

from noema_core.base.names import derive_id
from noema_core.decider.records import Record
from noema_core.domain.runbook_sections import Position, SectionKind
from noema_core.events.envelope import Cause
from noema_core.events.questions import Question


class OpenQuestions(Record):
    """The questions in one message, until they are answered. Its id is the observation's."""

    questions: tuple[Question, ...]
    cause: Cause


class Bookmark(Record):
    """How far the document from one source has been read for sections."""

    document_id: str
    position: Position

    @property
    def key(self) -> str:
        """The memory of its first part, which ends when a new version arrives."""
        return derive_id("memory", self.document_id)


class RunbookPart(Record):
    """What one part of a document has of one section of an alert's runbook."""

    alert: str
    kind: SectionKind
    heading: str
    text: str
    document_id: str
    observation_id: str
    title: str

    @property
    def tags(self) -> tuple[Hashable, ...]:
        memory = ("memory", derive_id("memory", self.observation_id))
        return ("alert", self.alert), memory
