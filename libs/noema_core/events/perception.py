"""What arrived from outside, and what perception read in alerts."""

from datetime import datetime
from typing import Literal

from noema_core.base.english import counted, with_article
from noema_core.base.sealing import SealedJson, SealedText
from noema_core.base.values import Trust, Value, WallTime
from noema_core.events.envelope import Command, Payload
from noema_core.events.minds import Caller

AlertStatus = Literal["firing", "resolved"]
# The channel of alerts that were polled from Alertmanager's API, not sent to the webhook.
POLLED = "alertmanager-api"
Scope = Literal["persistent", "transient", "unknown"]


class PerceptionEvent(Payload):
    """The base of the events that perception writes."""

    category = "perception"
    writers = ("perception",)


class Alert(Value):
    """An alert as its sender reported it."""

    labels: dict[str, str]
    status: AlertStatus
    starts_at: WallTime | None = None
    ends_at: WallTime | None = None
    annotations: SealedJson = {}
    link: SealedText = ""
    # From the webhook: the receiver that it was routed to, and the sender's own address.
    receiver: str = ""
    sender_url: SealedText = ""
    # Whether Alertmanager's API shows it as silenced.
    silenced: bool = False

    @property
    def name(self) -> str:
        return self.labels.get("alertname", "unnamed")

    @property
    def changed_at(self) -> datetime | None:
        return self.starts_at if self.status == "firing" else self.ends_at


class Fact(Value):
    """A statement that arrives already split into subject, predicate and value."""

    subject: SealedText
    predicate: SealedText
    value: SealedText
    # With None, the scope is inferred from the wording.
    scope: Scope | None = None

    def __str__(self) -> str:
        return f"{self.subject} {self.predicate} {self.value}"


class Excerpt(Value):
    """Where in a document an observation's text lies."""

    # Its name or path. A document with the same source and another digest replaces this one.
    source: SealedText
    digest: SealedText
    title: SealedText = ""
    part: int
    parts: int


class Happening(Value):
    """An event in another system. The observation's text describes it in words."""

    # Operational names, such as `github.deployment_status` and the thing deployed.
    type: str
    subject: str
    data: SealedJson = {}
    # Whether it may explain an alert that follows: a deploy does, and a comment does not.
    notable: bool = False


class ObservationReceived(Command, event="observation_received", record="observation"):
    """The gateway accepted a message, alert, fact, document part or external event."""

    category = "perception"
    owner = "perception"

    channel: str
    trust: Trust
    by: Caller
    actor: SealedText
    occurred_at: datetime
    conversation: SealedText = ""
    # The ids of the records that its conversation is about, as in an outage's thread.
    about: tuple[str, ...] = ()
    text: SealedText = ""
    alert: Alert | None = None
    fact: Fact | None = None
    excerpt: Excerpt | None = None
    happening: Happening | None = None
    # For an alert: whether resends that change nothing may follow it without being logged.
    resends_unlogged: bool = False
    # For a Watchdog that follows such resends: when the last of them came, if that is known.
    previous_at: datetime | None = None

    @property
    def in_conversation(self) -> bool:
        return self.channel == "message" and self.trust in ("user", "operator")

    def summary(self) -> str:
        if self.alert:
            return f"{self.channel} reported {self.alert.name} {self.alert.status}"
        return f"{with_article(self.channel).capitalize()} arrived at {self.trust} trust"

    def describe(self) -> str:
        said = self.text or str(self.fact or "")
        return f"{self.actor}: {said[:200]}" if said else self.summary()


class Sample(Value):
    """One value of one metric series."""

    metric: str
    labels: dict[str, str]
    value: float
    unit: str = ""
    at: datetime


class MetricsReceived(Command, event="metrics_received", record="observation"):
    """The samples in a metrics export that a prediction rests on. The others are not logged."""

    category = "perception"
    owner = "cognition"

    by: Caller
    samples: tuple[Sample, ...]

    def summary(self) -> str:
        return f"{counted(len(self.samples), 'metric series was', 'metric series were')} reported"


class AlertState(Value):
    """One label set in one state. These are operational names, so they are not sealed."""

    series: str
    subject: str
    predicate: str
    value: AlertStatus
    labels: dict[str, str]
    subject_kind: str = "service"
    # The pod whose name the subject was read from.
    pod: str = ""

    def __str__(self) -> str:
        return f"{self.predicate.removeprefix('alert:')} is {self.value} for {self.subject}"


class AlertCondition(Value):
    """What is known about a firing alert, beyond the fact that it fires."""

    # It has not been resent for too long.
    stale: bool = False
    # It is silenced in Alertmanager.
    silenced: bool = False
    # It fires because its query failed or found no data.
    query_failed: bool = False


class AlertRead(PerceptionEvent, event="alert_read"):
    """An alert began a new episode, or resolved. A mere resend does not write this."""

    summary_template = "{alert.predicate} is {alert.value} for {alert.subject}"

    observation_id: str
    alert: AlertState
    occurred_at: datetime
    trust: Trust
    family: str
    entity_id: str | None = None
    # The sender's own summary.
    note: SealedText = ""
    description: SealedText = ""
    runbook_url: SealedText = ""
    dashboard_url: SealedText = ""
    # Its other annotations.
    details: SealedText = ""
    link: SealedText = ""
    condition: AlertCondition = AlertCondition()
    # Why the alert was resolved, if that was not because the problem ended.
    no_recovery: str = ""
    # Whether Noema raised it itself, because alerts may not be reaching it.
    own: bool = False
    # The id of the exact label set received, if it differs from the alert's series.
    copy_id: str | None = None
    # When the alert was received, which may be long before it was read.
    heard_at: datetime | None = None


class AlertCopyRead(PerceptionEvent, event="alert_copy_read"):
    """One replica's copy of an alert changed, but the alert as a whole did not."""

    summary_template = "A copy of an alert changed, and the alert did not"

    observation_id: str
    copy_id: str
    # The series that it now fires under, if any.
    series: str | None = None


class AlertReworded(PerceptionEvent, event="alert_reworded"):
    """A firing alert was resent with another summary or description, such as a newer value."""

    summary_template = "A firing alert was resent in other words"

    series: str
    note: SealedText
    description: SealedText


class AlertChanged(PerceptionEvent, event="alert_changed"):
    """A firing alert went stale, or its silence or its query's failure began or ended."""

    series: str
    condition: AlertCondition

    def summary(self) -> str:
        holding = [name.replace("_", " ") for name, holds in self.condition if holds]
        return f"A firing alert's condition is now: {', '.join(holding) or 'normal'}"


class AlertForgotten(PerceptionEvent, event="alert_forgotten"):
    """An alert has been stale for a week, and is no longer kept. If it is sent again, it is new."""

    summary_template = "A stale alert was forgotten"

    series: str
