"""What arrived, and what was read in it."""

from datetime import datetime
from typing import Literal

from noema_core.events.envelope import Command, Payload
from noema_core.events.minds import Caller
from noema_core.sealing import SealedJson, SealedText
from noema_core.values import Trust, Value

AlertStatus = Literal["firing", "resolved"]


class Alert(Value):
    labels: dict[str, str]
    status: AlertStatus
    starts_at: datetime | None = None
    ends_at: datetime | None = None
    annotations: SealedJson = {}
    link: SealedText = ""

    @property
    def name(self) -> str:
        return self.labels.get("alertname", "unnamed")

    @property
    def changed_at(self) -> datetime | None:
        return self.starts_at if self.status == "firing" else self.ends_at


class ObservationReceived(Command):
    category = "perception"
    owner = "perception"
    record_kind = "observation"

    channel: str
    trust: Trust
    by: Caller
    actor: SealedText
    occurred_at: datetime
    conversation: SealedText = ""
    text: SealedText = ""
    alert: Alert | None = None

    def summary(self) -> str:
        if self.alert:
            return f"{self.channel} reported {self.alert.name} {self.alert.status}"
        return f"A {self.channel} arrived at {self.trust} trust"

    def describe(self) -> str:
        return f"{self.actor}: {self.text[:200]}" if self.text else self.summary()


class AlertState(Value):
    """One label set in one state. These are operational names, so they are not sealed."""

    series: str
    subject: str
    predicate: str
    value: AlertStatus
    labels: dict[str, str]


class AlertRead(Payload):
    category = "perception"
    writers = ("perception",)

    observation_id: str
    alert: AlertState
    occurred_at: datetime
    trust: Trust
    family: str

    def summary(self) -> str:
        return f"{self.alert.predicate} is {self.alert.value} for {self.alert.subject}"
