"""What binds a mind, and the incidents that its responsibilities open."""

from datetime import datetime
from typing import Literal

from noema_core.definition.commitments import Commitment, Responsibility
from noema_core.events.envelope import Payload
from noema_core.sealing import SealedText


class VolitionEvent(Payload):
    category = "volition"
    writers = ("volition",)


class CommitmentCreated(VolitionEvent):
    record_kind = "commitment"

    terms: Commitment | Responsibility
    weight: float

    def summary(self) -> str:
        if isinstance(self.terms, Responsibility):
            return f"Responsible for {self.terms.name}"
        unless = " unless approved" if self.terms.unless else ""
        return f"Bound by {self.terms.name} to refrain{unless}"


class CommitmentRevoked(VolitionEvent):
    record_kind = "commitment"
    record_field = "commitment_id"

    commitment_id: str
    status: Literal["revoked", "superseded"]

    def summary(self) -> str:
        return f"Since {self.status}"


class CommitmentDue(VolitionEvent):
    """A responsibility came due. This opens an incident, which takes the event's id."""

    record_kind = "incident"

    commitment_id: str
    responsibility: str
    belief_id: str
    subject: str
    labels: dict[str, str]

    def summary(self) -> str:
        return f"{self.responsibility} came due for {self.subject}"


class CommitmentHeldBack(VolitionEvent):
    """A responsibility would be due but for its cooldown or cap."""

    commitment_id: str
    responsibility: str
    belief_id: str
    subject: str
    until: datetime

    def summary(self) -> str:
        return f"{self.responsibility} leaves {self.subject} alone until {self.until:%H:%M} UTC"


class _IncidentChange(VolitionEvent):
    record_kind = "incident"
    record_field = "incident_id"

    incident_id: str


class IncidentJoined(_IncidentChange):
    belief_id: str

    def summary(self) -> str:
        return "Another alert joined the incident"


class IncidentEscalated(_IncidentChange):
    subject: str
    reason: str
    # The name of the webhook that it goes to. None is the default one.
    route: str | None = None
    seen: SealedText = ""
    tried: tuple[SealedText, ...] = ()
    found: tuple[SealedText, ...] = ()
    # How many notices of this incident came before it.
    repeat: int = 0

    def summary(self) -> str:
        return f"{self.subject} needs a person: {self.reason}"


class CommitmentFulfilled(_IncidentChange):
    """The incident was dealt with. The responsibility stands."""

    def summary(self) -> str:
        return "The incident was dealt with"


class IncidentClosed(_IncidentChange):
    status: Literal["resolved", "dropped"]
    reason: str

    def summary(self) -> str:
        return f"The incident closed: {self.reason}"
