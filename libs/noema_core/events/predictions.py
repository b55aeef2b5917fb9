"""What a mind expects, and how that turned out."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from noema_core.base.sealing import Sealed, SealedText
from noema_core.base.values import Duration, StrictModel, Value
from noema_core.events.attention import CognitionCommand
from noema_core.events.envelope import Payload

Words = Annotated[
    str, Sealed, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)
]


class OutputCriteria(Value):
    """Met when a reading capability's output for the target has `field` equal to `equals`."""

    capability: str
    target: str
    field: str
    equals: Any

    def __str__(self) -> str:
        expected = self.field if self.equals is True else f"{self.field} = {self.equals}"
        return f"{self.target} reports {expected}"


class BeliefCriteria(StrictModel):
    """Met by a report of this statement, at more than low trust."""

    subject: Words
    predicate: Words
    value: Words

    def __str__(self) -> str:
        return f"{self.subject} {self.predicate} {self.value}"


class MetricCriteria(StrictModel):
    """Met by a sample of a series that has these labels."""

    metric: str = Field(min_length=1, max_length=512)
    labels: dict[str, str] = Field(default={}, max_length=64)
    op: Literal["<", "<=", "==", "!=", ">=", ">"]
    threshold: float

    def __str__(self) -> str:
        return f"{self.metric} {self.op} {self.threshold:g}"


class RecurrenceCriteria(Value):
    """Only in stored logs: that an effect follows its cause again. An open one expires."""

    cause: SealedText
    effect: SealedText
    within: Duration

    def __str__(self) -> str:
        return f"{self.effect} follows the next {self.cause}"


Criteria = OutputCriteria | BeliefCriteria | MetricCriteria | RecurrenceCriteria


class PredictionRequested(CognitionCommand, event="prediction_requested"):
    """An operator gave the mind a prediction to test."""

    summary_template = "An operator gave a prediction to test"

    subject: SealedText
    confidence: float
    within: Duration
    criteria: BeliefCriteria | MetricCriteria
    belief_id: str | None = None


class PredictionRevocationRequested(CognitionCommand, event="prediction_revocation_requested"):
    """An operator asked to revoke an open prediction."""

    summary_template = "An operator asked to revoke a prediction"

    prediction_id: str


class PredictionMade(Payload, event="prediction_made", record="prediction"):
    """A prediction was opened: by an operator, or for a plan's check."""

    category = "prediction"
    writers = ("cognition", "volition")
    summary_template = "Made a prediction, due {deadline:%Y-%m-%d %H:%M:%S} UTC"

    subject: SealedText
    confidence: float
    criteria: Criteria
    deadline: datetime
    # The belief that its outcome is evidence for or against, and others that predict the same.
    belief_id: str | None = None
    other_belief_ids: tuple[str, ...] = ()
    # The plan whose verify step it belongs to.
    plan_id: str | None = None

    def describe(self) -> str:
        return f"Expected that {self.criteria} by {self.deadline:%Y-%m-%d %H:%M:%S} UTC"


class _PredictionChange(Payload, record="prediction", id="prediction_id"):
    category = "prediction"
    writers = ("cognition",)

    prediction_id: str


class PredictionConfirmed(_PredictionChange, event="prediction_confirmed"):
    """An observation met a prediction's criteria in time."""

    summary_template = "Confirmed"


class PredictionError(_PredictionChange, event="prediction_error"):
    """A prediction's deadline passed, and the contrary had been observed."""

    summary_template = "Refuted"


class PredictionExpired(_PredictionChange, event="prediction_expired"):
    """A prediction's deadline passed with no observation for or against it."""

    summary_template = "Could not be observed in time"


class PredictionRevoked(_PredictionChange, event="prediction_revoked"):
    """A prediction was revoked at an operator's request, and counts for nothing."""

    summary_template = "Revoked"
