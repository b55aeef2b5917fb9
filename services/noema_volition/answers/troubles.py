"""An incident, or an alert that has none yet. People do not tell the two apart."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from noema_core.domain.alerts.facts import AlertFacts, roughly
from noema_core.domain.alerts.figures import has_figure
from noema_core.domain.alerts.severity import rank_of
from noema_core.events.questions import Keys
from noema_core.events.replies import Citation
from noema_volition.answers.sheet import Sheet, cite, quoted
from noema_volition.decider.analysis.incident_facts import firing, with_current_facts
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.intentions import Attempt
from noema_volition.decider.state import Volition

_MAX_NAMED = 3
# An older figure must not pass for the present one.
_FRESH = timedelta(minutes=10)
_ENDINGS = {"fulfilled": "was dealt with", "resolved": "cleared", "dropped": "was dropped"}


@dataclass(frozen=True)
class Trouble:
    """Something that is wrong with one subject, or was."""

    subject: str
    alerts: tuple[AlertFacts, ...]
    # What is wrong, if it is no alert.
    seen: str
    since: datetime
    attempts: tuple[Attempt, ...]
    incident: Incident | None = None
    alarm: Alarm | None = None

    @classmethod
    def of(cls, it: Incident | Alarm) -> Self:
        if isinstance(it, Incident):
            since = min((each.since for each in it.alerts), default=it.opened_at)
            return cls(it.subject, it.alerts, it.seen, since, it.attempts, incident=it)
        alerts, since = ((it.facts,), it.facts.since) if it.facts else ((), it.known_since)
        return cls(it.subject, alerts, it.what, since, it.attempts, alarm=it)

    @property
    def severity(self) -> str:
        return self.alerts[0].severity if self.alerts else ""

    @property
    def is_over(self) -> bool:
        return bool(self.incident and not self.incident.live)

    @property
    def urgency(self) -> tuple[bool, int, float, datetime]:
        priority = getattr(self.incident or self.alarm, "priority", 0)
        quiet = bool(self.alarm and not self.alarm.actionable)
        return quiet, -rank_of(self.severity), -priority, self.since

    @property
    def what(self) -> str:
        return ", ".join(dict.fromkeys(each.name for each in self.alerts)) or self.seen

    @property
    def keys(self) -> Keys:
        ids: list[str | None] = [each.request_id for each in self.attempts]
        if it := self.incident:
            ids += (it.id, it.outage_id, it.want_id, *it.belief_ids)
        elif self.alarm:
            ids += (self.alarm.id, self.alarm.last_incident_id)
        labels = (value for each in self.alerts for value in each.labels.values())
        return Keys([self.subject, *(each.name for each in self.alerts), *labels], ids)

    @property
    def cites(self) -> tuple[Citation, ...]:
        own = [cite("incident", self.incident.id)] if self.incident else []
        own += [cite("belief", self.alarm.id)] if self.alarm else []
        return (*own, *(cite("step", each.request_id) for each in self.attempts[-_MAX_NAMED:]))

    @property
    def sources(self) -> list[str | None]:
        ids = [each.judged_in for each in self.attempts]
        if it := self.incident:
            ids += (it.found_by, it.concluded_in, *it.read_ids, *it.change_ids)
        return [*ids, *([self.alarm.read_id, self.alarm.reworded_in] if self.alarm else [])]


def current(state: Volition) -> list[Incident | Alarm]:
    return [*state.incidents, *(each for each in state.alarms if not each.incident_ids)]


def troubles(sheet: Sheet) -> list[Trouble]:
    """Those that the question is about: the current ones by urgency, then the latest to end."""
    state, live = sheet.state, current(sheet.state)
    ended = (each for each in sheet.past.incidents if each.id not in state.incidents)
    every = [*sorted(map(Trouble.of, live), key=lambda each: each.urgency), *map(Trouble.of, ended)]
    return sheet.question.narrow(every, lambda each: each.keys)


def refreshed(sheet: Sheet, trouble: Trouble) -> Trouble:
    """An incident's record may lag behind its alerts' words and the latest changes."""
    it = trouble.incident
    return Trouble.of(with_current_facts(sheet.state, it)) if it and it.live else trouble


def condition(sheet: Sheet, trouble: Trouble) -> str:
    """Such as "firing for 5m"."""
    incident, alarm = trouble.incident, trouble.alarm
    if incident and not incident.live:
        ending = _ENDINGS.get(incident.status, f"was {incident.status}")
        if incident.no_recovery:
            ending = f"ended with no sign of recovery ({incident.no_recovery})"
        ended = f" at {sheet.time(incident.closed_at)}" if incident.closed_at else ""
        return f"began at {sheet.time(trouble.since)}, and its incident {ending}{ended}"
    if incident and trouble.alerts and not firing(sheet.state, incident):
        return "not heard to fire now, and its incident is still open"
    if alarm and alarm.condition.stale:
        return "not heard of lately, and never resolved"
    lasted = f"{'firing' if trouble.alerts else 'open'} for {roughly(sheet.now - trouble.since)}"
    return lasted + ", silenced" * bool(alarm and alarm.silenced)


def headline(sheet: Sheet, trouble: Trouble, more: str = "") -> None:
    """One line: what is wrong, for how long, what was done and who has it."""
    trouble = refreshed(sheet, trouble)
    severity = f"[{trouble.severity}] " * bool(trouble.severity)
    labels = (pair for each in trouble.alerts[:_MAX_NAMED] for pair in each.labels.items())
    where = ", ".join(f"{k}={v}" for k, v in dict.fromkeys(labels) if v != trouble.subject)
    text = f"{severity}{trouble.subject}: {trouble.what}{where and f' ({where[:120]})'}"
    text += f", {condition(sheet, trouble)}"
    for alert in trouble.alerts[:1]:
        if words := alert.summary or alert.description:
            is_old = alert.worded_at and has_figure(words) and sheet.now - alert.worded_at > _FRESH
            text += f": {quoted(words)}"
            text += f" (as of {sheet.time(alert.worded_at)})" if is_old and alert.worded_at else ""
    parts = [text, *map(str, trouble.attempts[-1:])]
    if (it := trouble.incident) and it.live:
        parts += [f"Held: {it.held}"] * bool(it.held)
        parts += ["Escalated"] * (it.status == "escalated")
        parts += [f"{it.acknowledged_by} has it"] * bool(it.acknowledged_by)
    sheet.say(
        ". ".join(filter(None, (*parts, more))) + ".", *trouble.cites, sources=trouble.sources
    )
