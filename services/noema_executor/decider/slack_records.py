from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.names import derive_id
from noema_core.base.values import EPOCH, Json, Value
from noema_core.decider.records import Record
from noema_core.events.envelope import Cause
from noema_core.events.notices import NoticeItem


class ShownApproval(Record, key="incident_id"):
    """An approval as a Slack message shows it. A table holds those that are pending."""

    request_id: str
    incident_id: str | None
    action: str
    question: str
    parameters: Json
    parameters_hash: str
    status: Literal["pending", "approved", "over"] = "pending"
    # How it was answered, and what became of the action.
    answer: str = ""
    outcome: str = ""


class SlackMessage(Record, key="thread"):
    """One route's message for an outage, an incident or an approval, and what it shows now."""

    # The route's channel among the notices, and the id that its items come under.
    channel_id: str
    told_as: str
    outage_id: str | None = None
    # None once the outage has several incidents.
    incident_id: str | None = None
    linked_id: str | None = None
    # Slack's channel and the message's timestamp, with a space between. None until it is posted.
    thread: str | None = None
    channel: str = ""

    severity: str = ""
    title: str = ""
    # Each has a heading and its text.
    lines: tuple[tuple[str, str], ...] = ()
    cause_line: str = ""
    approvals: tuple[ShownApproval, ...] = ()
    owner: str = ""
    owner_line: str = ""
    merged: bool = False
    ending: str = ""
    ended_at: datetime | None = None
    awaits_all_clear: bool = False

    # The notice under way, its items that belong here, and those that should wake the channel.
    notice_id: str | None = None
    item_ids: tuple[str, ...] = ()
    broadcast_ids: tuple[str, ...] = ()
    # What a failed try of that notice has already put in the thread.
    replied: tuple[str, ...] = ()

    # It needs an edit while Slack shows an earlier revision.
    revision: int = 0
    shown: int = 0
    edits: int = 0
    failures: int = 0
    edit_at: datetime = EPOCH
    gone: bool = False
    cause: Cause

    @property
    def is_stale(self) -> bool:
        return self.thread is not None and self.shown < self.revision

    @property
    def live(self) -> bool:
        is_open = self.outage_id is not None and (self.ended_at is None or self.awaits_all_clear)
        is_waiting = any(each.status != "over" for each in self.approvals)
        return not self.gone and bool(is_open or is_waiting or self.notice_id or self.is_stale)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (
            ("told as", self.channel_id, self.told_as),
            ("outage", self.outage_id),
            ("incident", self.incident_id),
            ("notice", self.notice_id),
            *(("request", each.request_id) for each in self.approvals),
            "stale" if self.is_stale else None,
            "ended" if self.ended_at else None,
        )

    def reply_key(self, item: NoticeItem) -> str:
        """Names the item's reply in the thread, among a delivery's references."""
        return derive_id(self.id, item.id, item.kind, item.stage, self.severity)


class SlackEdit(Value):
    """The job of bringing a message up to date."""

    mind: str
    origin: str
    message: SlackMessage
