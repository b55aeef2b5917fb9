"""What pulls at a mind, and what pulls against that."""

from typing import Literal

from noema_core.events.commitments import VolitionEvent
from noema_core.sealing import SealedJson
from noema_core.values import Duration, Value

Resolution = Literal["preferred", "preferred_with_constraint", "deferred"]


class Means(Value):
    capability: str
    parameters: SealedJson
    verify_within: Duration | None = None


class WantCreated(VolitionEvent):
    record_kind = "want"

    origin: str
    subject: str
    means: tuple[Means, ...]
    strength: float
    urgency: float
    terms: dict[str, float]
    commitment_id: str | None = None
    commitment_weight: float = 0
    incident_id: str | None = None

    def summary(self) -> str:
        how = self.means[0].capability if self.means else "a diagnosis"
        return f"Wanted {how} for {self.subject} (strength {self.strength:.2f})"


class _WantChange(VolitionEvent):
    record_kind = "want"
    record_field = "want_id"

    want_id: str


class WantSuppressed(_WantChange):
    reason: str

    def summary(self) -> str:
        return f"Set aside: {self.reason}"


class WantClosed(_WantChange):
    status: Literal["satisfied", "closed", "expired"]

    def summary(self) -> str:
        return self.status.capitalize()


class WantConflictDetected(VolitionEvent):
    record_kind = "conflict"

    want_id: str
    # The value that raised an avoid want, or the intention that was displaced.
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
