from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Record
from noema_core.deciding.state import State
from noema_core.events.beliefs import BeliefStatus, Breakdown, EpistemicKind, Evidence
from noema_core.events.envelope import Cause
from noema_core.events.perception import Scope
from noema_core.events.predictions import OutputCriteria


class Belief(Record):
    topic: str
    proposition: str
    subject: str
    predicate: str
    value: str
    labels: dict[str, str]
    kind: EpistemicKind
    scope: Scope
    status: BeliefStatus
    score: float
    valid_from: datetime
    valid_to: datetime | None = None
    superseded_by: str | None = None
    version: int = 1
    evidence: tuple[Evidence, ...]
    breakdown: Breakdown

    @property
    def live(self) -> bool:
        return self.status != "superseded"

    @property
    def key(self) -> str:
        return self.topic


class Candidate(Record):
    """A thought that waits for a place in the workspace. Its id is that of its record."""

    process: str
    features: dict[str, float]
    cause: Cause


class Attended(Record):
    """A thought in the workspace."""

    status: Literal["admitted"] = "admitted"
    process: str
    features: dict[str, float]
    score: float


class Prediction(Record):
    subject: str
    confidence: float
    criteria: OutputCriteria
    deadline: datetime
    status: Literal["open", "confirmed", "refuted", "expired"] = "open"
    # The execution that last found the criteria unmet.
    unmet_in: str | None = None
    checks: tuple[str, ...] = ()
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status == "open"


class Cognition(State):
    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.beliefs = self.table("belief", Belief)
        self.candidates = self.table("candidate", Candidate)
        self.workspace = self.table("workspace", Attended)
        self.predictions = self.table("prediction", Prediction)
