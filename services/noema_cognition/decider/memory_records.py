"""Memories are never held by the decider. What changes about one is a record of its own."""

from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Record
from noema_core.events.beliefs import EpistemicKind
from noema_core.values import Trust


class Memory(Record):
    kind: Literal["episodic", "semantic", "procedural", "autobiographical"]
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
    derived_from: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        return False

    @property
    def key(self) -> str | None:
        return self.observation_id


class MemoryEnding(Record):
    """Its id is that of the memory. A memory without one is active."""

    status: Literal["retracted", "superseded"]

    @property
    def live(self) -> bool:
        return False


class MemoryUse(Record):
    """Its id is that of the memory, whose activation is 1 again from then."""

    recalled_at: datetime

    @property
    def live(self) -> bool:
        return False
