from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.values import Json, Value
from noema_core.decider.queues import Queued
from noema_core.decider.records import Record
from noema_core.domain.alerts.severity import CRITICAL, WARNING
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.events.envelope import Cause
from noema_core.events.intentions import BlockedKind
from noema_core.events.plans import Assumption, Step, Strategy

_URGENT_PRIORITY = 0.9

RunStatus = Literal[
    "requested", "asking", "authorised", "executed", "unknown", "failed", "denied", "expired"
]


def is_urgent(rank: int, priority: float) -> bool:
    """Whether an incident may use the writes that the hourly cap reserves."""
    return rank == CRITICAL or priority >= _URGENT_PRIORITY


class StepRun(Value):
    """The progress of a plan's current step."""

    request_id: str | None = None
    # The latest status of the step's request. None until it has made one.
    news: RunStatus | None = None
    # The record that the latest status is about, and a summary of it.
    news_id: str | None = None
    news_text: str = ""
    # When a requested approval expires, and when a timed step ends.
    answer_by: datetime | None = None
    until: datetime | None = None
    denied_by_policy: bool = False
    dry_run: DryRun | None = None
    output: Json | None = None
    prediction_id: str | None = None
    verify_by: datetime | None = None
    verdict: Literal["confirmed", "refuted", "expired"] | None = None
    checks: int = 0
    next_check_at: datetime | None = None

    @property
    def awaits_answer(self) -> bool:
        return self.news in ("requested", "asking", "authorised")


class Plan(Record, live=("active",)):
    """The steps that carry out an intention, and their progress."""

    status: Literal["active", "completed", "superseded", "abandoned"] = "active"
    intention_id: str
    revision: int
    strategy: Strategy
    steps: tuple[Step, ...]
    alternatives: tuple[Strategy, ...]
    assumptions: tuple[Assumption, ...]
    budget: int
    needs_approval: bool
    expects_to_ask: tuple[str, ...] | None = None
    made_at: datetime
    # When a refrain that no approval can waive was last added during the plan.
    refrained_at: datetime | None = None
    # One for each step that has ended.
    results: tuple[str, ...] = ()
    # The execution or prediction that the last step ended on.
    last_record_id: str | None = None
    # The event that last changed its steps.
    branched_in: str | None = None
    run: StepRun = StepRun()
    # The target of the write that it is making or checking.
    holds: str = ""
    # Whether its write is held back for a dependency. No decision looks at it until that ends.
    held: bool = False
    # Its want's rank, its incident's priority, and whether an alarm opened that incident.
    rank: int = WARNING
    priority: float = 0.5
    triggered: bool = False
    # If it is triggered, what its intention was blocked or suspended for during this step.
    parked: BlockedKind | Literal["suspended"] | None = None
    # The refrain that it waits out, and until when.
    refrain: str = ""
    cause: Cause

    @property
    def key(self) -> str | None:
        return self.run.request_id if self.live else None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (
            ("prediction", self.run.prediction_id),
            self.pace,
            None if self.triggered else "untriggered",
            ("holds", self.holds) if self.holds else None,
        )

    @property
    def precedence(self) -> tuple[int, float]:
        return -self.rank, -self.priority

    @property
    def pace(self) -> Literal["moving", "waiting"] | None:
        """None if only an event about this plan can make it go on."""
        if self.held:
            return None
        # A write that is aimed by the cause is called off whenever the cause changes.
        if not self.parked or (step := self.step) is None or step.aimed_by:
            return "moving"
        rests = (self.parked, self.run.news) in (
            ("suspended", None),
            ("approval_required", "asking"),
        )
        if rests and step.kind == "capability":
            return None
        return "waiting" if self.line else "moving"

    @property
    def line(self) -> str:
        """What it waits for, together with other plans, or "" if it does not."""
        if self.run.news or (step := self.step) is None:
            return ""
        match step.kind, self.parked:
            case "capability", "resource_unavailable":
                return "cap"
            case "capability", "target_busy":
                return f"target {step.target}"
            case "capability", "commitment":
                return f"refrain {self.refrain}"
            case "wait", "waiting_period":
                return f"period {self.rank}"
        return ""

    @property
    def step_index(self) -> int:
        return len(self.results)

    @property
    def remaining(self) -> tuple[Step, ...]:
        return self.steps[self.step_index :]

    @property
    def step(self) -> Step | None:
        return self.remaining[0] if self.remaining else None

    @property
    def verifying(self) -> bool:
        """Whether the current step verifies the outcome of a step that has run."""
        step = self.step
        return step is not None and step.kind == "verify" and step.checks != "precondition"

    @property
    def following_check(self) -> Step | None:
        """The next step, if it verifies the outcome of the current one."""
        checks = (step for step in self.remaining[1:2] if step.kind == "verify")
        return next((step for step in checks if step.checks != "precondition"), None)

    @property
    def follows_resolution(self) -> bool:
        """Whether it has waited for the alert to resolve, so the rest is meant for afterwards."""
        ended = zip(self.steps, self.results, strict=False)
        return any(step.checks == "alert_resolved" and how == "done" for step, how in ended)


class RecentWrite(Queued):
    """A write that counts towards the mind's hourly cap. Its id is the request's."""

    asked_at: datetime
    # None until it starts.
    at: datetime | None = None

    @property
    def queued(self) -> tuple[str, datetime]:
        return "counted", self.at or self.asked_at


class OrphanedWrite(Record):
    """A write that was withdrawn, perhaps too late. Its id is the request's."""

    intention_id: str
    route: str | None
    # The `ToolOutcomeUnknown` events. A timer and the tool's own timeout may each cause one.
    unknown_ids: tuple[str, ...] = ()


class StepFailure(Record):
    """A step that failed. Its id is the request's."""

    capability: str
    at: datetime
