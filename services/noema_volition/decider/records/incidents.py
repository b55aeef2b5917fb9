from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.values import Value, WallTime
from noema_core.decider.queues import Queued
from noema_core.decider.records import ClosedRecord
from noema_core.domain.alerts.facts import FLAPS, AlertFacts
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import rank_of
from noema_core.domain.alerts.subjects import Subject
from noema_core.domain.diagnosis import ModelConclusion
from noema_core.events.envelope import Cause
from noema_core.events.incidents import Origin, ResponseKind
from noema_core.events.outages import GroupingBasis
from noema_volition.decider.records.alarms import incident_key
from noema_volition.decider.records.intentions import Attempt

# An alert that is clear for this long is taken to be over.
STAYS_CLEAR_FOR = timedelta(minutes=10)
# A write or a change may take this long to show in an alert.
TAKES_EFFECT_WITHIN = timedelta(minutes=10)
MAX_LISTED_ALARMS = 50


class Clearing(Value):
    """How the last of an incident's triggers ended."""

    # When the sender says that it ended, and when that report arrived.
    at: datetime
    heard_at: datetime
    no_recovery: str = ""
    # Another change that may explain it.
    after: str = ""
    after_id: str | None = None


class Membership(Value):
    """How an incident came to be in its outage."""

    # None while it is in the outage that it opened.
    basis: GroupingBasis | None = None
    # The dependency that a provisional member shares.
    shared: str = ""
    # How often it has been regrouped automatically.
    moves: int = 0
    # Whether its acknowledgement is the outage's, and so stays behind if it leaves.
    acknowledged: bool = False

    @property
    def pinned(self) -> bool:
        return self.basis in ("split", "merge")


class Incident(Queued, live=("open", "escalated")):
    """One occasion on which the mind had to act or tell people, from opening to close."""

    status: Literal["open", "escalated", "fulfilled", "resolved", "dropped", "silenced"] = "open"
    origin: Origin
    commitment_id: str | None = None
    # Set if its commitment was kept by someone else, or broken.
    commitment_status: Literal["fulfilled", "broken"] | None = None
    responsibility: str
    subject: str
    # The subject in the form that may go in unsealed fields.
    plain_subject: str
    subject_kind: str = "service"
    pod: str = ""
    # The severity of its most severe alert.
    severity: str = ""
    priority: float = 0.5
    alerts: tuple[AlertFacts, ...] = ()
    more_alerts: int = 0
    changes: tuple[str, ...] = ()
    # The events that its alerts and changes are from.
    read_ids: tuple[str, ...] = ()
    change_ids: tuple[str, ...] = ()
    # How many times the problem has begun within an hour.
    occurrence: int = 1
    cleared: Clearing | None = None
    # Why one of its alerts ended with no recovery, if any did.
    no_recovery: str = ""
    # The name and `problem_key` of each alert that it has had.
    alert_names: tuple[str, ...] = ()
    troubles: tuple[str, ...] = ()
    # The highest severity rank that people were recently told of, and when.
    peak: tuple[int, datetime] | None = None
    # A digest of its responsibility's subject and runbook when it opened.
    terms_digest: str = ""
    labels: dict[str, str]
    route: str | None
    seen: str
    belief_ids: tuple[str, ...]
    # Whether it has had more alarms than it lists. Each alarm still names its incidents.
    has_unlisted: bool = False
    # Only an incident with a trigger is in an outage.
    outage_id: str | None = None
    # Its subject on the map. None if it is never grouped automatically.
    place: Place | None = None
    membership: Membership = Membership()
    # Why its write is held back, while it is.
    held: str | None = None
    was_held: bool = False
    # Whether an operator has told it to go ahead.
    ordered: bool = False
    want_id: str | None = None
    attempts: tuple[Attempt, ...] = ()
    findings: tuple[str, ...] = ()
    # The intention that the findings are from.
    found_by: str | None = None
    model_conclusion: ModelConclusion | None = None
    concluded_in: str | None = None
    reason: str | None = None
    # Whether `reason` only says what it is waiting for at present.
    stalled: bool = False
    # Whether any kind of notice has been made about it.
    told: bool = False
    # Whether it replaced an incident that people were told of.
    took_over: bool = False
    # Whether it was escalated in a sandbox, which sends nothing.
    unsent: bool = False
    notices: int = 0
    # How many times it has been escalated since it last had something new to report.
    repeats: int = 0
    # Series it has had; alarms not yet reported; the severity before a rise not yet reported.
    known_series: tuple[str, ...] = ()
    untold_ids: tuple[str, ...] = ()
    rose_from: str = ""
    # When it counts as stalled or, once it is escalated, when people are told again.
    notice_at: datetime | None = None
    opened_at: datetime
    escalated_at: datetime | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    closed_at: datetime | None = None
    cause: Cause

    @property
    def key(self) -> str:
        return incident_key(self.responsibility, self.subject, self.labels, self.subject_kind)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (
            ("commitment", self.commitment_id),
            ("subject", self.subject.lower()),
            ("at", self.place.address) if self.place else None,
            None if self.belief_ids else "untriggered",
            "monitoring" if self.origin == "monitoring" else None,
            *(("alarm", id) for id in self.belief_ids),
        )

    @property
    def precedence(self) -> tuple[int, float]:
        return -rank_of(self.severity), -self.priority

    @property
    def queued(self) -> tuple[str, datetime] | None:
        if self.settles_at:
            return "settling", self.settles_at
        return ("notice", self.notice_at) if self.notice_at else None

    @property
    def settles_at(self) -> datetime | None:
        """When a flapping incident closes. It stays open between flaps, to notify only once."""
        return self.cleared.heard_at + STAYS_CLEAR_FOR if self.flaps and self.cleared else None

    @property
    def flaps(self) -> bool:
        """Never true of one that runs a runbook: both must end when the alert does."""
        return self.origin in ("held_back", "unmatched") and self.occurrence >= FLAPS

    @property
    def first_alert_name(self) -> str:
        return self.alert_names[0] if self.alert_names else ""

    @property
    def about(self) -> Subject:
        return Subject(name=self.subject, kind=self.subject_kind, pod=self.pod)

    @property
    def inherited(self) -> bool:
        """Only an incident copied by a fork or an import is acknowledged without a name."""
        return self.acknowledged_at is not None and self.acknowledged_by is None

    def requested(self, request_id: str) -> bool:
        return any(each.request_id == request_id for each in self.attempts)

    def rules_out(self, action: str) -> bool:
        over = ("denied", "failed", "outcome unknown")
        return any(
            each.action == action and (each.outcome in over or each.helped is False)
            for each in self.attempts
        )


