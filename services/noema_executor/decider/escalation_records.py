from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.values import EPOCH, Value
from noema_core.decider.queues import Queued
from noema_core.decider.records import Record
from noema_core.domain.definition.escalation import EscalationStep
from noema_core.events.envelope import Cause
from noema_core.events.notices import NoticeItem, PagerAction, StepReason
from noema_executor.decider.notice_records import channel_id


class OwnSteps(Record):
    """The chain of the responsibility that opened an incident. Its id is the incident's."""

    steps: tuple[EscalationStep, ...]


class DueStep(Value):
    """A step of a chain that has yet to be taken."""

    route: str | None
    at: datetime
    reason: StepReason = "unanswered"


class Chain(Queued, key="item_id"):
    """Who has been told of an incident that needs a person, and who is next.

    Its id is the incident's, or that of an approval or a request that has no incident.
    """

    outage_id: str
    # For every severity. With none, there is only `route`.
    steps: tuple[EscalationStep, ...]
    route: str | None
    # The highest severity so far, and the critical alerts of the latest item.
    rank: int
    critical_alerts: tuple[str, ...] = ()
    more_critical_alerts: int = 0
    # What it waits for: the id of the latest item, until that is answered or withdrawn.
    item_id: str | None = None
    # What the next route is told. Kept only if there are steps.
    item: NoticeItem | None = None
    source_id: str = ""
    is_monitoring: bool = False
    began_at: datetime = EPOCH
    reached: tuple[str | None, ...] = ()
    due: tuple[DueStep, ...] = ()
    # Whether it runs although people had acknowledged, so that its routes must page anew.
    again: bool = False
    # What stopped it. After an approval, any news starts it again.
    stopped_by: Literal["incident", "outage", "approval"] | None = None
    stopped_until: datetime | None = None
    cause: Cause

    @property
    def next_step(self) -> DueStep | None:
        if self.item is None:
            return None
        if self.stopped_until:
            return DueStep(route=self.reached[0], at=self.stopped_until, reason="ack_timeout")
        return self.due[0] if self.due else None

    @property
    def queued(self) -> tuple[str, datetime] | None:
        step = self.next_step
        return ("monitoring" if self.is_monitoring else "other", step.at) if step else None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        if self.stopped_by:
            return (("outage", self.outage_id),)
        channels = [channel_id(route) for route in self.reached]
        return (
            ("outage", self.outage_id),
            ("running", self.outage_id),
            *(("running", self.outage_id, channel) for channel in channels),
            ("waits_on", channels[-1]) if self.due else None,
        )


class PagerAlert(Queued):
    """An alert that a pager may have open, until it has been resolved there."""

    # The incident or the request that its key is made from.
    about_id: str
    outage_id: str
    route: str | None
    channel_id: str
    # The last notice that the pager is known to have taken.
    notice_id: str | None = None
    acknowledged: bool = False
    # What the pager has yet to be told.
    action: PagerAction | None = None
    action_at: datetime = EPOCH
    tries: int = 0
    cause: Cause

    @property
    def key(self) -> str | None:
        return None if self.action == "resolve" else self.outage_id

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return () if self.action == "resolve" else (("about", self.about_id),)

    @property
    def queued(self) -> tuple[str, datetime] | None:
        return ("due", self.action_at) if self.action else None


class PagerUpdate(Value):
    """What a pager is told of an alert that it has."""

    mind: str
    route: str | None
    about_id: str
    action: PagerAction
