from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.decider.records import Record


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
