"""What a mind wants, and what conflicts with that."""

from typing import Literal

from pydantic import Field

from noema_core.base.sealing import SealedText
from noema_core.domain.alerts.places import Place
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.events.commitments import VolitionEvent

Resolution = Literal["preferred", "preferred_with_constraint", "deferred"]
WantOrigin = Literal[
    "prediction_error",
    "contradiction",
    "goal",
    "stalled_goal",
    "question",
    "request",
    "commitment_due",
    "dream",
    "suggestion",
]


class WantCreated(VolitionEvent, event="want_created", record="want"):
    """An order, question, goal, incident or surprise gave the mind a new want."""

    origin: WantOrigin
    subject: SealedText
    means: tuple[RunbookStep, ...] = ()
    strength: float
    urgency: float
    terms: dict[str, float]
    commitment_id: str | None = None
    commitment_weight: float = 0
    incident_id: str | None = None
    goal_id: str | None = None
    goal_priority: float = 0
    contradiction_id: str | None = None
    # The message that asked for it, and whether an operator sent that.
    observation_id: str | None = None
    operator_asked: bool = False
    # The cause that a suggestion is meant to fix.
    suggested_for: Place | None = Field(default=None, exclude_if=lambda it: it is None)
    # The model that a suggestion is from, if it is not the plain diagnosis's.
    proposed_by: str | None = Field(default=None, exclude_if=lambda it: it is None)

    @property
    def aim(self) -> str:
        how = next((step.capability for step in self.means if step.capability), None)
        return how or {"question": "an answer", "goal": "progress"}.get(self.origin, "a diagnosis")

    def summary(self) -> str:
        if self.proposed_by:
            return f"The model {self.proposed_by} proposed {self.aim}"
        if cause := self.suggested_for:
            return f"The diagnosis suggested {self.aim} for {cause.name}"
        return f"Wanted {self.aim} (strength {self.strength:.2f})"

    def describe(self) -> str:
        if self.suggested_for:
            return self.summary()
        return f"Wanted {self.aim} for {self.subject} (strength {self.strength:.2f})"


class WantDeclined(VolitionEvent, event="want_declined"):
    """An order would have made a want that is too weak to keep."""

    summary_template = "Did not want it enough to weigh it (strength {strength:.2f})"

    observation_id: str
    strength: float


class _WantChange(VolitionEvent, record="want", id="want_id"):
    want_id: str


class WantRepeated(_WantChange, event="want_repeated"):
    """A want's trigger came again, and raised its strength by less than 0.05."""

    summary_template = "Came up again (strength {strength:.2f})"

    strength: float
    observation_id: str | None = None
    operator_asked: bool = False


class WantReinforced(WantRepeated, event="want_reinforced"):
    """A want's trigger came again, and raised its strength by 0.05 or more."""

    summary_template = "Reinforced to {strength:.2f}"


class WantSuppressed(_WantChange, event="want_suppressed"):
    """The mind decided to form no intention for a want, and set it aside."""

    summary_template = "Set aside: {reason}"

    reason: str


class WantClosed(_WantChange, event="want_closed"):
    """A want was satisfied, lost its purpose, or faded away."""

    status: Literal["satisfied", "closed", "expired"]

    def summary(self) -> str:
        return self.status.capitalize()


class WantConflictDetected(VolitionEvent, event="want_conflict_detected", record="conflict"):
    """A want was weighed against one of the mind's values, or against a rival intention."""

    want_id: str
    # The personality value that opposes it, or the rival intention.
    against: str
    approach: float
    avoid: float
    terms: dict[str, float]
    rule: str
    resolution: Resolution

    def summary(self) -> str:
        return (
            f"The want ({self.approach:.2f}) against {self.against} ({self.avoid:.2f}): "
            f"{self.resolution.replace('_', ' ')}"
        )
