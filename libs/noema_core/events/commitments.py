"""What binds a mind, and the incidents that its responsibilities open."""

from datetime import datetime
from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.base.values import Json, WallTime
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.domain.definition.commitments import Pattern, Responsibility, Terms
from noema_core.domain.definition.upcasting import upcast_terms
from noema_core.events.envelope import Payload
from noema_core.events.minds import OperatorCommand


class VolitionEvent(Payload):
    """The base of the events that volition writes."""

    category = "volition"
    writers = ("volition",)


class VolitionCommand(OperatorCommand):
    """The base of the commands that volition answers."""

    owner = "volition"
    answered = True


class CommitmentGiven(VolitionCommand, event="commitment_given"):
    """An operator sent a commitment or a responsibility to the API."""

    version = 2
    summary_template = "An operator gave the commitment {terms.name}"

    terms: Terms

    @classmethod
    def upgraded(cls, payload: Json, version: int) -> Json:
        return payload | {"terms": upcast_terms(payload["terms"])}


class CommitmentWithdrawn(VolitionCommand, event="commitment_withdrawn"):
    """An operator asked to revoke a commitment that does not come from the mind file."""

    summary_template = "An operator withdrew a commitment"

    commitment_id: str
    # The event that gave it.
    given_id: str


class CommitmentCreated(VolitionEvent, event="commitment_created", record="commitment"):
    """The mind took on a commitment: from its file, from the API, or as its own promise."""

    version = 2

    terms: Terms
    weight: float
    # The command that gave it. None if it comes from the mind file.
    given_id: str | None = None
    # For the mind's own promise: the message that it answers, or its decision to ask first.
    promised_in: str | None = None

    @classmethod
    def upgraded(cls, payload: Json, version: int) -> Json:
        return payload | {"terms": upcast_terms(payload["terms"])}

    def summary(self) -> str:
        if isinstance(self.terms, Responsibility):
            return f"Responsible for {self.terms.name}"
        if self.terms.polarity == "do":
            return f"Bound by {self.terms.name} to act"
        unless = " unless approved" if self.terms.unless else ""
        return f"Bound by {self.terms.name} to refrain{unless}"


class _CommitmentChange(VolitionEvent, record="commitment", id="commitment_id"):
    commitment_id: str


class CommitmentRevoked(_CommitmentChange, event="commitment_revoked"):
    """A commitment was revoked or superseded, expired, or turned out to be impossible."""

    summary_template = "Since {status}"

    status: Literal["revoked", "superseded", "expired", "impossible"]


class PromiseDeclined(VolitionEvent, event="promise_declined"):
    """The mind made no hold. Only older logs have it: see `instructions_answered`."""

    summary_template = "Made no promise: {reason}"

    observation_id: str
    reason: str


class CommitmentLifted(_CommitmentChange, event="commitment_lifted"):
    """A refrain's conditions do not hold, so it does not bind for now."""

    summary_template = "Not binding for now: its conditions do not hold"

    # These keep the lift from applying to a refrain that is given anew with other conditions.
    name: str
    conditions: tuple[Pattern, ...]


class CommitmentImposed(_CommitmentChange, event="commitment_imposed"):
    """A lifted refrain's conditions hold again, so it binds again."""

    summary_template = "Binding: its conditions hold"


class CommitmentKept(VolitionCommand, event="commitment_kept"):
    """An operator said that someone has done what a commitment calls for."""

    summary_template = "An operator said that a commitment has been kept"

    commitment_id: str


class CommitmentDischarged(_CommitmentChange, event="commitment_discharged"):
    """A commitment ended as fulfilled, because an operator said that it was kept."""

    summary_template = "Fulfilled, by an operator's word"


class CommitmentBroken(_CommitmentChange, event="commitment_broken"):
    """A commitment was still not fulfilled 15 minutes after its deadline."""

    summary_template = "Broken: its deadline has passed"


class CommitmentConflict(VolitionEvent, event="commitment_conflict", record="conflict"):
    """A refrain forbids what another commitment calls for. Both stay in force."""

    summary_template = "Two commitments conflict: {reason}"

    do_id: str
    refrain_id: str
    reason: str


