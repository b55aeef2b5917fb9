from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.names import derive_id
from noema_core.decider.queues import Queued
from noema_core.decider.records import Record
from noema_core.domain.alerts.facts import AlertFacts
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import WARNING, rank_of
from noema_core.domain.alerts.subjects import Subject, by_labels, own_label
from noema_core.domain.definition.commitments import Pattern
from noema_core.events.envelope import Cause
from noema_core.events.incidents import Origin
from noema_core.events.perception import AlertCondition, AlertRead
from noema_volition.decider.records.intentions import Attempt

# Two alerts may use different kinds for the same thing.
_SAME_KINDS = {"deployment": "service", "host": "node"}


class Silence(Record, live=("active",)):
    """An operator's order to ignore matching alerts until a given time."""

    status: Literal["active", "expired", "revoked"] = "active"
    subject: str
    match: Pattern
    subject_labels: tuple[str, ...] = ()
    until: datetime
    by: str
    reason: str
    # How many alerts it has silenced, and the latest of them.
    count: int = 0
    silenced: tuple[str, ...] = ()
    cause: Cause


class PendingAlert(Record, key="read.alert.series"):
    """An alert that cognition has yet to turn into a belief. Its id is the observation's."""

    read_id: str
    read: AlertRead


class Alarm(Queued):
    """A trigger that holds: a firing alert, or a likely belief. Its id is the belief's."""

    subject: str
    predicates: tuple[str, ...]
    value: str
    labels: dict[str, str] = {}
    is_alert: bool
    subject_kind: str = "service"
    pod: str = ""
    series: str = ""
    facts: AlertFacts | None = None
    # The event that its facts are from.
    read_id: str = ""
    reworded_in: str = ""
    heard_at: datetime | None = None
    condition: AlertCondition = AlertCondition()
    # Whether Noema raised it itself.
    own: bool = False
    # Set just before it ends, if its resolve does not show that the problem is over.
    no_recovery: str = ""
    # Names of responsibilities: those that match it, those that have opened an incident for it,
    # and those that a rate limit has held back.
    matching: tuple[str, ...] = ()
    served: tuple[str, ...] = ()
    held_back: tuple[str, ...] = ()
    # The highest priority of those that match it.
    priority: float = 0.5
    # By responsibility, for those that override the subject.
    subjects: dict[str, Subject] = {}
    # For an alert: its own subject, and those that responsibilities give it.
    places: tuple[Place, ...] = ()
    # Set when it is held back, if the same problem had ended earlier.
    returned: bool = False
    # Whether people are told at once that it is held back.
    urgent: bool = False
    # The live incidents that are handling it.
    incident_ids: tuple[str, ...] = ()
    silenced_by: str | None = None
    # The last incident that stopped handling it, and what that incident tried.
    last_incident_id: str | None = None
    attempts: tuple[Attempt, ...] = ()
    # Since when no incident has been handling it.
    alone_since: datetime
    cause: Cause

    @property
    def unserved(self) -> tuple[str, ...]:
        return tuple(name for name in self.matching if name not in self.served)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        silence = ("silence", self.silenced_by) if self.silenced_by else None
        series = ("series", self.series) if self.series else None
        incidents = [("incident", id) for id in self.incident_ids]
        shown = [("shown in", id) for id in self.incident_ids if self.facts and self.actionable]
        return (silence, series, *incidents, *shown, *self.alerting_tags)

    @property
    def rank(self) -> int:
        return rank_of(self.facts.severity) if self.facts else WARNING

    @property
    def precedence(self) -> tuple[int, float]:
        return -self.rank, -self.priority

    @property
    def alerting_tags(self) -> list[Hashable]:
        return [tag for each in self.places for tag in each.tags("alerting")] * self.shows_failure

    @property
    def shows_failure(self) -> bool:
        """Whether it could explain a dependant's alert. A silenced one can: it is still failing."""
        if self.facts is None or self.own or self.condition.stale or self.condition.query_failed:
            return False
        return self.rank >= WARNING

    @property
    def silenced(self) -> bool:
        return bool(self.silenced_by) or self.condition.silenced

    @property
    def actionable(self) -> bool:
        return not (self.silenced or self.condition.stale)

    @property
    def unhandled_origin(self) -> tuple[Origin, str]:
        """If no incident handles it: the origin and responsibility of the one to open for it."""
        if self.own:
            return "monitoring", ""
        if unserved := self.unserved:
            return "held_back", unserved[0]
        served = [name for name in self.served if name in self.matching]
        return ("unfixed", served[0]) if served else ("unmatched", "")

    @property
    def queued(self) -> tuple[str, datetime] | None:
        if self.incident_ids or not self.actionable:
            return None
        origin, name = self.unhandled_origin
        if origin == "held_back" and name not in self.held_back:
            return "unopened", self.alone_since
        return "urgent" if origin == "held_back" and self.urgent else origin, self.alone_since

    @property
    def what(self) -> str:
        name = self.predicates[0].removeprefix("alert:")
        return f"{name} is firing" if self.is_alert else f"{name} {self.value}"

    def matches(self, pattern: Pattern, subject: str | None = None) -> bool:
        about = subject or self.subject
        return any(pattern.matches(about, p, self.value, self.labels) for p in self.predicates)

    def is_covered_by(self, silence: Silence) -> bool:
        subjects = [self.subject, *(each.name for each in self.subjects.values())]
        if silence.subject_labels and self.is_alert:
            subjects.append(by_labels(self.labels, silence.subject_labels).name)
        return any(self.matches(silence.match, subject) for subject in subjects)

    def subject_for(self, responsibility: str) -> Subject:
        own = self.subjects.get(responsibility)
        return own or Subject(name=self.subject, kind=self.subject_kind, pod=self.pod)

    def key_for(self, responsibility: str) -> str:
        own = self.subjects.get(responsibility)
        name, kind = (own.name, own.kind) if own else (self.subject, self.subject_kind)
        return incident_key(responsibility, name, self.labels, kind)

    @property
    def name(self) -> str:
        return self.facts.name if self.facts else ""

    @property
    def known_since(self) -> datetime:
        return self.heard_at or self.alone_since

    @property
    def problem_key(self) -> str:
        """Identifies the problem across episodes, even if its pod or responsibility differs."""
        return incident_key("", self.subject, self.labels, self.subject_kind)

    def approval_reason(self, responsibility: str) -> str | None:
        """Why any write that it triggers needs approval, or None."""
        if self.subject_for(responsibility).kind == "unknown":
            return "the alert's labels do not say what it is about"
        failed = self.condition.query_failed
        return "the alert fires because its query failed or had no data" if failed else None


def incident_key(
    responsibility: str, subject: str, labels: dict[str, str], kind: str = "service"
) -> str:
    """With no responsibility, each alert name gets its own incident."""
    owner = responsibility or ("alert", labels.get("alertname"))
    place = own_label(labels, "cluster"), own_label(labels, "namespace")
    return derive_id(owner, subject, _SAME_KINDS.get(kind, kind), *place)
