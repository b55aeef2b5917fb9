"""Memories live only in the read model, so each change to one is a separate record."""

from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.values import Trust, Value
from noema_core.decider.records import ClosedRecord, Record
from noema_core.domain.definition.personality import Personality
from noema_core.events.beliefs import EpistemicKind
from noema_core.events.envelope import Cause
from noema_core.events.memories import MemoryKind, RelationKind


class Memory(ClosedRecord, key="observation_id"):
    """An episode, a summary, a procedure, or an event in the mind's own history."""

    kind: MemoryKind
    epistemic_kind: EpistemicKind
    content: str
    # Who said it. Empty for what the mind made itself.
    actor: str = ""
    # The conversation or document that it is part of.
    thread: str = ""
    channel: str
    trust: Trust
    observation_id: str | None = None
    occurred_at: datetime
    importance: float
    salience: float
    credibility: float
    asks: bool = False
    derived_from: tuple[str, ...] = ()


class MemoryEnding(ClosedRecord):
    """Marks the memory with the same id as no longer active."""

    status: Literal["retracted", "superseded"]


class MemoryUse(ClosedRecord):
    """The latest recall of the memory with the same id, which reset its activation to 1."""

    recalled_at: datetime


class Consolidation(Record):
    """The episodes that the semantic memory with the same id summarises."""

    episode_ids: tuple[str, ...]

    @property
    def tags(self) -> tuple[str, ...]:
        return self.episode_ids


class ReadRequest(Record):
    """An action request, with the same id, whose result may be remembered."""

    # Whether an operator requested it, rather than a plan.
    invoked: bool
    parameters: str = "{}"
    authorisation_id: str | None = None


class ToolReading(Value):
    """The part of a capability's result that will be remembered."""

    capability: str
    target: str
    content: str
    health: str | None
    trust: Trust
    at: datetime
    execution_id: str
    # The events that its text came from.
    sources: tuple[str, ...]
    # The result's event.
    cause: Cause


class LastReading(Record):
    """The latest new result of one capability on one target, kept to detect repeats."""

    gist: str
    at: datetime
    # Cleared once its memory is formed.
    waiting: ToolReading | None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return ("waiting", ("result", self.waiting.cause.id)) if self.waiting else ()


class Relation(ClosedRecord, key="source_id"):
    """A directed link between two memories, entities or beliefs."""

    source_id: str
    relation: RelationKind
    target_id: str
    weight: float = 1.0
    by_operator: bool = False


class PersonalityVersion(ClosedRecord):
    """One version of the mind's personality, and who set it."""

    version: int
    personality: Personality
    by: str


class Biography(Record):
    """The mind's current personality, kept to detect changes."""

    personality: Personality
    personality_version: int