class CommitmentDue(VolitionEvent, event="commitment_due", record="incident"):
    """A commitment came due. This opens an incident, which takes the event's id."""

    summary_template = "{responsibility} came due for {subject}"

    commitment_id: str
    responsibility: str
    origin: Literal["alert", "belief", "schedule", "deadline"] = "alert"
    belief_id: str | None = None
    subject: str
    labels: dict[str, str] = {}
    route: str | None = None
    # Whether the trouble had ended and has begun again.
    returned: bool = False
    # Whether it takes over from an incident that people were told of.
    took_over: bool = False

    def copies(self) -> list[str]:
        return [self.belief_id] if self.belief_id else []


class CommitmentRescheduled(VolitionEvent, event="commitment_rescheduled"):
    """The wall clock stepped, which moved the time at which a commitment comes due."""

    commitment_id: str
    due_at: WallTime

    def summary(self) -> str:
        return f"After a step of the clock, a commitment is due at {self.due_at:%Y-%m-%d %H:%M} UTC"


class CommitmentHeldBack(VolitionEvent, event="commitment_held_back"):
    """A responsibility would be due but for its cooldown or cap."""

    summary_template = "{responsibility} leaves {subject} alone until {until:%H:%M} UTC"

    commitment_id: str
    responsibility: str
    belief_id: str
    subject: str
    until: datetime
    # Whether the trouble had ended and has begun again.
    returned: bool = False
    # Whether it is another kind of alert than the last incident had, or a more severe one.
    is_news: bool = False


class IncidentChange(VolitionEvent, record="incident", id="incident_id"):
    """The base of the events that change an incident."""

    incident_id: str


class IncidentJoined(IncidentChange, event="incident_joined"):
    """Another alert was added to an open incident."""

    summary_template = "Another alert joined the incident"

    belief_id: str


class IncidentEscalated(IncidentChange, event="incident_escalated"):
    """An incident needs a person. It is written again for each reminder."""

    summary_template = "{subject} needs a person: {reason}"

    subject: str
    reason: str
    # The name of the webhook that it goes to. None is the default one.
    route: str | None = None
    seen: SealedText = ""
    tried: tuple[SealedText, ...] = ()
    found: tuple[SealedText, ...] = ()
    # How many notices of this incident came before this one, since its last change.
    repeat: int = 0
    # The rest of what people are told, besides what was seen, tried and found.
    facts: Facts | None = None
    # An approval that still awaits an answer, and its action.
    approval_id: str | None = None
    awaits: str = ""
    dry_run: DryRun | None = None
    paused: bool = False
    # Whether `reason` only says what the incident is waiting for at present.
    stalled: bool = False
    # Its earlier severity, if that has risen since the last notice.
    rose_from: str = ""


class IncidentReported(IncidentChange, event="incident_reported"):
    """An incident returned or ended, and people are told, though nobody needs to act."""

    summary_template = "Reported that it {news}: {reason}"

    news: Literal["returned", "ended"]
    reason: str
    route: str | None = None
    facts: Facts | None = None
    # If false, it goes only to those who were told of the incident.
    to_everyone: bool = False
    # Whether it can wait for the morning, whatever its severity.
    quiet: bool = False
    # Whether the incident ends while its alert still fires.
    fires_on: bool = False


class FixJudged(IncidentChange, event="fix_judged"):
    """The mind judged whether a write helped, by what became of the alert afterwards."""

    request_id: str
    # None if the records do not show whether it did.
    helped: bool | None
    seen: SealedText

    def summary(self) -> str:
        verdicts = {True: "helped", False: "did not help", None: "is not known to have helped"}
        return f"The action {verdicts[self.helped]}"

    def describe(self) -> str:
        return f"{self.summary()}: {self.seen}"


class CommitmentFulfilled(IncidentChange, event="commitment_fulfilled"):
    """An incident was dealt with. A responsibility stays, and any other commitment ends."""

    summary_template = "The incident was dealt with"

    commitment_id: str


class IncidentClosed(IncidentChange, event="incident_closed"):
    """An incident ended without being fulfilled: it was resolved, dropped or silenced."""

    summary_template = "The incident closed: {reason}"

    status: Literal["resolved", "dropped", "silenced"]
    reason: str
