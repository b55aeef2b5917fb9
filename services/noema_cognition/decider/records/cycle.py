from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.values import EPOCH, Trust
from noema_core.decider.records import ClosedRecord, Record
from noema_core.events.attention import Check, Mode, Process
from noema_core.events.envelope import Cause


class Candidate(Record):
    """A thought that waits for a place in the workspace."""

    process: Process
    record_id: str
    features: dict[str, float]
    # Something is waiting for it, so it may be delayed but never dropped.
    owed: bool
    # Owed, but not to a request, a question or a due commitment.
    unprotected: bool = False
    conversation: str
    cause: Cause

    @property
    def key(self) -> str:
        return "owed" if self.owed else "optional"

    @property
    def protected(self) -> bool:
        """Whether it is exempt from damping."""
        return self.owed and not self.unprotected


class WorkspaceItem(Record):
    """A thought in the workspace."""

    status: Literal["admitted"] = "admitted"
    process: Process
    record_id: str
    features: dict[str, float]
    score: float
    damped: bool


class WorkingMemoryItem(Record):
    """A record in working memory."""

    activation: float


class Awareness(Record):
    """The mind's mode and focus, and the recent input and cycles that they depend on."""

    mode: Mode = "idle"
    reason: str = "nothing has happened yet"
    focus: str = ""
    # Whether anything has come from outside since the last cycle.
    stirred: bool = False
    last_input_at: datetime = EPOCH
    # When the latest pause ended.
    resumed_at: datetime = EPOCH
    # The latest messages since the last alert: when each came, and in which conversation.
    talk: tuple[tuple[datetime, str], ...] = ()
    cycles: int = 0
    # The thoughts that won each of the latest cycles, less those that were protected.
    winners: tuple[tuple[str, ...], ...] = ()


class Feeling(Record):
    """How far each drive and affect stood from its baseline at one time."""

    drives: dict[str, float] = {}
    affect: dict[str, float] = {}
    at: datetime = EPOCH


class BackgroundTask(Record):
    """The schedule of one kind of background work. Its id is the kind."""

    due_at: datetime | None = None
    # An operator asked, so it does not wait for a quiet moment.
    requested: bool = False
    searched: bool = False
    runs: int = 0
    # The log position up to which episodes have been consolidated.
    through: int = 0
    cause: Cause


class Miss(Record):
    """A mistake of the mind's, from which it has drawn no lesson yet."""

    how: Literal["prediction", "correction"]
    subject: str
    # Empty for a retraction, whose text must not be repeated.
    what: str
    trust: Trust
    # The belief that was marked as wrong.
    belief_id: str | None = None


class Lesson(Record):
    """The misses behind a recent lesson. Its id is that of the lesson's memory."""

    misses: tuple[Miss, ...]
    # The correction that showed one of them not to be a mistake.
    unfounded: Cause | None = None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return ("unfounded",) if self.unfounded else ()


class WarningRecord(ClosedRecord):
    """A warning that cognition or volition raised about the mind."""

    check: Check
    target: str
    detail: str
