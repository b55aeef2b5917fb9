"""Notices to operators. A notice is not an action, and needs no authorisation."""

from typing import Literal

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.events.envelope import Payload

Kind = Literal["approval", "escalation", "capability_request", "message", "returned", "ended"]
Stage = Literal["first", "update", "reminder", "all_clear"]
StepReason = Literal["unanswered", "failed", "ack_timeout"]
PagerAction = Literal["acknowledge", "resolve"]


class NoticeItem(Value):
    """One thing that a notice reports."""

    kind: Kind
    # The id of the approval, incident, request, execution or event.
    id: str
    subject: str
    text: SealedText
    facts: Facts | None = None
    # Whether it can wait for the morning, and so must wake nobody.
    quiet: bool = False
    # The outage as this route's first page named it, which a merge does not change.
    outage_id: str | None = None
    # Its place among the route's pages for that outage.
    stage: Stage | None = None
    outage: OutageFacts | None = None
    # The incident of the outage's first page. `facts` may be of another, such as the cause's.
    paged_incident_id: str | None = None

    @property
    def incident_id(self) -> str | None:
        return self.paged_incident_id or (self.facts.incident_id if self.facts else None)

    @property
    def about_id(self) -> str:
        return self.incident_id or self.id

    @property
    def pages(self) -> bool:
        """Whether a pager should wake someone for it."""
        return not self.quiet and self.kind not in ("returned", "ended")


class _NoticeEvent(Payload, record="notice", id="notice_id"):
    category = "system"
    writers = ("executor",)

    notice_id: str
    # None is the default route.
    route: str | None


class NoticeComposed(_NoticeEvent, event="notice_composed"):
    """An attempt to send a notice began. Each attempt is composed from the current state."""

    items: tuple[NoticeItem, ...]
    # How many of each kind did not fit.
    more: dict[Kind, int]
    # How many did not fit, by alert name, for the commonest names.
    more_alerts: dict[str, int] = {}
    # Whether it skipped the minute between notices, because it has a new critical item.
    urgent: bool = False
    # It covers the route's queued items up to this number.
    through: int

    def summary(self) -> str:
        return f"Composed a notice of {counted(len(self.items) + sum(self.more.values()), 'item')}"


class NoticeOutcome(_NoticeEvent):
    """The base of the events that end an attempt to send a notice."""

    # The ids of items that ended after it was composed and before it was sent.
    left_out: tuple[str, ...] = ()
    # What the receiver calls the things that it took, such as a chat's messages.
    references: dict[str, str] = {}
    # For a pager: the incidents that it may now have an alert for, and whether that is certain.
    triggered: dict[str, bool] = {}


class NoticeDelivered(NoticeOutcome, event="notice_delivered"):
    """A route accepted a notice."""

    summary_template = "Delivered by the {webhook} route"

    # The route's name.
    webhook: str


class NoticeFailed(NoticeOutcome, event="notice_failed"):
    """An attempt to send a notice failed."""

    summary_template = "Not delivered: {error}"

    error: str
    # How long the receiver asked to be left alone.
    retry_after_s: int = 0


class NoticeUnsent(NoticeOutcome, event="notice_unsent"):
    """A notice was only recorded, because no webhook is configured."""

    summary_template = "Only recorded: no webhook is configured"


class NoticeDropped(NoticeOutcome, event="notice_dropped"):
    """A notice was not sent, because everything that it reported had ended."""

    summary_template = "Dropped: all that it was about has ended"


class EscalationAdvanced(Payload, event="escalation_advanced"):
    """Escalation chains reached their next route, or began again after `ack_timeout`."""

    category = "system"
    writers = ("executor",)

    route: str | None
    # Their incidents, or the approvals and requests that have none.
    about_ids: tuple[str, ...]
    reason: StepReason

    def summary(self) -> str:
        why = {
            "unanswered": "nobody has answered",
            "failed": "the route before it failed",
            "ack_timeout": "the acknowledgement has run out",
        }
        return f"Escalated to the {self.route or 'default'} route: {why[self.reason]}"


class _PagerEvent(Payload):
    category = "system"
    writers = ("executor",)

    route: str | None
    # The incident that the pager's alert was opened under.
    about_id: str
    action: PagerAction


class PagerUpdated(_PagerEvent, event="pager_updated"):
    """A pager's alert was acknowledged or resolved."""

    def summary(self) -> str:
        return f"The alert on the {self.route or 'default'} route was {self.action}d"


class PagerUpdateFailed(_PagerEvent, event="pager_update_failed"):
    """An attempt to acknowledge or resolve a pager's alert failed."""

    summary_template = "The pager's alert was not {action}d: {error}"

    error: str
    retry_after_s: int = 0
    # Whether the route is no longer a pager, so that there is no other attempt.
    given_up: bool = False
