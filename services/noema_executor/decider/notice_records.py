from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.names import derive_id
from noema_core.base.values import EPOCH, Value
from noema_core.decider.queues import Queued
from noema_core.decider.records import Record
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.domain.alerts.severity import HIGH, INFO, WARNING, rank_of
from noema_core.domain.definition.escalation import DEFAULT_ROUTE
from noema_core.events.envelope import Cause
from noema_core.events.notices import Kind, NoticeItem
from noema_executor.decider.slack_records import SlackMessage

NOTIFY = "notify.send"
# The subject of a warning about a sender.
ALERTING = "alerting"
# The kinds of item that need an answer.
ASKS: tuple[Kind, ...] = ("approval", "capability_request")
# The wait after each failed try. The last one repeats while there is something to send.
_RETRY_WAITS_S = (10, 20, 40, 80, 160, 300)
# What an item is counted under if it does not fit: its kind, and its alert's name if it has one.
Tally = tuple[Kind, str]


def channel_id(route: str | None) -> str:
    return derive_id("channel", route or DEFAULT_ROUTE)


def page_id(outage_id: str, channel_id: str) -> str:
    return derive_id("page", outage_id, channel_id)


def on_channel(id: str, channel_id: str) -> str:
    """The id of one route's record about an event or an incident."""
    return f"{id}/{channel_id}"


def retry_wait(tries: int, asked_s: int) -> timedelta:
    return timedelta(seconds=max(_RETRY_WAITS_S[min(tries, len(_RETRY_WAITS_S)) - 1], asked_s))


class RequestRoute(Record):
    """The notice route to use if the request with this id needs an approval."""

    route: str


class PendingNotice(Queued, key="item.id"):
    """An item that is queued for one route. Its id begins with that of the event that raised it."""

    item: NoticeItem
    route: str | None = None
    channel_id: str
    number: int
    # When it, or the first item that it replaced, was queued.
    since: datetime
    # It waits until then for an investigation, or for its outage's next reminder.
    ready_at: datetime = EPOCH
    # Whether it skips the quiet minute.
    urgent: bool = False
    # Whether it is only a reminder.
    reminds: bool = False
    # Whether it is the first notice of something that needs an answer.
    asks: bool = False
    # Whether it tells of a write that people have not heard of, after which a person is needed.
    fix_failed: bool = False
    # Whether its reason is only what the incident was waiting for at the time.
    stalled: bool = False
    # For the end of an incident whose first notice was still under way.
    only_if_told: bool = False
    # Whether it is a step of an escalation chain, and whether the route must page anew for it.
    stepped: bool = False
    wakes: bool = False
    # The unsent escalation that this request took the place of.
    displaced: "PendingNotice | None" = None
    # A last line for its text, on why the chain has come to this route.
    why: str = ""
    cause: Cause

    outage_id: str | None = None
    page_id: str | None = None
    # Whether it goes out only as a part of its outage's page, and its number when it became one.
    parked: bool = False
    joined: int = 0
    # Set on the entry that stands for an outage's page. That entry has the page's id.
    page_rank: int | None = None

    # What an all-clear needs of each incident's end.
    reason: str = ""
    fires_on: bool = False
    # Whether the route hears of the end even if it has had no page of this outage.
    awaited: bool = False
    opened_under: str | None = None
    # Whether the text is complete, and the other events that it derives from.
    written_out: bool = False
    sources: tuple[str, ...] = ()

    @property
    def source_id(self) -> str:
        return self.id.partition("/")[0]

    @property
    def is_page(self) -> bool:
        return self.page_rank is not None

    @property
    def is_untold(self) -> bool:
        """Whether it calls for a person, for a reason that the route has not had."""
        return not (self.reminds or self.item.quiet or self.item.kind in ("returned", "ended"))

    @property
    def queued(self) -> tuple[str, datetime] | None:
        return None if self.parked else (self.channel_id, self.ready_at)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        item, page = self.item, self.page_id
        tags: list[Hashable] = [("about", item.about_id, self.channel_id)]
        if not self.parked:
            tags += [("on", self.channel_id), ("on", self.channel_id, tally_of(item))]
        if self.urgent and not self.parked:
            tags.append(("urgent", self.channel_id))
        if item.facts is None:
            return tuple(tags)
        tags += [("incident", item.incident_id), ("outage", self.outage_id)]
        if item.kind == "ended":
            return tuple(tags)
        if not self.parked:
            return (*tags, ("direct", page), None if self.asks else ("unparked", page))
        return (
            *tags,
            ("parked", page),
            ("rank", page, self.rank),
            ("reminder" if self.reminds else "new", page),
            ("stepped", page) if self.stepped else None,
            ("wakes", page) if self.wakes else None,
            ("untold", page) if self.is_untold else None,
            ("fix_failed", page, item.facts.subject) if self.fix_failed else None,
        )

    @property
    def rank(self) -> int:
        return rank_of_item(self.item) if self.page_rank is None else self.page_rank


