from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Record
from noema_core.events.envelope import Cause
from noema_core.events.notices import Kind, NoticeItem
from noema_core.names import derive_id
from noema_core.values import DAWN, Value

DEFAULT_ROUTE = "default"
NOTIFY = "notify.send"


def channel_id(route: str | None) -> str:
    return derive_id("channel", route or DEFAULT_ROUTE)


class RequestRoute(Record):
    """Where to ask, should the request with this id need an approval."""

    route: str


class Untold(Record):
    """Something that people have yet to hear of. Its id is that of the event that raised it."""

    item: NoticeItem
    channel_id: str
    number: int
    cause: Cause

    @property
    def key(self) -> str:
        return self.item.id

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (self.channel_id,)


class Channel(Record):
    """One route of one mind. It has at most one notice under way."""

    route: str | None
    gathered: int = 0
    gathering_until: datetime = DAWN
    quiet_until: datetime = DAWN
    notice_id: str | None = None


class Notice(Record):
    status: Literal["sending", "retrying", "delivered", "recorded", "dropped", "failed"]
    route: str | None
    text: str
    items: tuple[NoticeItem, ...]
    more: dict[Kind, int] = {}
    through: int = 0
    cause: Cause
    tries: int = 1
    # The name of the one that took it.
    webhook: str | None = None
    error: str | None = None
    next_try_at: datetime | None = None
    ended_at: datetime | None = None

    @property
    def live(self) -> bool:
        return self.status in ("sending", "retrying")


class Message(Value):
    """What a webhook is sent."""

    notice_id: str
    mind: str
    route: str | None
    items: tuple[NoticeItem, ...]
    more: dict[Kind, int] = {}
    left_out: tuple[str, ...] = ()
