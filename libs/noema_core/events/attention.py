"""Which thoughts won a place in the workspace."""

from noema_core.events.envelope import Payload
from noema_core.values import Value


class Thought(Value):
    process: str
    record_id: str
    # Those of the ten features that are not zero.
    features: dict[str, float]
    score: float


class CycleCompleted(Payload):
    category = "cognition"
    writers = ("cognition",)
    record_kind = "attention"

    admitted: tuple[Thought, ...]
    waiting: int
    weights: dict[str, float]

    def summary(self) -> str:
        return f"Attended to {len(self.admitted)} of {len(self.admitted) + self.waiting} thoughts"
