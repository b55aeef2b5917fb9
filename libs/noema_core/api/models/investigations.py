"""Investigations, and the causes that they ranked."""

from datetime import datetime

from noema_core.api.models.base import Model, Record, Resource

EVIDENCE_GONE = "the evidence is gone: it is kept for a week, or until a redaction or a restore"


class BlamedChange(Model):
    """The release or other change that came just before a subject's trouble."""

    subject: str
    at: datetime
    what: str = ""
    version: str = ""
    previous_version: str = ""
    author: str = ""


class LikelyCause(Model):
    """A subject that may be the cause. `evidence` is sentences, the most telling first."""

    subject: str
    score: float
    kind: str
    evidence: list[str]
    change: BlamedChange | None = None


class Diagnosis(Model):
    """The likely causes, best first. `trusted_cause` is conclusive without any log text."""

    conclusive: bool
    summary: str
    causes: list[LikelyCause]
    trusted_cause: str | None = None
    unread: list[str]


class Investigation(Record):
    """One search for an outage's cause. It is requested, reading, completed or replaced."""

    status: str
    outage_id: str
    incident_ids: list[str]
    subjects: list[str]
    ranking: Diagnosis | None = None
    health: dict[str, str] = {}
    evidence_digest: str = ""
    ended_at: datetime | None = None


INVESTIGATIONS = Resource(
    "investigations",
    Investigation,
    "executor",
    "investigation",
    filters=("status", "outage_id"),
    key_filter="outage_id",
    live_statuses=("requested", "reading"),
)


class ChartedSeries(Model):
    """A series, with what it did. Each point is a Unix time and a value."""

    subject: str
    metric: str
    caller: str | None
    finding: str
    points: list[list[float]]


class Charts(Model):
    """The series that best show an investigation's cause and subjects, and the changes it read."""

    alert_at: datetime
    series: list[ChartedSeries]
    changes: list[BlamedChange]
