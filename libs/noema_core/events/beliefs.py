"""What a mind believes, and on what evidence."""

from datetime import datetime
from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.base.values import EPOCH, Trust, Value
from noema_core.events.assertions import Claim
from noema_core.events.envelope import Payload
from noema_core.events.perception import AlertState

# The strongest kind of knowledge comes first.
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
EvidenceStatus = Literal["standing", "superseded", "retracted"]

# All low-trust evidence is one family, and so is all that the mind infers or tests by itself.
LOW_TRUST_FAMILY = "low"
OWN_FAMILY = "mind"
PREDICTION_FAMILY = "prediction"
# The sources of the map, other than what the mind is told.
FILE_FAMILY, GRAPH_FAMILY, INVESTIGATION_FAMILY = MAP_FAMILIES = (
    "mind file",
    "service graph",
    "investigation",
)


def reading_predicate(capability: str, target: str) -> str:
    """The predicate of a belief in a tool's reading, whose subject is the target's last part."""
    # Normalised text has no capitals, so no message can produce the same claim.
    return f"Read:{capability}:{target.rpartition('/')[0]}"


class Evidence(Value):
    """One piece of evidence for or against a belief."""

    source_id: str
    observation_id: str | None = None
    # Retracting any of these memories retracts this evidence.
    memory_ids: tuple[str, ...] = ()
    # Its source, and who relayed it if that was someone else.
    family: str
    via: str | None = None
    direction: Literal["for", "against"]
    weight: float
    credibility: float
    derivation: Derivation
    trust: Trust
    kind: EpistemicKind = "claim"
    # A doubt counts against a state, but reports no other.
    doubt: bool = False
    at: datetime = EPOCH
    status: EvidenceStatus = "standing"

    @property
    def people(self) -> tuple[str, ...]:
        return (self.family, self.via) if self.via else (self.family,)


class Breakdown(Value):
    """A belief's score and status, with the terms that produced them."""

    prior: float
    families_for: dict[str, float]
    families_against: dict[str, float]
    diversity: float
    score: float
    # The score without the support of low-trust sources or of tools' readings.
    trusted_score: float
    status: BeliefStatus

    def __str__(self) -> str:
        return f"{self.status}, {self.score:.2f}"


class Proposition(Value):
    """A belief's statement, in the words that are shown to people."""

    text: SealedText
    subject: SealedText
    predicate: SealedText
    value: SealedText


class _BeliefEvent(Payload, record="belief"):
    category = "belief"
    writers = ("cognition",)


class _BeliefChange(_BeliefEvent, id="belief_id"):
    belief_id: str


class BeliefFormed(_BeliefEvent, event="belief_formed"):
    """Evidence arrived for a claim on which the mind had no current belief."""

    summary_template = "Formed a belief ({breakdown})"

    proposition: Proposition
    # The normalised form, in which it is compared with other beliefs.
    claim: Claim
    kind: EpistemicKind
    alert: AlertState | None = None
    alternatives: tuple[SealedText, ...] = ()
    evidence: Evidence
    breakdown: Breakdown

    def describe(self) -> str:
        return f"{self.proposition.text} ({self.breakdown})"


class BeliefUpdated(_BeliefChange, event="belief_updated"):
    """A belief's evidence, score or status changed."""

    summary_template = "Now {breakdown}"

    kind: EpistemicKind
    # Set when a new episode of the alert begins.
    alert: AlertState | None = None
    evidence: Evidence | None = None
    # The source ids of the evidence that a newer state has superseded.
    overtaken: tuple[str, ...] = ()
    breakdown: Breakdown


class BeliefReworded(_BeliefChange, event="belief_reworded"):
    """A belief's low-trust wording was replaced, or the mind restated its own hypothesis."""

    proposition: Proposition
    claim: Claim
    restated: bool = False

    def summary(self) -> str:
        if self.restated:
            return "Restated for the latest outage"
        return "A trusted source's words replaced those of a low-trust one"


class AlternativesAdded(_BeliefChange, event="alternatives_added"):
    """The mind found more rival explanations for one of its hypotheses."""

    alternatives: tuple[SealedText, ...]

    def summary(self) -> str:
        return f"Found {len(self.alternatives)} more rival explanations"


class BeliefSuperseded(_BeliefChange, event="belief_superseded"):
    """A newer state replaced the one that a belief describes, or it ended with no successor."""

    # Empty if nothing replaced it.
    by_belief_id: str
    valid_to: datetime

    def summary(self) -> str:
        return "A newer state replaced it" if self.by_belief_id else "It no longer holds"


class EvidenceWithdrawn(_BeliefChange, event="evidence_withdrawn"):
    """One of the mind's own sources, such as its file, no longer supports a belief."""

    # All the evidence of this family, or the one piece with this id.
    family: str = ""
    source_id: str = ""
    reason: str

    def summary(self) -> str:
        return self.reason


class ContradictionDetected(_BeliefEvent, event="contradiction_detected", record="contradiction"):
    """Evidence supports rival values of one thing, or both asserts and denies one belief."""

    summary_template = "The evidence contradicts itself"

    belief_ids: tuple[str, ...]

    def copies(self) -> list[str]:
        return list(self.belief_ids)


class ContradictionResolved(
    _BeliefEvent, event="contradiction_resolved", record="contradiction", id="contradiction_id"
):
    """The evidence behind a contradiction no longer conflicts."""

    summary_template = "Resolved"

    contradiction_id: str


class ReliabilityNoted(_BeliefEvent, event="reliability_noted", record="event"):
    """A correction or a prediction's outcome showed a belief's sources right or wrong."""

    belief_id: str
    families: tuple[str, ...]
    subject: SealedText
    right: bool
    # An outcome that came from a correction is undone by the belief's next correction.
    by_correction: bool = False

    def summary(self) -> str:
        return f"The sources of a belief turned out {'right' if self.right else 'wrong'}"
