from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Record
from noema_core.deciding.state import State
from noema_core.definition import commitments as written
from noema_core.events.envelope import Cause
from noema_core.events.intentions import BlockedKind
from noema_core.events.perception import AlertState
from noema_core.events.plans import Step, Strategy
from noema_core.events.wants import Means, Resolution
from noema_core.names import derive_id
from noema_core.values import Value


class Commitment(Record):
    name: str
    kind: written.CommitmentKind
    polarity: Literal["do", "refrain"]
    status: Literal["active", "revoked", "superseded"] = "active"
    weight: float
    terms: written.Commitment | written.Responsibility
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status == "active"

    @property
    def key(self) -> str:
        return self.name


class Alarm(Record):
    """A firing alert. Its id is its belief's, and responsibilities are given by name."""

    alert: AlertState
    cause: Cause
    owed: tuple[str, ...] = ()
    served: tuple[str, ...] = ()
    held_back: tuple[str, ...] = ()

    @property
    def key(self) -> str | None:
        return "owed" if self.owed else None


def incident_key(responsibility: str, subject: str, labels: dict[str, str]) -> str:
    return derive_id(responsibility, subject, labels.get("cluster"), labels.get("namespace"))


class Incident(Record):
    status: Literal["open", "escalated", "fulfilled", "resolved", "dropped"] = "open"
    commitment_id: str
    responsibility: str
    subject: str
    labels: dict[str, str]
    belief_ids: tuple[str, ...]
    want_id: str | None = None
    reason: str | None = None
    escalated_at: datetime | None = None
    closed_at: datetime | None = None
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status in ("open", "escalated")

    @property
    def key(self) -> str:
        return incident_key(self.responsibility, self.subject, self.labels)


class Pace(Record):
    """When incidents with one key last opened, as far back as a cooldown or cap looks."""

    opened_at: tuple[datetime, ...]


class Want(Record):
    status: Literal["active", "satisfied", "closed", "expired"] = "active"
    origin: str
    subject: str
    means: tuple[Means, ...]
    strength: float
    urgency: float
    terms: dict[str, float]
    commitment_id: str | None
    commitment_weight: float
    incident_id: str | None
    reinforced_at: datetime
    times_suppressed: int = 0
    intention_id: str | None = None
    stage: Literal["unattended", "attended", "awaits_place", "decided"] = "unattended"
    # The cycle that admitted the thought of deciding on it.
    attention_id: str | None = None
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status == "active"

    @property
    def key(self) -> str | None:
        return self.stage if self.live else None


class Conflict(Record):
    status: Literal["resolved"] = "resolved"
    want_id: str
    against: str
    approach: float
    avoid: float
    terms: dict[str, float]
    rule: str
    resolution: Resolution

    @property
    def live(self) -> bool:
        return False


class Decision(Record):
    status: Literal["recorded"] = "recorded"
    kind: Literal["formation", "conflict", "reconsideration"]
    outcome: str
    reason: str
    want_id: str | None = None
    intention_id: str | None = None
    score: float | None = None
    terms: dict[str, float] = {}
    inputs: tuple[str, ...]

    @property
    def live(self) -> bool:
        return False


class Intention(Record):
    outcome: str
    status: Literal["proposed", "active", "blocked", "suspended", "fulfilled", "abandoned"]
    blocked_kind: BlockedKind | None = None
    reason: str | None = None
    awaits_place: bool = False
    priority: float
    confidence: float
    want_id: str | None
    parent_id: str | None
    commitment_id: str | None
    belief_ids: tuple[str, ...]
    needs_approval: bool
    plan_id: str | None = None
    approvals_expired: int = 0
    replanned_because: str | None = None
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status not in ("fulfilled", "abandoned")

    @property
    def key(self) -> str | None:
        if not self.live:
            return None
        return self.parent_id or ("awaits_place" if self.awaits_place else self.status)


News = Literal[
    "requested", "asking", "authorised", "executed", "unknown", "failed", "denied", "expired"
]


class Run(Value):
    """How the current step is going."""

    request_id: str | None = None
    news: News | None = None
    # The record that the news is about, and what it says.
    news_id: str | None = None
    news_text: str = ""
    prediction_id: str | None = None
    verify_by: datetime | None = None
    verdict: Literal["confirmed", "refuted", "expired"] | None = None
    checks: int = 0
    next_check_at: datetime | None = None

    @property
    def awaits_answer(self) -> bool:
        return self.news in ("requested", "asking", "authorised")


class Plan(Record):
    status: Literal["active", "completed", "superseded", "abandoned"] = "active"
    intention_id: str
    revision: int
    strategy: Strategy
    steps: tuple[Step, ...]
    alternatives: tuple[Strategy, ...]
    # One for each step that has ended.
    results: tuple[str, ...] = ()
    # The execution or prediction that the last step ended on.
    last_record_id: str | None = None
    run: Run = Run()
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status == "active"

    @property
    def key(self) -> str | None:
        return self.run.request_id if self.live else None

    @property
    def step_index(self) -> int:
        return len(self.results)

    @property
    def step(self) -> Step | None:
        return self.steps[self.step_index] if self.step_index < len(self.steps) else None

    @property
    def verifying(self) -> bool:
        return self.step is not None and self.step.kind == "verify"


class Volition(State):
    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.commitments = self.table("commitment", Commitment)
        self.alarms = self.table("alarm", Alarm)
        self.incidents = self.table("incident", Incident)
        self.paces = self.table("pace", Pace)
        self.wants = self.table("want", Want)
        self.conflicts = self.table("conflict", Conflict)
        self.decisions = self.table("decision", Decision)
        self.intentions = self.table("intention", Intention)
        self.plans = self.table("plan", Plan)

    @property
    def has_free_place(self) -> bool:
        return self.intentions.count("active") < self.configuration.intention_places

    def responsibility(self, name: str) -> written.Responsibility | None:
        commitment = self.commitments.first(name)
        terms = commitment.terms if commitment else None
        return terms if isinstance(terms, written.Responsibility) else None

    def incident_of(self, want_id: str | None) -> Incident | None:
        want = self.wants.get(want_id)
        return self.incidents.get(want.incident_id) if want else None
