from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.values import Value
from noema_core.decider.records import Record
from noema_core.events import goals, perception, predictions
from noema_core.events.envelope import Cause


class Prediction(Record, live=("open",)):
    """An expectation to be tested by its deadline."""

    subject: str
    confidence: float
    criteria: predictions.Criteria
    deadline: datetime
    belief_id: str | None = None
    other_belief_ids: tuple[str, ...] = ()
    status: Literal["open", "confirmed", "refuted", "expired", "revoked"] = "open"
    # The records in which its criteria were seen met, and last seen unmet.
    met_in: str | None = None
    unmet_in: str | None = None
    # The ids of the action requests that check it.
    checks: tuple[str, ...] = ()
    # The sources that supported its belief when it was made, and that belief's subject.
    sources: tuple[str, ...] = ()
    about: str = ""
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (type(self.criteria), ("belief", self.belief_id))


class Band(Value):
    """The decided predictions in one tenth of the range of confidence."""

    count: int = 0
    confirmed: int = 0
    confidence_sum: float = 0
    squared_error_sum: float = 0


class Calibration(Record):
    """How the mind's predictions turned out, by their confidence."""

    bands: tuple[Band, ...] = (Band(),) * 10


class MetricSeries(perception.Sample, Record):
    """The latest sample of one series."""


class Goal(Record, live=("active", "blocked", "stalled")):
    """Something to achieve, set by an operator or to investigate a contradiction."""

    title: str
    subject: str
    priority: float
    parent_id: str | None
    criteria: predictions.BeliefCriteria | None
    investigates: str | None
    status: goals.GoalStatus = "active"
    progress: float = 0
    # Other goals' ids, or an operator's words.
    blocked_by: tuple[str, ...] = ()
    # The progress of each goal nested in it.
    parts: dict[str, float] = {}
    # Whether AutoMode has put it to a model.
    thought_over: bool = False
    # Whether its text has been redacted.
    erased: bool = False
    moved_at: datetime
    cause: Cause
