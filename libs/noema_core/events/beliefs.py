"""What a mind holds, and on which evidence."""

from datetime import datetime
from typing import Literal

from noema_core.events.envelope import Payload
from noema_core.events.perception import AlertState, Scope
from noema_core.sealing import SealedText
from noema_core.values import Trust, Value

EpistemicKind = Literal[
    "fact",
    "observation",
    "memory",
    "claim",
    "belief",
    "prediction",
    "assumption",
    "opinion",
    "hypothesis",
    "inference",
]
BeliefStatus = Literal[
    "superseded",
    "rejected",
    "unknown",
    "contested",
    "hypothesis",
    "tentative",
    "likely",
    "accepted",
]
Derivation = Literal[
    "direct",
    "assertion",
    "operator",
    "external",
    "prediction",
    "consolidation",
    "inference",
    "reflection",
    "dream",
    "retrieval",
]


class Evidence(Value):
    source_id: str
    family: str
    direction: Literal["for", "against"]
    weight: float
    credibility: float
    derivation: Derivation
    trust: Trust


class Breakdown(Value):
    prior: float
    families_for: dict[str, float]
    families_against: dict[str, float]
    diversity: float
    score: float
    status: BeliefStatus


class _BeliefEvent(Payload):
    category = "belief"
    writers = ("cognition",)
    record_kind = "belief"


class BeliefFormed(_BeliefEvent):
    # Beliefs with one topic are rival values of one thing.
    topic: str
    proposition: SealedText
    subject: SealedText
    predicate: SealedText
    value: SealedText
    kind: EpistemicKind
    scope: Scope
    valid_from: datetime
    alert: AlertState | None = None
    evidence: Evidence
    breakdown: Breakdown

    def summary(self) -> str:
        return f"Formed a belief ({self.breakdown.status}, {self.breakdown.score:.2f})"

    def describe(self) -> str:
        return f"{self.proposition} ({self.breakdown.status}, {self.breakdown.score:.2f})"


class BeliefUpdated(_BeliefEvent):
    record_field = "belief_id"

    belief_id: str
    alert: AlertState | None = None
    evidence: Evidence
    breakdown: Breakdown

    def summary(self) -> str:
        return f"New evidence makes it {self.breakdown.status}, {self.breakdown.score:.2f}"


class BeliefSuperseded(_BeliefEvent):
    record_field = "belief_id"

    belief_id: str
    by_belief_id: str
    valid_to: datetime

    def summary(self) -> str:
        return "A newer state replaced it"