def tally_of(item: NoticeItem) -> Tally:
    return item.kind, item.facts.alert_name if item.facts and item.facts.alerts else ""


def rank_of_item(item: NoticeItem) -> int:
    """Ranks by severity, with ended incidents last."""
    if item.kind == "ended":
        return INFO - 1
    # Alerts that did not arrive may be worse than any that did.
    plain = HIGH if (item.kind, item.subject) == ("message", ALERTING) else WARNING
    return rank_of(item.facts.severity) if item.facts else plain


class NotifiedIncident(Record, key="incident_id"):
    """An open incident that a notice has told one route of."""

    incident_id: str
    route: str | None
    # Whether all of its notices were quiet.
    quiet: bool = False
    channel_id: str
    outage_id: str
    # The entry that was last sent, which an update or a split sends again.
    latest: PendingNotice | None = None
    # If an item had its `incident_id`, that item's `outage_id`. An `ended` item must follow.
    opened_under: str | None = None
    acknowledged: bool = False

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (page_id(self.outage_id, self.channel_id),) if self.latest else ()


class Membership(Record, key="outage_id"):
    """An incident that has moved out of its own outage. Its id is the incident's."""

    outage_id: str


class KnownOutage(Record):
    """An outage that has been investigated, assessed or joined by another incident."""

    facts: OutageFacts
    # The event that its facts are from.
    assessed_in: str | None = None
    grouped: bool = False
    acknowledged: bool = False
    # Set while an acknowledgement also stops the chains of incidents that join it.
    acknowledged_at: datetime | None = None
    # The subjects of the first few incidents that were split off.
    split_off: tuple[str, ...] = ()


class OutagePage(Record, key="outage_id"):
    """What one route has been told of one outage."""

    outage_id: str
    channel_id: str
    # The notice that had the first page, and the ids that the page gave.
    notice_id: str
    told_as: str
    # None once that incident has been split off.
    incident_id: str | None = None
    # The incident that the last page linked to. Acknowledging it stops the reminders.
    linked_id: str | None = None
    first_at: datetime
    last_at: datetime
    updates: int = 0
    reminders: int = 0
    # The highest severity so far, and how many incidents the last page had.
    rank: int = INFO
    size: int = 1
    # The incidents that the last page named, from the outage's facts.
    named_ids: tuple[str, ...] = ()
    # The subject that it gave as the cause, how firmly, and whether with findings.
    cause: str | None = None
    conclusive: bool = False
    has_findings: bool = False
    investigating: bool = False


class Channel(Record):
    """One route of one mind. It has at most one notice under way."""

    route: str | None
    gathered: int = 0
    gathering_until: datetime = EPOCH
    quiet_until: datetime = EPOCH
    # When the last notice with a new critical item was composed.
    urgent_at: datetime = EPOCH
    # The receiver asked for nothing until then.
    refused_until: datetime = EPOCH
    notice_id: str | None = None


class Notice(Record, live=("sending", "retrying")):
    """One message on a route, and the state of its delivery."""

    status: Literal["sending", "retrying", "delivered", "recorded", "dropped", "failed"]
    route: str | None
    text: str
    items: tuple[NoticeItem, ...]
    more: dict[Kind, int] = {}
    more_alerts: dict[str, int] = {}
    through: int = 0
    composed_at: datetime = EPOCH
    cause: Cause
    tries: int = 1
    # The name of the webhook that accepted it.
    webhook: str | None = None
    error: str | None = None
    next_try_at: datetime | None = None
    ended_at: datetime | None = None


class Trigger(Value):
    """An item as a pager's alert."""

    item_id: str
    # The incident or the item that the alert's key is made from.
    about_id: str
    # Whether the alert was acknowledged, and must page people anew.
    reopens: bool = False
    # Whether something will end it. A person has to resolve a message's alert.
    ends: bool = True


class Message(Value):
    """What a route is sent."""

    notice_id: str
    mind: str
    # Such as "a fork of atlas", for a mind that began from another.
    origin: str = ""
    route: str | None
    items: tuple[NoticeItem, ...]
    more: dict[Kind, int] = {}
    more_alerts: dict[str, int] = {}
    left_out: tuple[str, ...] = ()
    # For a route to Slack: the messages that its items belong to.
    slack_messages: tuple[SlackMessage, ...] = ()
    # None gives each item that pages an alert of its own, which Noema never resolves.
    triggers: tuple[Trigger, ...] | None = None

    @property
    def sender(self) -> str:
        return sender_name(self.mind, self.origin)


def sender_name(mind: str, origin: object) -> str:
    return f"{mind} ({origin})" if origin else mind
