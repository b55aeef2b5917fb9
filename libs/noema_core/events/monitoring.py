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
    summary_template = "A sender was refused: {reason}"

    by: Caller
    # Such as "its token has expired".
    reason: str


class SenderWarned(Command, event="sender_warned"):
    """The gateway saw a problem with a sender. A `command_id` keeps the notice from repeating."""

    category = "system"
    owner = "executor"
    summary_template = "A warning about a sender: {warning}"

    by: Caller
    # Such as "its token expires in 3 days".
    warning: str
    details: SealedText = ""


class SourceRetirementRequested(OperatorCommand, event="source_retirement_requested"):
    """An operator asked the mind to stop expecting Watchdog alerts from a source."""

    owner = "perception"
    answered = True
    summary_template = "An operator asked to retire a source of Watchdogs"

    source_id: str


class SourceRetired(PerceptionEvent, event="source_retired", record="source", id="source_id"):
    """A source of Watchdog alerts was retired at an operator's request."""

    summary_template = "No more Watchdogs are expected from the source"

    source_id: str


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

    summary_template = "A source's Watchdog is overdue"

    source_id: str
    heard_at: datetime
