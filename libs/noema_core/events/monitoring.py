"""Faults that stop alerts from reaching a mind, which nothing else would report."""

from datetime import datetime

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.events.envelope import Command
from noema_core.events.minds import Caller, OperatorCommand
from noema_core.events.perception import PerceptionEvent


class SenderRefused(Command, event="sender_refused"):
    """The gateway refused input from a known sender, which will not retry."""

    category = "system"
    owner = "perception"

    by: Caller
    # Such as "its token has expired".
    reason: str

    def summary(self) -> str:
        return f"A sender was refused: {self.reason}"


class SenderWarned(Command, event="sender_warned"):
    """The gateway saw a problem with a sender. A `command_id` keeps the notice from repeating."""

    category = "system"
    owner = "executor"

    by: Caller
    # Such as "its token expires in 3 days".
    warning: str
    details: SealedText = ""

    def summary(self) -> str:
        return f"A warning about a sender: {self.warning}"


class SourceRetirementRequested(OperatorCommand, event="source_retirement_requested"):
    """An operator asked the mind to stop expecting Watchdog alerts from a source."""

    owner = "perception"
    answered = True

    source_id: str

    def summary(self) -> str:
        return "An operator asked to retire a source of Watchdogs"


class SourceRetired(PerceptionEvent, event="source_retired"):
    """A source of Watchdog alerts was retired at an operator's request."""

    record_kind = "source"
    record_field = "source_id"

    source_id: str

    def summary(self) -> str:
        return "No more Watchdogs are expected from the source"


class MonitoringChecked(PerceptionEvent, event="monitoring_checked"):
    """One of Noema's own alerts began or ended. This stands in for its observation."""

    alert_name: str
    failing: bool

    def summary(self) -> str:
        return f"{self.alert_name} {'holds' if self.failing else 'no longer holds'}"


class ResendsChecked(PerceptionEvent, event="resends_checked"):
    """When firing alerts were last resent. It is looked up before any of them can go stale."""

    # By the id of each exact label set.
    resent: dict[str, datetime]
    # Those that have not been resent for too long.
    lapsed: dict[str, datetime]

    def summary(self) -> str:
        resent = counted(len(self.resent), "alert is", "alerts are")
        return f"{resent} still being resent, and {counted(len(self.lapsed), 'is', 'are')} not"


class WatchdogMissed(PerceptionEvent, event="watchdog_missed"):
    """A source's Watchdog is overdue. Those that came on time are not logged."""

    source_id: str
    heard_at: datetime

    def summary(self) -> str:
        return "A source's Watchdog is overdue"
