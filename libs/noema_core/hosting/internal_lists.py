"""Lists that services serve to the gateway, and that have no route of their own."""

from datetime import datetime

from noema_core.api.models import INCIDENTS, Model, Origin, Record, Resource
from noema_core.base.names import ServiceName
from noema_core.base.values import Json


class MindProfile(Model):
    """A mind's definition and state. Every service keeps one for each mind."""

    mind: str
    definition: Json
    version: int
    paused: bool
    paused_with_all: bool = False
    origin: Origin | None
    created_at: datetime

    @property
    def status(self) -> str:
        return str(self.definition["status"])

    @property
    def is_paused(self) -> bool:
        return self.paused or self.paused_with_all

    @property
    def is_sandbox(self) -> bool:
        return self.origin is not None and not self.origin.adopted


PROFILES = Resource("minds", MindProfile, "snapshot", "profile", live_by_default=True, public=False)


class AlertSeries(Record):
    """An alert's last known state, which the gateway compares with Alertmanager's own list."""

    status: str
    labels: dict[str, str]
    starts_at: datetime | None
    heard_at: datetime
    silenced: bool
    sender_id: str
    sender_url: str
    receiver: str


SERIES = Resource("series", AlertSeries, "perception", "series", key_filter="status", public=False)


class RedactionRound(Record):
    """The services that have yet to drop a redaction's text from one mind."""

    waiting_for: list[str]


ROUNDS = Resource("rounds", RedactionRound, "snapshot", "round", live_by_default=True, public=False)


class SlackThread(Record):
    """What a Slack message is about, which a question in its thread refers to."""

    outage_id: str | None
    incident_id: str | None
    approvals: list[Json]


SLACK_THREADS = Resource(
    "slack-threads",
    SlackThread,
    "executor",
    "slack_message",
    filters=("thread", "channel"),
    key_filter="thread",
    public=False,
)


class Outline(Record):
    """The few fields of an open record that the inbox groups and orders by. Each kind has some."""

    mind_origin: str | None = None
    status: str = ""
    severity: str = ""
    priority: float = 0.5
    outage_id: str | None = None
    acknowledged_at: datetime | None = None
    capability: str = ""
    rule: str = ""
    risk: str = ""
    facts: Json | None = None


def _outlines(service: ServiceName, kind: str, searched: tuple[str, ...]) -> Resource[Outline]:
    return Resource(
        f"{kind}-outlines",
        Outline,
        service,
        kind,
        live_by_default=True,
        across_minds=True,
        public=False,
        searched=searched,
        outlined=True,
    )


_ACTION = ("capability", "target", "reason")
INCIDENT_OUTLINES = _outlines("volition", "incident", INCIDENTS.searched)
APPROVAL_OUTLINES = _outlines("policy", "approval", (*_ACTION, "parameters"))
GRANT_REQUEST_OUTLINES = _outlines("policy", "capability_request", _ACTION)
PROPOSAL_OUTLINES = _outlines("volition", "proposal", (*_ACTION, "summary", "alert", "subject"))
PROFILE_OUTLINES = Resource(
    "profile-outlines",
    MindProfile,
    "volition",
    "profile",
    live_by_default=True,
    public=False,
    outlined=True,
)


class Alarm(Record):
    """A trigger that holds. That of an alert has `facts`."""

    subject: str
    facts: Json | None
    silenced_by: str | None
    condition: Json


ALARMS = Resource(
    "alarms", Alarm, "volition", "alarm", live_by_default=True, across_minds=True, public=False
)


class IncidentEnd(Record):
    """Made as the incident with its id ended."""

    row_seq: int


ENDINGS = Resource("endings", IncidentEnd, "volition", "ending", across_minds=True, public=False)
