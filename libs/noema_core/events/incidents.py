"""Incidents that are only escalated, what people do about incidents, and silences."""

from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.names import ServiceName
from noema_core.base.sealing import SealedText
from noema_core.base.values import Duration, Json
from noema_core.domain.alerts.subjects import FORMER_SUBJECT_LABELS
from noema_core.domain.definition.commitments import Pattern
from noema_core.events.commitments import VolitionCommand, VolitionEvent
from noema_core.events.minds import Caller

Origin = Literal[
    "alert",
    "belief",
    "schedule",
    "deadline",
    "unmatched",
    "held_back",
    "unfixed",
    "request",
    "monitoring",
]
# With `close_deferred`, a person closed what cannot end yet, which only acknowledges it.
ResponseKind = Literal["acknowledged", "handed_over", "closed", "close_deferred"]
# What a pause is about, in the list of what people did.
WHOLE_MIND = "mind"
MOST_SILENCES, LONGEST_SILENCE = 100, timedelta(days=90)
# Volition writes a command that an operator gave in a message.
_ALSO_IN_WORDS: tuple[ServiceName, ...] = ("gateway", "volition")


class IncidentOpened(VolitionEvent, event="incident_opened", record="incident"):
    """An incident was opened only to be escalated. The mind will not work on it."""

    summary_template = "Opened an incident for {subject}"

    origin: Origin
    subject: str
    labels: dict[str, str] = {}
    belief_id: str | None = None
    responsibility: str = ""
    route: str | None = None
    # The intention or commitment that ran into trouble, if no trigger opened it.
    source_id: str | None = None

    def copies(self) -> list[str]:
        return [id for id in (self.belief_id, self.source_id) if id]


class IncidentCommand(VolitionCommand):
    """The base of what people do about an incident, or about a whole outage."""

    # An incident's id or an outage's.
    incident_id: str
    note: SealedText = ""


class OwnerCommand(IncidentCommand):
    """The base of the commands that are refused if someone else has the incident."""

    take_over: bool = False


class AcknowledgementGiven(OwnerCommand, event="acknowledgement_given"):
    """An operator asked to take an incident or an outage."""

    summary_template = "An operator acknowledged an incident"
    writers = _ALSO_IN_WORDS


class HandoverRequested(OwnerCommand, event="handover_requested"):
    """An operator asked to hand an incident or an outage to someone else."""

    summary_template = "An operator asked to hand an incident over"

    to: SealedText


class CloseRequested(OwnerCommand, event="close_requested"):
    """An operator asked to close an incident or an outage. The note is the reason."""

    summary_template = "An operator asked to close an incident"


class NoteGiven(IncidentCommand, event="note_given"):
    """An operator sent a note on an incident or an outage, which may have ended."""

    summary_template = "An operator sent a note"


class Acknowledged(VolitionEvent):
    """The base of the events by which an incident or an outage gets an owner."""

    by: Caller
    note: SealedText = ""
    kind: ResponseKind = "acknowledged"
    # Who it was handed to.
    to: SealedText = ""

    @property
    def owner(self) -> str:
        return self.to or self.by.name

    def _in_words(self, by: str, to: str) -> str:
        return {
            "acknowledged": f"Acknowledged{by}",
            "handed_over": f"Handed over{to}{by}",
            "closed": f"Closed{by}",
            "close_deferred": f"Closed{by} before it was over, which counts as acknowledging it",
        }[self.kind]

    def summary(self) -> str:
        return self._in_words("", "")

    def describe(self) -> str:
        done = self._in_words(f" by {self.by.name}", f" to {self.to}")
        return f"{done}: {self.note}" if self.note else done


class IncidentAcknowledged(
    Acknowledged, event="incident_acknowledged", record="incident", id="incident_id"
):
    """A person took, handed over or closed an incident, which stops its reminders."""

    incident_id: str


class NoteAdded(VolitionEvent, event="note_added", record="incident", id="about_id"):
    """A note was added to an incident or an outage."""

    summary_template = "A note was added"

    about_id: str
    by: Caller
    note: SealedText

    def describe(self) -> str:
        return f"Note by {self.by.name}: {self.note}"


class SilenceRequested(VolitionCommand, event="silence_requested"):
    """An operator asked for a silence."""

    summary_template = "An operator asked to silence {match.subject}"
    writers = _ALSO_IN_WORDS

    match: Pattern
    lasts: Duration
    reason: SealedText = ""


class SilenceLiftRequested(VolitionCommand, event="silence_lift_requested"):
    """An operator asked to end a silence early."""

    summary_template = "An operator asked to lift a silence"
    writers = _ALSO_IN_WORDS

    silence_id: str


class SilenceBegan(VolitionEvent, event="silence_began", record="silence"):
    """A silence that an operator asked for took effect."""

    version = 2
    summary_template = "{match.subject} is silenced until {until:%Y-%m-%d %H:%M} UTC"

    match: Pattern
    until: datetime
    by: Caller
    reason: SealedText = ""
    # The silence also matches an alert by the subject that these labels give it.
    subject_labels: tuple[str, ...] = ()

    @classmethod
    def upgraded(cls, payload: Json, version: int) -> Json:
        return payload | {"subject_labels": list(FORMER_SUBJECT_LABELS)}


class _SilenceChange(VolitionEvent, record="silence", id="silence_id"):
    silence_id: str


class AlertSilenced(_SilenceChange, event="alert_silenced"):
    """A silence covered a firing alert or another trigger."""

    summary_template = "Silenced a trigger"

    belief_id: str
    subject: SealedText
    what: SealedText

    def copies(self) -> list[str]:
        return [self.belief_id]

    def describe(self) -> str:
        return f"Silenced {self.what} for {self.subject}"


class ScheduleSilenced(_SilenceChange, event="schedule_silenced"):
    """A silence skipped a scheduled run, which is not made up for later."""

    summary_template = "Silenced a run of {responsibility}"

    commitment_id: str
    responsibility: str
    subject: str


class SilenceEnded(_SilenceChange, event="silence_ended"):
    """A silence expired or was lifted."""

    status: Literal["expired", "revoked"]

    def summary(self) -> str:
        return self.status.capitalize()