class IncidentEnd(ClosedRecord):
    """Made as the incident with its id ends, so that incidents can be listed in that order."""


class Activity(ClosedRecord, key="about_id"):
    """Something that a person did about an incident, an outage or the whole mind."""

    about_id: str
    kind: ResponseKind | Literal["note", "paused", "resumed"]
    by: str
    to: str = ""
    note: str
    summary: str


class FollowUp(Queued):
    """An incident that has ended, until it is known whether its fix helped."""

    incident: Incident
    # The position of the incident's row.
    seq: int
    due_at: datetime
    returned_at: datetime | None = None
    # A follow-up that helped is kept a while, since a return may be reported late.
    helped: bool = False
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (*self.incident.troubles, *(("alarm", id) for id in self.incident.belief_ids))

    @property
    def queued(self) -> tuple[str, datetime]:
        return "kept" if self.helped else "due", self.due_at


class RecentChange(Queued, queue=("kept", "at")):
    """A change to a system. Its id is the mind's own request's, or the reporting event's."""

    what: str
    # The observation that reported it, or the mind's own request.
    source_id: str
    # The words in it that may name what was changed.
    names: tuple[str, ...]
    # Set only for the mind's own changes.
    action: str = ""
    # The subject of the incident that the mind made it for, as the map spells it.
    answered: str = ""
    version: str = ""
    previous_version: str = ""
    author: str = ""
    environment: str = ""
    cluster: str = ""
    namespace: str = ""
    source_only: bool = False
    at: datetime
    wall_at: WallTime
    # When it and its check were last under way.
    ended_at: datetime

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (("action", self.action), *(("name", name) for name in self.names))


class ReportedChange(ClosedRecord):
    """A change that a pipeline or a person reported. Its id is the observation's."""

    what: str
    subjects: tuple[str, ...]
    version: str
    author: str
    environment: str
    at: datetime


class Recurrence(Queued, queue=("needed", "needed_until")):
    """Recent incidents with one key, as far back as a cooldown or cap needs."""

    opened_at: tuple[datetime, ...]
    # Each time that the problem began in the last hour, whether or not it was acted on.
    began_at: tuple[datetime, ...] = ()
    # From the last incident: its triggers, and the writes that ran.
    belief_ids: tuple[str, ...] = ()
    attempts: tuple[Attempt, ...] = ()
    alert_names: tuple[str, ...] = ()
    severity: str = ""
    # Whether the last incident ended before any of its writes ran or was denied.
    called_off: bool = False
    # The times in `opened_at` of the incidents that ended that way.
    called_off_at: tuple[datetime, ...] = ()
    needed_until: datetime
