"""What a mind owes, wants and sets out to do."""

from datetime import datetime

from noema_core.client.models.base import Model, Record
from noema_core.values import Json


class Commitment(Record):
    name: str
    kind: str
    polarity: str
    status: str
    weight: float
    terms: Json
    next_due_at: datetime | None


class Attempt(Model):
    request_id: str
    action: str
    outcome: str
    decided_by: str | None
    helped: bool | None


class Incident(Record):
    status: str
    origin: str
    subject: str
    labels: dict[str, str]
    responsibility: str
    seen: str
    reason: str | None
    want_id: str | None
    attempts: list[Attempt]
    findings: list[str]
    opened_at: datetime
    escalated_at: datetime | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    closed_at: datetime | None


class Silence(Record):
    status: str
    subject: str
    until: datetime
    by: str
    reason: str
    count: int
    silenced: list[str]


class Want(Record):
    status: str
    origin: str
    subject: str
    strength: float
    urgency: float
    terms: dict[str, float]
    commitment_id: str | None
    incident_id: str | None
    intention_id: str | None


class WantConflict(Record):
    status: str
    want_id: str
    against: str
    approach: float
    avoid: float
    rule: str
    resolution: str


class Decision(Record):
    status: str
    kind: str
    outcome: str
    reason: str
    want_id: str | None
    intention_id: str | None
    score: float | None


class Intention(Record):
    status: str
    outcome: str
    blocked_kind: str | None
    reason: str | None
    priority: float
    confidence: float
    want_id: str | None
    plan_id: str | None
    attempts: list[Attempt]
    findings: list[str]


class Step(Model):
    kind: str
    after: list[int]
    capability: str
    target: str
    parameters: Json


class Plan(Record):
    status: str
    intention_id: str
    revision: int
    strategy: str
    steps: list[Step]
    needs_approval: bool
