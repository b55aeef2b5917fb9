from datetime import datetime
from typing import Literal

from noema_core.decider.context import DecisionContext
from noema_core.decider.records import ClosedRecord, Record
from noema_core.decider.state import State
from noema_core.events.envelope import Cause, KeptEvent
from noema_core.events.history import AimKind, Capture, Untouched


class Entry(ClosedRecord, key="event.record_id"):
    """An event on the timeline, found by the record that it opens or changes."""

    event: KeptEvent


class SnapshotRecord(Capture, ClosedRecord):
    """A snapshot that an operator took."""

    label: str
    by: str


class Lineage(ClosedRecord, key="root"):
    """The ancestors of a fork or an import. Its key finds all minds that share a history."""

    root: str
    parent: str


class Redaction(Record, live=("running",)):
    """A redaction and its progress."""

    status: Literal["running", "completed"] = "running"
    kind: AimKind
    by: str
    reason: str
    request_id: str
    # The hash of what each round removed, by the digest of its salt.
    hashes: dict[str, str] = {}
    events: int | None = None
    minds: tuple[str, ...] = ()
    shared_with: tuple[str, ...] = ()
    untouched: tuple[Untouched, ...] = ()
    completed_at: datetime | None = None
    cause: Cause


def round_id(redaction_id: str, round: int) -> str:
    return f"{redaction_id}-{round}"


class RoundProgress(Record):
    """One round of a redaction, and the services that have yet to confirm it."""

    waiting_for: tuple[str, ...]

    @property
    def live(self) -> bool:
        return bool(self.waiting_for)


class SnapshotState(State):
    """The snapshot service's tables for one mind."""

    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.timeline = self.table("event", Entry)
        self.snapshots = self.table("snapshot", SnapshotRecord)
        self.lineage = self.table("kin", Lineage)
        self.redactions = self.table("redaction", Redaction)
        self.rounds = self.table("round", RoundProgress)


SnapshotContext = DecisionContext[SnapshotState]
