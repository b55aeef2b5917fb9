"""What is known afterwards: an outage's figures and timeline, changes, and Noema's own downtime."""

from datetime import datetime

from noema_core.api.models.authority import Approval, CapabilityRequest, Execution
from noema_core.api.models.base import Model, Record, Resource
from noema_core.api.models.outages import Outage
from noema_core.api.models.proposals import Proposal
from noema_core.api.models.volition import Activity, Incident, Silence


class OutageStats(Record):
    """The figures of the outage with this id.

    `status` is open until its alerts have cleared, and then recovered. It is ended if one never
    did, and continued if one opened another outage, whose figures then count for both.
    """

    status: str
    # When its first alert began, a person was first needed, one answered, and the last cleared.
    since: datetime
    escalated_at: datetime | None
    answered_at: datetime | None
    cleared_at: datetime | None
    seconds_to_acknowledge: float | None
    seconds_to_recover: float | None
    fixed_unattended: bool
    # How often an alert of each name began to fire.
    alerts: dict[str, int]
    continues: list[str]
    continued_in: str | None


OUTAGE_STATS = Resource(
    "outage-stats",
    OutageStats,
    "volition",
    "outage_stats",
    filters=("status",),
    live_statuses=("open",),
)


class ReportedChange(Record):
    """A deploy or another change that was reported. It was made `at`, and heard `created_at`."""

    what: str
    subjects: list[str]
    version: str
    author: str
    environment: str
    at: datetime


REPORTED_CHANGES = Resource("reported-changes", ReportedChange, "volition", "reported_change")


class Downtime(Model):
    """A time in which each of these services had no working replica, for some or all of it."""

    began_at: datetime
    ended_at: datetime
    services: list[str]


class TimelineEntry(Model):
    """`kind` is alert, change, page, person, action or noema. `id` is for `why`."""

    at: datetime
    kind: str
    text: str
    id: str | None = None


class Postmortem(Model):
    """One outage, or an incident that is in none. `more_incidents` counts those left out."""

    mind: str
    outage: Outage | None
    stats: OutageStats | None
    incidents: list[Incident]
    more_incidents: int
    timeline: list[TimelineEntry]


class HandoverReport(Model):
    """What one mind did over a period, and what it still has open."""

    mind: str
    mind_origin: str | None = None
    since: datetime
    incidents: list[Incident]
    outages: list[Outage]
    approvals: list[Approval]
    executions: list[Execution]
    silences: list[Silence]
    paused: bool
    capability_requests: list[CapabilityRequest]
    proposals: list[Proposal]
    activity: list[Activity]
    stats: list[OutageStats]
    changes: list[ReportedChange]
    pauses: list[Activity]
    downtimes: list[Downtime]
