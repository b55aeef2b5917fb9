from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name
from noema_core.base.values import Trust
from noema_core.decider.context import DecisionContext
from noema_core.decider.records import ClosedRecord, Record
from noema_core.decider.state import State
from noema_core.events.assertions import Assertion, EntityKind
from noema_perception.decider.alert_records import FiringAlert, Series, Source


def name_key(name: str) -> str:
    return derive_id(normal_name(name))


class Entity(Record):
    """A person, service, host or other name that has been mentioned."""

    name: str
    kind: EntityKind
    status: Literal["active", "merged"] = "active"
    merged_into: str | None = None

    @property
    def key(self) -> str:
        return name_key(self.name)

    @property
    def tags(self) -> tuple[tuple[str, str], ...]:
        return (("group", self.merged_into or self.id),)


class AssertionRecord(Assertion, ClosedRecord, key="observation_id"):
    """A statement that was read, found by its observation."""

    observation_id: str
    trust: Trust
    occurred_at: datetime
    read_by: str | None


class Document(Record):
    """The latest version of the document from one source."""

    source: str
    digest: str
    title: str
    parts: int
    parts_taken: int
    complete: bool

    @property
    def key(self) -> str:
        return derive_id(self.source)


class DocumentPart(Record):
    """A record apart, or a long document's would be stored again for each new part."""

    document_id: str
    observation_id: str

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (self.document_id,)


class Turn(Record, key="speaker"):
    """One of the latest messages in conversation. Its id is the observation's."""

    # A digest of who spoke, and in which conversation.
    speaker: str
    at: datetime
    # The wording that the reply to it asked to have confirmed.
    offer: str = ""
    reply_id: str = ""
    # For a "yes": the wording that it confirms, and the reply that offered it.
    confirms: str = ""
    asked_in: str = ""


class Perception(State):
    """The perception service's tables for one mind."""

    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.series = self.queues("series", Series)
        self.firing = self.queues("firing_alert", FiringAlert)
        self.sources = self.queues("source", Source)
        self.entities = self.table("entity", Entity)
        self.assertions = self.table("assertion", AssertionRecord)
        self.turns = self.table("turn", Turn)
        self.documents = self.table("document", Document)
        self.document_parts = self.table("document_part", DocumentPart)


PerceptionContext = DecisionContext[Perception]
