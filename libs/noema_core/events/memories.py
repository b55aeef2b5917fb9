"""What a mind remembers, and how its records relate."""

from datetime import datetime
from typing import Literal

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.base.values import Trust, Value
from noema_core.events.attention import CognitionCommand
from noema_core.events.beliefs import EpistemicKind
from noema_core.events.envelope import Payload

MemoryKind = Literal["episodic", "semantic", "procedural", "autobiographical"]
RelationKind = Literal[
    "co_occurs_with",
    "temporally_precedes",
    "possibly_caused_by",
    "caused_by",
    "asserted_by",
    "related_to",
    "contradicts",
    "supports",
    "depends_on",
    "belongs_to",
    "discussed_with",
    "observed_during",
    "derived_from",
    "similar_to",
    "follows",
]


class _MemoryEvent(Payload):
    category = "memory"
    writers = ("cognition",)


class MemoryFormed(_MemoryEvent, event="memory_formed", record="memory", id="memory_id"):
    """The mind remembered an observation, a tool's reading or something that it concluded."""

    summary_template = "Formed a memory ({kind})"

    memory_id: str
    kind: MemoryKind
    epistemic_kind: EpistemicKind
    content: SealedText
    actor: SealedText = ""
    thread: SealedText = ""
    channel: str
    trust: Trust
    observation_id: str | None = None
    occurred_at: datetime
    importance: float
    salience: float
    credibility: float
    # Whether it only asks or orders, and so can answer nothing.
    asks: bool = False
    speaker_id: str | None = None
    entity_ids: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()

    def describe(self) -> str:
        return f"Remembered: {self.content[:200]}"


class MemoriesEnded(_MemoryEvent, event="memories_ended"):
    """Memories were retracted or superseded. Evidence that cites them is retracted too."""

    memory_ids: tuple[str, ...]
    status: Literal["retracted", "superseded"]

    def summary(self) -> str:
        return f"{counted(len(self.memory_ids), 'memory was', 'memories were')} {self.status}"


class Recollection(Value):
    """A memory as a search found it."""

    memory_id: str
    excerpt: SealedText
    actor: SealedText
    trust: Trust
    occurred_at: datetime


class MemoriesRecalled(_MemoryEvent, event="memories_recalled", record="recall"):
    """A search of memory for a message finished."""

    observation_id: str
    found: tuple[Recollection, ...]
    # Set only if the reply can do without the search. A search for an answer is retried.
    failed: bool = False

    def copies(self) -> list[str]:
        return [each.memory_id for each in self.found]

    def summary(self) -> str:
        found = counted(len(self.found), "memory")
        return "The search failed" if self.failed else f"Recalled {found}"


class Likeness(Value):
    """A group of similar memories."""

    # The most typical comes first.
    memory_ids: tuple[str, ...]
    examples: tuple[Recollection, ...]
    # The trust of its least trusted memory.
    trust: Trust
    similarity: float = 1.0


class LikenessesFound(_MemoryEvent, event="likenesses_found"):
    """A search for similar memories finished, for consolidation or dreaming."""

    work: Literal["consolidation", "dreaming"]
    likenesses: tuple[Likeness, ...]
    # For consolidation: the last episode looked at, and whether the budget left some out.
    through: int = 0
    more: bool = False

    def copies(self) -> list[str]:
        return [each.memory_id for likeness in self.likenesses for each in likeness.examples]

    def summary(self) -> str:
        return f"Found {counted(len(self.likenesses), 'group')} of like memories"


class RelationRequested(CognitionCommand, event="relation_requested"):
    """An operator asked to record a relation between two records."""

    summary_template = "An operator gave the relation {relation}"

    source_id: str
    relation: RelationKind
    target_id: str


class RelationRecorded(_MemoryEvent, event="relation_recorded", record="relation"):
    """A relation was recorded: an operator's, or one from a dream."""

    source_id: str
    relation: RelationKind
    target_id: str
    weight: float = 1.0
    by_operator: bool = False

    def summary(self) -> str:
        return f"{self.source_id} {self.relation.replace('_', ' ')} {self.target_id}"
