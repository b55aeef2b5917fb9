from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.values import Value
from noema_core.decider.records import ClosedRecord, Record
from noema_core.domain.alerts.severity import WARNING
from noema_core.events.envelope import Cause
from noema_core.events.intentions import BlockedKind
from noema_core.events.wants import Resolution

# An intention that changes this often within an hour is warned of.
CHURN_THRESHOLD = 10


class Attempt(Value):
    """A write that was requested, and how it went."""

    request_id: str
    action: str
    outcome: str = "requested"
    decided_by: str | None = None
    helped: bool | None = None
    # What followed it, such as "its health check passed".
    seen: str = ""
    # The event that gave the verdict.
    judged_in: str | None = None
    started_at: datetime | None = None
    checked_at: datetime | None = None

    @property
    def target(self) -> str:
        return self.action.partition(" on ")[2]

    @property
    def ran(self) -> bool:
        return self.outcome in ("executed", "failed", "outcome unknown")

    def __str__(self) -> str:
        verdict = {None: "", True: ", and it helped", False: ", and it did not help"}[self.helped]
        return f"{self.action}: {self.outcome}{verdict}" + f"; {self.seen}" * bool(self.seen)


class WantConflict(ClosedRecord):
    """A resolved conflict between a want and a value or an intention."""

    status: Literal["resolved"] = "resolved"
    want_id: str
    against: str
    approach: float
    avoid: float
    terms: dict[str, float]
    rule: str
    resolution: Resolution


class Decision(ClosedRecord):
    """An entry in the decision ledger."""

    status: Literal["recorded"] = "recorded"
    kind: Literal["formation", "conflict", "reconsideration"]
    outcome: str
    reason: str
    want_id: str | None = None
    intention_id: str | None = None
    score: float | None = None
    terms: dict[str, float] = {}
    inputs: tuple[str, ...]


class Intention(Record, live=("proposed", "active", "blocked", "suspended")):
    """Something that the mind has decided to do. A subordinate one waits for an approval."""

    outcome: str
    expects: str
    status: Literal[
        "proposed", "active", "blocked", "suspended", "fulfilled", "abandoned", "superseded"
    ]
    blocked_kind: BlockedKind | None = None
    blocked_until: datetime | None = None
    reason: str | None = None
    awaits_place: bool = False
    priority: float
    # Its want's rank, and whether that is an incident's.
    rank: int = WARNING
    for_incident: bool = False
    confidence: float
    want_id: str | None
    parent_id: str | None
    commitment_id: str | None
    goal_id: str | None
    belief_ids: tuple[str, ...]
    needs_approval: bool
    plan_id: str | None = None
    invocations: int = 0
    approvals_expired: int = 0
    # A grant that arrived while it was suspended. Cleared when it resumes.
    granted: Cause | None = None
    # Copied by a fork or an import. It does nothing until an operator resumes it.
    inherited: bool = False
    replans: int = 0
    # The keys of the reads that a model has planned.
    model_reads: tuple[str, ...] = ()
    replanned_because: str | None = None
    # The last failure that `on_failure` steps answered, and how many attempts there were by then.
    failure: str = ""
    failed_after: int = 0
    attempts: tuple[Attempt, ...] = ()
    # The reads that an operator denied.
    denied_reads: tuple[str, ...] = ()
    failed_reads: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    # The writes that it means to make.
    writes: tuple[str, ...] = ()
    changed_at: tuple[datetime, ...] = ()
    cause: Cause

    @property
    def made_up_for_failure(self) -> bool:
        """Whether a fix has run since. A write with no target is only a message."""
        since = self.attempts[self.failed_after :]
        return any(each.target and each.ran for each in since)

    @property
    def excluded_reads(self) -> tuple[str, ...]:
        """Reads that no strategy repeats."""
        return (*self.denied_reads, *self.failed_reads)

    @property
    def awaits_operator(self) -> bool:
        """Whether it is suspended until an operator resumes it or allows its action."""
        return self.status == "suspended" and not self.awaits_place

    @property
    def key(self) -> str | None:
        if not self.live:
            return None
        return self.parent_id or ("awaits_place" if self.awaits_place else self.status)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        beliefs = (("belief", id) for id in self.belief_ids)
        requests = (("request", each.request_id) for each in self.attempts)
        writes = [("write", action) for action in self.writes]
        writes += (("ordered", action) for action in self.writes if not self.for_incident)
        return (*beliefs, *requests, *writes, "granted" if self.granted else None)

    @property
    def precedence(self) -> tuple[int, float]:
        return -self.rank, -self.priority


class LastUnhealthy(Record):
    """When a target last read as unhealthy. Beliefs cannot say: a repeat updates none."""

    at: datetime


class Invalidated(Record):
    """An inherited intention that is yet to be suspended, or a redacted record."""

    cause: Cause


class PossiblyDone(Record):
    """Marks a want, or a source of one, whose work may have run in commits lost to a restore."""

    # True if it may instead have run in the mind that this one was copied from.
    inherited: bool = False
    # Set only to mark an intention that awaited an approval which a restore cancelled.
    voided_by: Cause | None = None

    @property
    def key(self) -> str | None:
        return "voided" if self.voided_by else None

    def __str__(self) -> str:
        where = "in the mind that this is a copy of" if self.inherited else "before the restore"
        return f"it may have run {where}"
