"""Outages: the incidents that one cause explains."""

from datetime import datetime

from noema_core.api.models.alerts import AlertFacts, ModelConclusion, OutageCause
from noema_core.api.models.base import Model, Record, Resource


class OutageMember(Model):
    """An open incident of an outage. `held` is its write that waits for `held_for`."""

    incident_id: str
    subject: str
    alert_names: list[str]
    severity: str
    alert: AlertFacts | None
    history: str = ""
    depends_on_cause: bool
    held: str
    held_for: str


class OutageFacts(Model):
    """An outage, as it stood when people were told of it. `more` counts its other incidents."""

    outage_id: str
    since: datetime
    cause: OutageCause | None
    members: list[OutageMember]
    more: dict[str, int]
    investigating: bool
    changes: list[str]
    unread: list[str]


class Outage(Record):
    """The incidents that one cause explains. One that is merged into another leaves the list."""

    status: str
    # All that it has had, those that have ended too.
    subjects: list[str]
    incident_ids: list[str]
    # The ids that parts of it had before they were merged into it.
    merged_ids: list[str] = []
    cause: OutageCause | None
    model_conclusion: ModelConclusion | None = None
    # Recent changes to its subjects and their dependencies, and what could not be read.
    changes: list[str]
    unread: list[str]
    # When its first alert began.
    since: datetime
    opened_at: datetime
    # Set while some of its incidents are in it only because they share a dependency.
    provisional_until: datetime | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    closed_at: datetime | None
    # Such as "a fork of atlas", if its mind began from another.
    mind_origin: str | None = None


OUTAGES = Resource(
    "outages",
    Outage,
    "volition",
    "outage",
    filters=("status",),
    live_statuses=("open",),
    across_minds=True,
)
