from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.clock_steps import NO_LAG
from noema_core.base.names import derive_id
from noema_core.base.values import Value
from noema_core.decider.queues import Queued
from noema_core.decider.records import Record
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.domain.alerts.places import Place
from noema_core.domain.dependencies import Edge
from noema_core.domain.diagnosis import ModelConclusion, OutageCause, Resource, SubjectChange
from noema_core.events.envelope import Cause


class KnownEdge(Record):
    """A trusted edge of the map. Its id is the belief's."""

    edge: Edge

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return ("from", self.edge.subject), ("to", self.edge.target)


class Verdict(Value):
    """A cause that an operator or a conclusive ranking named."""

    cause: OutageCause
    place: Place
    # The investigation, or the operator's correction.
    source_id: str
    # Whether its alert has cleared since, or it has been read healthy.
    cleared: bool = False
    read_unhealthy: bool = False
    change: SubjectChange | None = None
    resource: Resource | None = None


class Findings(Value):
    """What an outage's last investigation found, besides a cause."""

    investigation_id: str
    changes: tuple[SubjectChange, ...] = ()
    unread: tuple[str, ...] = ()
    # By subject, the nodes that run it. They reach the map a moment later.
    nodes: dict[str, tuple[str, ...]] = {}
    # How far the wall clock, which dates the changes, was behind log time.
    lag: timedelta = NO_LAG


class Outage(Queued, live=("open",)):
    """The incidents that one cause explains."""

    status: Literal["open", "ended"] = "open"
    # All that it has had, and those that are still open.
    subjects: tuple[str, ...] = ()
    incident_ids: tuple[str, ...] = ()
    open_ids: tuple[str, ...] = ()
    # The outages that were merged into it, if any event names them.
    merged_ids: tuple[str, ...] = ()
    # How many of the open incidents began with each alert name.
    alert_counts: dict[str, int] = {}
    # As they were last assessed.
    cause: OutageCause | None = None
    changes: tuple[str, ...] = ()
    unread: tuple[str, ...] = ()
    facts: OutageFacts | None = None
    facts_erased: bool = False
    assessed_in: str | None = None
    without_logs: OutageCause | None = None
    model_conclusion: ModelConclusion | None = None
    # The deepest subject that is known to be failing, and why others are put down to it.
    root: Place | None
    traced: str = ""
    traced_from: tuple[str, ...] = ()
    verdict: Verdict | None = None
    findings: Findings | None = None
    # A former cause, which its incidents outlasted.
    outlasted: str = ""
    # Set while some of its incidents are in it only provisionally.
    provisional_until: datetime | None = None
    # Whether any event names it. That of a lone incident may begin and end without one.
    recorded: bool = False
    since: datetime
    opened_at: datetime
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    closed_at: datetime | None = None
    last_event: Cause

    def is_about(self, place: Place | None) -> bool:
        return place is not None and self.root is not None and self.root.matches(place)

    @property
    def at_fault(self) -> Place | None:
        return self.verdict.place if self.verdict else self.root

    @property
    def blamed(self) -> Place | None:
        """The named cause, while it may hold back its dependants' writes."""
        verdict = self.verdict
        return verdict.place if verdict and verdict.cause.trusted and not verdict.cleared else None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        # A lone incident's end is its outage's all-clear, so no other may carry that outage on.
        if not self.open_ids and len(self.incident_ids) <= 1:
            return ("emptied",)
        return (
            *(self.root.tags("root") if self.root else ()),
            *(self.blamed.tags("blamed") if self.blamed else ()),
            "diagnosed" if self.blamed else None,
            ("cleared", self.verdict.place.key) if self.verdict and self.verdict.cleared else None,
            None if self.open_ids else "emptied",
            "provisional" if self.provisional_until else None,
        )

    @property
    def queued(self) -> tuple[str, datetime] | None:
        return ("rooted", self.opened_at) if self.root else None


class Recovery(Queued, queue=("ends", "until")):
    """A dependency that has just cleared. It explains its dependants' alerts until `until`."""

    place: Place
    # When its trouble began, and how severe that was.
    since: datetime
    rank: int
    cleared_at: datetime
    until: datetime
    source_id: str
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return self.place.tags("recovering")


class Hold(Queued, queue=("ends", "until")):
    """A write that is held back. Its id is the incident's."""

    plan_id: str
    action: str
    held_for: str
    until: datetime | None
    reason: str


class HealthReading(Queued, queue=("kept", "at")):
    """What an investigation last read of a subject's health."""

    place: Place
    healthy: bool
    # When the investigation was asked for: the reading is no older.
    at: datetime
    investigation_id: str

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return self.place.tags("health")


class Inquiry(Queued, queue=("due", "due_at")):
    """When an outage is next investigated. Its id is the outage's."""

    rounds: int = 0
    asked_at: datetime | None = None
    due_at: datetime | None
    # Whether the outage has changed since the last investigation was asked for.
    outdated: bool = False


class Investigation(Queued, queue=("asked", "asked_at")):
    """An investigation that awaits its answer."""

    outage_id: str
    suspects: tuple[Place, ...]
    asked_at: datetime
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (self.outage_id,)


class RecentInvestigations(Record):
    """When the mind's latest investigations were asked for."""

    asked_at: tuple[datetime, ...]


def own_outage_id(incident_id: str) -> str:
    return derive_id("outage", incident_id)


class OutageStats(Record, live=("open",)):
    """The figures of the outage with this id. It is small, since metrics read a month of them."""

    # It is open until its alerts have cleared, which may be after its last incident has ended.
    status: Literal["open", "recovered", "ended", "continued"] = "open"
    opened_at: datetime
    # When its first alert began, a person was first needed, one answered, and the last cleared.
    since: datetime
    escalated_at: datetime | None = None
    answered_at: datetime | None = None
    cleared_at: datetime | None = None
    # Whether one of its alerts went stale, or ended with no recovery.
    no_recovery: bool = False
    # Whether the mind made a write for it.
    wrote: bool = False
    # How often an alert of each name began to fire.
    alerts: dict[str, int] = {}
    # An alert that outlasts its outage opens another, which counts for both.
    continues: tuple[str, ...] = ()
    continued_in: str | None = None
    seconds_to_acknowledge: float | None = None
    seconds_to_recover: float | None = None
    fixed_unattended: bool = False

    @property
    def key(self) -> str:
        """The day, so that an index finds the recent ones."""
        return self.opened_at.date().isoformat()


class LingeringAlert(Record):
    """An alert that still fires after its incident has ended. Its id is the alarm's."""

    outage_id: str
    series: str

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return self.outage_id, ("series", self.series)
