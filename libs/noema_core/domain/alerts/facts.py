from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

from pydantic import Field

from noema_core.base.clock_steps import ClockSteps
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.domain.alerts.figures import has_figure
from noema_core.domain.diagnosis import ModelConclusion, OutageCause

# A problem that begins this many times in an hour is flapping.
FLAPS = 3
MAX_LINES = 5
_FIGURES_CURRENT_FOR = timedelta(minutes=10)
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


class AlertFacts(Value):
    """What people are told about one alert."""

    name: str
    severity: str = ""
    # Only the labels that tell it from similar alerts.
    labels: dict[str, str] = {}
    summary: SealedText = ""
    description: SealedText = ""
    # When the sender gave those two.
    worded_at: datetime | None = None
    # Its other annotations, as they were when it began.
    details: SealedText = ""
    runbook_url: SealedText = ""
    dashboard_url: SealedText = ""
    # The sender's own page for it.
    source_url: SealedText = ""
    since: datetime


class Facts(Value):
    """What people are told of an incident: in a notice, an approval, the report or a prompt."""

    incident_id: str
    subject: str
    subject_kind: str = "service"
    severity: str = ""
    priority: float = 0.5
    # What opened the incident, if that was not an alert.
    seen: SealedText = ""
    # The most severe few, and how many more there are.
    alerts: tuple[AlertFacts, ...] = ()
    more_alerts: int = 0
    # How many times the problem has begun within an hour, this time included.
    occurrence: int = 1
    changes: tuple[SealedText, ...] = ()
    tried: tuple[SealedText, ...] = ()
    found: tuple[SealedText, ...] = ()
    # The cause of the outage that it is in.
    cause: OutageCause | None = None
    # When this alert was last seen on this subject, and what was done then.
    history: str = ""
    model_conclusion: ModelConclusion | None = Field(default=None, exclude_if=lambda it: it is None)
    # Where a document that the mind was given says what to do about its alert.
    runbook_section_id: str | None = Field(default=None, exclude_if=lambda it: it is None)

    @property
    def alert_name(self) -> str:
        return self.alerts[0].name if self.alerts else ""

    def lines(self, now: datetime | None, steps: ClockSteps) -> Iterator[tuple[str, str]]:
        """Yields (heading, text). With no `now`, no line says that an alert still fires."""
        if cause := self.cause:
            yield "Cause" if cause.is_firm else "Likely cause", cause.finding
            yield from listed("Evidence", cause.evidence)
        if self.model_conclusion and not (cause and cause.conclusive):
            yield self.model_conclusion.line
        said: set[tuple[str, str]] = set()
        for alert in self.alerts:
            yield "Alert", self._headline(alert, now, steps)
            labels = ", ".join(f"{name}={value}" for name, value in alert.labels.items())
            for line in (
                ("Labels", labels),
                ("Summary", _dated(alert.summary, alert.worded_at, now, steps)),
                ("Description", _dated(alert.description, alert.worded_at, now, steps)),
                ("Details", alert.details),
                ("Runbook", alert.runbook_url),
                ("Dashboard", alert.dashboard_url),
                ("Source", alert.source_url * (alert is self.alerts[0])),
            ):
                if line[1] and line not in said:
                    said.add(line)
                    yield line
        if self.more_alerts:
            yield "Alert", f"{self.more_alerts} more"
        if self.seen and not self.alerts:
            yield "Seen", self.seen
        if self.occurrence > 1:
            yield "Again", nth_time(self.occurrence) + " (flapping)" * (self.occurrence >= FLAPS)
        if self.history:
            yield "History", self.history
        yield from listed("Changed", self.changes)
        yield from listed("Tried", self.tried)
        yield from listed("Found", self.found)

    def _headline(self, alert: AlertFacts, now: datetime | None, steps: ClockSteps) -> str:
        severity = f" ({alert.severity})" * bool(alert.severity)
        about = f"{self.subject_kind} {self.subject}"
        if self.subject_kind == "monitoring":
            about = "the way that alerts take to Noema"
        elif self.subject_kind == "unknown":
            about = "a subject that its labels do not name"
        began = f"{steps.to_wall(alert.since):%Y-%m-%d %H:%M} UTC"
        lasted = f"firing for {roughly(now - alert.since)}, since" if now else "began"
        return f"{alert.name}{severity} on {about}, {lasted} {began}"


def _dated(text: str, at: datetime | None, now: datetime | None, steps: ClockSteps) -> str:
    """An old figure must not pass for the present one."""
    if not (at and now and now - at > _FIGURES_CURRENT_FOR and has_figure(text)):
        return text
    # In front, where it is not lost when a long text is cut.
    return f"(as of {steps.to_wall(at):%Y-%m-%d %H:%M} UTC) {text}"


def listed(heading: str, parts: Iterable[str]) -> Iterator[tuple[str, str]]:
    """A line for each of the first few distinct parts, and one that counts the rest."""
    distinct = list(dict.fromkeys(filter(None, parts)))
    yield from ((heading, part) for part in distinct[:MAX_LINES])
    if len(distinct) > MAX_LINES:
        yield heading, f"{len(distinct) - MAX_LINES} more"


def nth_time(count: int) -> str:
    ordinal = f"{_ORDINALS[count - 1]} time" if count <= len(_ORDINALS) else f"{count} times"
    return f"{ordinal} in an hour"


def roughly(duration: timedelta) -> str:
    seconds = max(0, round(duration.total_seconds()))
    if seconds < 60:
        return f"{seconds}s"
    hours, minutes = divmod(seconds // 60, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h")] if days else [(hours, "h"), (minutes, "m")]
    return " ".join(f"{count}{unit}" for count, unit in parts if count)
