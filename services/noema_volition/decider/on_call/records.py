from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Record
from noema_core.definition.commitments import Pattern
from noema_core.events.envelope import Cause
from noema_core.events.incidents import Origin
from noema_core.names import derive_id
from noema_core.values import Value
from noema_volition.decider.queues import Queued


class Attempt(Value):
    """A write that was asked for."""

    request_id: str
    action: str
    outcome: str = "requested"
    decided_by: str | None = None
    helped: bool | None = None

    @property
    def target(self) -> str:
        return self.action.partition(" on ")[2]

    @property
    def ran(self) -> bool:
        return self.outcome in ("executed", "failed", "outcome unknown")

    def __str__(self) -> str:
        verdict = {None: "", True: ", and it helped", False: ", and it did not help"}[self.helped]
        return f"{self.action}: {self.outcome}{verdict}"


class Alarm(Queued):
    """A trigger that holds: a firing alert, or a likely belief. Its id is the belief's."""

    subject: str
    predicates: tuple[str, ...]
    value: str
    labels: dict[str, str] = {}
    is_alert: bool
    # Responsibilities, by name.
    matching: tuple[str, ...] = ()
    served: tuple[str, ...] = ()
    held_back: tuple[str, ...] = ()
    # The live incidents that have it in hand.
    incident_ids: tuple[str, ...] = ()
    silenced_by: str | None = None
    # The last incident to let go of it, and what that tried.
    last_incident_id: str | None = None
    attempts: tuple[Attempt, ...] = ()
    # Since when no incident has had it in hand.
    alone_since: datetime
    cause: Cause

    @property
    def owed(self) -> tuple[str, ...]:
        return tuple(name for name in self.matching if name not in self.served)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        if self.silenced_by:
            return (("silence", self.silenced_by),)
        return ("unsilenced", "owed" if self.owed else None)

    @property
    def neglect(self) -> tuple[Origin, str]:
        """Why no incident would have it in hand, and whose it is."""
        if owed := self.owed:
            return "held_back", owed[0]
        served = [name for name in self.served if name in self.matching]
        return ("unfixed", served[0]) if served else ("unmatched", "")

    @property
    def queued(self) -> tuple[str, datetime] | None:
        alone = not (self.incident_ids or self.silenced_by)
        return (self.neglect[0], self.alone_since) if alone else None

    @property
    def what(self) -> str:
        name = self.predicates[0].removeprefix("alert:")
        return f"{name} is firing" if self.is_alert else f"{name} {self.value}"

    def fits(self, pattern: Pattern) -> bool:
        return any(
            pattern.matches(self.subject, p, self.value, self.labels) for p in self.predicates
        )


def incident_key(responsibility: str, subject: str, labels: dict[str, str]) -> str:
    """With no responsibility, each name of alert has an incident of its own."""
    owner = responsibility or ("alert", labels.get("alertname"))
    return derive_id(owner, subject, labels.get("cluster"), labels.get("namespace"))


class Incident(Queued):
    status: Literal["open", "escalated", "fulfilled", "resolved", "dropped", "silenced"] = "open"
    origin: Origin
    commitment_id: str | None = None
    # Set if its commitment was kept by someone else, or broken.
    commitment_status: Literal["fulfilled", "broken"] | None = None
    responsibility: str
    subject: str
    # As unsealed fields may give it.
    plain_subject: str
    labels: dict[str, str]
    route: str | None
    seen: str
    belief_ids: tuple[str, ...]
    want_id: str | None = None
    attempts: tuple[Attempt, ...] = ()
    findings: tuple[str, ...] = ()
    # The intention that the findings are from.
    found_by: str | None = None
    reason: str | None = None
    notices: int = 0
    # When it counts as stalled or, once it is escalated, when people are told again.
    notice_at: datetime | None = None
    opened_at: datetime
    escalated_at: datetime | None = None
    acknowledged_at: datetime | None = None
    acknowledged_by: str | None = None
    closed_at: datetime | None = None
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status in ("open", "escalated")

    @property
    def key(self) -> str:
        return incident_key(self.responsibility, self.subject, self.labels)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (
            ("commitment", self.commitment_id),
            ("subject", self.subject.lower()),
            None if self.belief_ids else "untriggered",
            *(("alarm", id) for id in self.belief_ids),
        )

    @property
    def queued(self) -> tuple[str, datetime] | None:
        return ("notice", self.notice_at) if self.notice_at else None

    @property
    def inherited(self) -> bool:
        """Only a fork's or an import's is acknowledged by nobody."""
        return self.acknowledged_at is not None and self.acknowledged_by is None

    def has_spent(self, action: str) -> bool:
        over = ("denied", "failed", "outcome unknown")
        return any(
            each.action == action and (each.outcome in over or each.helped is False)
            for each in self.attempts
        )


class Pace(Record):
    """When incidents with one key last opened, as far back as a cooldown or cap looks."""

    opened_at: tuple[datetime, ...]
    needed_until: datetime


class Silence(Record):
    status: Literal["active", "expired", "revoked"] = "active"
    subject: str
    match: Pattern
    until: datetime
    by: str
    reason: str
    # How many alerts it has silenced, and the latest of them.
    count: int = 0
    silenced: tuple[str, ...] = ()
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status == "active"
