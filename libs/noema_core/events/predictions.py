"""What a mind expects, and how that turned out."""

from datetime import datetime
from typing import Any

from noema_core.events.envelope import Payload
from noema_core.values import Value


class OutputCriteria(Value):
    """Met when a reading capability's output for the target has `field` equal to `equals`."""

    capability: str
    target: str
    field: str
    equals: Any

    def __str__(self) -> str:
        expected = self.field if self.equals is True else f"{self.field} = {self.equals}"
        return f"{self.target} reports {expected}"


class PredictionMade(Payload):
    category = "prediction"
    writers = ("cognition", "volition")
    record_kind = "prediction"

    subject: str
    confidence: float
    criteria: OutputCriteria
    deadline: datetime
    # The plan whose verify step it belongs to.
    plan_id: str | None = None

    def summary(self) -> str:
        return f"Expected that {self.criteria} by {self.deadline:%H:%M:%S} UTC"


class _PredictionChange(Payload):
    category = "prediction"
    writers = ("cognition",)
    record_kind = "prediction"
    record_field = "prediction_id"

    prediction_id: str


class PredictionUnmet(_PredictionChange):
    def summary(self) -> str:
        return "Not so yet"


class PredictionConfirmed(_PredictionChange):
    def summary(self) -> str:
        return "Confirmed"


class PredictionError(_PredictionChange):
    def summary(self) -> str:
        return "Refuted"


class PredictionExpired(_PredictionChange):
    def summary(self) -> str:
        return "Could not be observed in time"
