from collections.abc import Hashable, Iterator
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.names import derive_id
from noema_core.base.values import EPOCH, Json, Value, WallTime
from noema_core.decider.queues import Queued
from noema_core.decider.records import Record
from noema_core.domain.alerts.places import Place
from noema_core.domain.definition.amendments import Amendment, Ground
from noema_core.events.envelope import Cause

# How many times an action must help before it is proposed.
TIMES_HELPED = 3
# Of a track record's cases, only the latest can still get news.
_CASES_IN_PROGRESS = 10


class Write(Value):
    """A write, and how it came to be run."""

    capability: str
    target: str = ""
    origin: Literal["runbook", "suggestion", "order"]
    # Kept only if it is not a runbook's, and so a runbook may be made of it.
    parameters: Json | None = None
    # What authorised it.
    basis: Literal["approval", "rule", "grant"] = "approval"
    # Whether a rule alone would not have run it: the mind chose to ask, or a person changed it.
    cautious: bool = False
    # Whether a check follows it.
    checked: bool = False

    @property
    def action(self) -> str:
        return f"{self.capability} on {self.target}"

    def is_aimed_at(self, name: str) -> bool:
        return self.target.rpartition("/")[2] == name.lower()


class OpenWrite(Record):
    """A write that was requested, and has not started. Its id is the request's."""

    write: Write
    incident_id: str | None = None
    erased: bool = False


class Trial(Write):
    """A write that ran during an incident. `helped` is as it was judged at the time."""

    request_id: str
    started_at: datetime
    helped: bool | None = None


class Case(Value):
    """One occurrence of a kind of incident."""

    # It has several incidents if one took over from another while the alert fired.
    incident_ids: tuple[str, ...]
    belief_ids: tuple[str, ...]
    began_at: datetime
    began_on: WallTime
    cleared_at: datetime | None = None
    trials: tuple[Trial, ...] = ()
    denied: str = ""
    # Another subject that was found to be its cause.
    caused_by: str = ""
    # Whether it cleared with no write, and no change on record.
    unaided: bool = False
    # Whether it is from the mind that this one is a copy of, or has been redacted.
    inherited: bool = False
    erased: bool = False

    @property
    def lasted(self) -> timedelta | None:
        return self.cleared_at - self.began_at if self.cleared_at else None


class TrackRecord(Queued):
    """The latest occurrences of one alert on one subject, and what was done about each."""

    alert: str
    place: Place
    # Those of its labels that say where it is.
    labels: dict[str, str]
    route: str | None
    cases: tuple[Case, ...] = ()
    # How many earlier ones are no longer kept.
    forgotten: int = 0
    # Failures up to this time have been answered with a commitment.
    narrowed_at: datetime = EPOCH
    changed_at: datetime
    cause: Cause

    @property
    def trials(self) -> Iterator[tuple[Case, Trial]]:
        return ((case, trial) for case in self.cases for trial in case.trials)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        latest = self.cases[-_CASES_IN_PROGRESS:]
        return (
            *self.place.tags("at"),
            *(("incident", id) for case in latest for id in case.incident_ids),
            *(("alarm", id) for case in latest for id in case.belief_ids),
            *(("request", trial.request_id) for case in latest for trial in case.trials),
        )

    @property
    def queued(self) -> tuple[str, datetime]:
        """Each queue has its own limit, so a storm of new alerts does not push out the fixes."""
        judged = [trial for _, trial in self.trials if trial.helped is not None]
        if not judged:
            return "untried", self.changed_at
        last = judged[-1]
        if not last.helped and last.basis != "approval" and last.started_at > self.narrowed_at:
            return "failing", self.changed_at
        is_free = last.basis == "rule" and last.origin == "runbook"
        if last.helped and not is_free and sum(bool(e.helped) for e in judged) >= TIMES_HELPED:
            return "promising", self.changed_at
        return "tried", self.changed_at


def track_record_id(alert: str, place: Place) -> str:
    return derive_id("track record", alert, *place.address)


class Standing(Record):
    """What counts against proposing an action, for any kind of incident."""

    # Why it is never proposed.
    objection: str = ""
    # An alert that began right after it, which may be chance, and the request that it followed.
    suspicion: str = ""
    suspected_id: str = ""
    # Only later trials count towards a proposal.
    counts_from: datetime = EPOCH
    not_before: datetime = EPOCH


def standing_id(capability: str, target: str) -> str:
    return derive_id("standing", capability, target)


class Proposal(Record, live=("open",)):
    """A change to the mind file that the mind has proposed, and what became of it."""

    status: Literal["open", "adopted", "dismissed", "withdrawn"] = "open"
    track_record_id: str
    alert: str
    subject: str
    capability: str
    target: str
    amendment: Amendment
    grounds: tuple[Ground, ...]
    since: datetime | None
    summary: str
    # The entries to add to the mind file, by section.
    change: Json
    lifts_id: str | None
    erased: bool = False
    reason: str = ""
    decided_by: str | None = None
    ended_at: datetime | None = None
    cause: Cause

    @property
    def key(self) -> str:
        return standing_id(self.capability, self.target)
