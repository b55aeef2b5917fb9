"""Memories are never held by the decider. What changes about one is a record of its own."""

from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Archived, Record
from noema_core.definition.personality import Personality
from noema_core.events.beliefs import EpistemicKind
from noema_core.events.memories import MemoryKind, RelationKind
from noema_core.values import Trust


class Memory(Archived):
    kind: MemoryKind
    epistemic_kind: EpistemicKind
    content: str
    # Who said it. Empty for what the mind made itself.
    actor: str = ""
    # Memories with the same one follow on from each other: a conversation, or a document.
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

    @property
    def key(self) -> str | None:
        return self.observation_id


class MemoryEnding(Archived):
    """Its id is that of the memory. A memory without one is active."""

    status: Literal["retracted", "superseded"]


class MemoryUse(Archived):
    """Its id is that of the memory, whose activation is 1 again from then."""

    recalled_at: datetime


class Digest(Record):
    """Which episodes a semantic memory sums up. Its id is that memory's."""

    episode_ids: tuple[str, ...]

    @property
    def tags(self) -> tuple[str, ...]:
        return self.episode_ids


class Relation(Archived):
    source_id: str
    relation: RelationKind
    target_id: str
    weight: float = 1.0
    by_operator: bool = False

    @property
    def key(self) -> str:
        return self.source_id


class PersonalityVersion(Archived):
    version: int
    personality: Personality
    by: str


class Biography(Record):
    """What the mind was last defined as, so that a change can be told."""

    personality: Personality
    personality_version: int
