from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.clock_steps import NO_LAG
from noema_core.base.values import Duration, WallTime
from noema_core.decider.queues import Queued
from noema_core.events.envelope import Cause, KeptEvent
from noema_core.events.perception import AlertCondition, AlertState, AlertStatus

HOLD_FOR = timedelta(seconds=30)
MIN_WATCHDOGS = 3
_GAPS_ALLOWED = 3


class Series(Queued):
    """The sender's latest report on one exact label set."""

    status: AlertStatus
    # The latest start that was given for the episode.
    starts_at: WallTime | None
    # The wall clock's lag when that was given.
    lag: timedelta = NO_LAG
    heard_at: datetime
    # The latest logged report.
    cause: Cause | None = None
    # Whether it may have been resent since `heard_at`, with nothing logged.
    unlogged: bool = False
    # The ids of observations that change it and have yet to be read.
    unread: tuple[str, ...] = ()
    # A report that it fires, held back because it may be a late duplicate.
    held: KeptEvent | None = None
    # The firing alert that it is a copy of. Series that differ only by replica share one.
    alert_id: str | None = None
    # If an earlier release stored its labels with a secret: the id that they have when masked.
    masked_id: str | None = None
    # While it fires: what it is, and who sent it.
    labels: dict[str, str] = {}
    silenced: bool = False
    query_failed: bool = False
    # Whether it has begun anew while another copy went on firing.
    restarted: bool = False
    channel: str = ""
    sender_id: str = ""
    sender_url: str = ""
    receiver: str = ""

    @property
    def key(self) -> str | None:
        return "firing" if self.status == "firing" else None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (
            ("alert", self.alert_id) if self.alert_id else None,
            ("masked", self.masked_id) if self.masked_id else None,
        )

    @property
    def queued(self) -> tuple[str, datetime] | None:
        if self.held:
            return "held", self.held.at + HOLD_FOR
        if self.status == "firing":
            return ("unlogged", self.heard_at) if self.unlogged else None
        return None if self.unread or self.alert_id else ("resolved", self.heard_at)


class FiringAlert(Queued, key="group"):
    """A firing alert as it was last emitted. Its end uses the same series and subject."""

    alert: AlertState
    # Its labels without the replica's.
    group: str
    # The source that cognition counts its evidence under, usually the sender's token.
    family: str
    heard_at: datetime
    # Whether any copy may have been resent since then, with nothing logged.
    unlogged: bool = False
    # The condition as it was last emitted, and as the sender last reported it.
    condition: AlertCondition
    heard_condition: AlertCondition
    # Its summary and description as last emitted, and any resend that changed them.
    words: tuple[str, str] = ("", "")
    reworded: KeptEvent | None = None
    # When this episode was read, and until when a resend with only other figures is not logged.
    read_at: datetime
    figures_until: datetime | None = None
    # Whether Noema raised it itself, as for a missing Watchdog.
    own: bool = False
    # Whether a fork inherited it, and it has been sent only to the parent.
    inherited: bool = False
    # The episode's start at the time of the fork.
    starts_at: WallTime | None = None
    # Whether it times out if it is not resent: it goes stale or, if it is Noema's own, ends.
    lapses: bool = True
    # For one of Noema's own alerts: the event that showed that it is over.
    ended_by: Cause | None = None
    cause: Cause

    @property
    def is_dormant(self) -> bool:
        """Whether nobody is being told of it, so that a resend counts as a new episode."""
        return self.condition.stale or self.inherited

    @property
    def tags(self) -> tuple[Hashable, ...]:
        changed = not self.condition.stale and self.heard_condition != self.condition
        return (
            "changed" if changed else None,
            "reworded" if self.reworded else None,
            "ended" if self.ended_by else None,
        )

    @property
    def queued(self) -> tuple[str, datetime] | None:
        if self.condition.stale:
            return "stale", self.heard_at
        if self.unlogged or not self.lapses:
            return None
        return "own" if self.own else "heard", self.heard_at


class Source(Queued, live=("heard", "silent")):
    """One sender's Watchdogs from one cluster."""

    status: Literal["heard", "silent", "retired"] = "heard"
    sender: str
    cluster: str
    watchdogs: int = 1
    heard_at: datetime
    longest_gap: Duration = timedelta()
    # Whether the last gap was too long. One such gap is an outage, and two are a new interval.
    was_late: bool = False
    # Whether Watchdogs may have come since `heard_at`, with nothing logged.
    unlogged: bool = False
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return ("unlogged",) if self.unlogged else ()

    @property
    def allowed_gap(self) -> timedelta:
        return _GAPS_ALLOWED * self.longest_gap

    @property
    def overdue_at(self) -> datetime | None:
        return self.heard_at + self.allowed_gap if self.watchdogs >= MIN_WATCHDOGS else None

    @property
    def queued(self) -> tuple[str, datetime] | None:
        if self.status != "heard" or self.overdue_at is None:
            return None
        return "unlogged" if self.unlogged else "overdue", self.overdue_at
