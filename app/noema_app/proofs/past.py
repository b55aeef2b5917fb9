"""Reads alerts, requests and their outcomes from events: a mind's own, or a replay's."""

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

import orjson

from noema_core.base.values import Json
from noema_core.domain.authority.capabilities import Capability
from noema_core.events import approvals
from noema_core.events.commitments import CommitmentDue, FixJudged, IncidentEscalated
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import ToolExecuted, ToolFailed, ToolStarted
from noema_core.events.grants import GrantOffered
from noema_core.events.incidents import IncidentOpened, SilenceRequested
from noema_core.events.instructions import PausedByMessage
from noema_core.events.investigations import InvestigationCompleted
from noema_core.events.minds import MindConfigured, MindPaused, MindResumed
from noema_core.events.perception import AlertChanged, AlertRead, ObservationReceived
from noema_core.events.plans import ActionRequested

_MAX_OUTPUT_BYTES = 4000
_MAX_KEPT = 5000


@dataclass
class Episode:
    """One alert, from when it fired until it ended."""

    series: str
    name: str
    subject: str
    labels: dict[str, str]
    starts_at: datetime
    fired_at: datetime
    ended_at: datetime | None = None
    # False if it went stale, or began again, with no resolve.
    resolved: bool = False

    def fires_at(self, moment: datetime) -> bool:
        return self.fired_at <= moment and (self.ended_at is None or moment <= self.ended_at)


@dataclass
class Request:
    """A write that was put to people or allowed, and what came of it."""

    id: str
    at: datetime
    capability: str
    target: str
    parameters: Json
    # Both are empty unless it was for an alert.
    alert: str = ""
    subject: str = ""
    incident_id: str | None = None
    decision: Literal["allowed", "unanswered", "approved", "changed", "denied"] = "allowed"
    approvals: int = 0
    answered_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    failed: bool = False
    helped: bool | None = None

    @property
    def action(self) -> tuple[str, str]:
        return self.capability, self.target

    def is_for(self, episode: Episode) -> bool:
        if self.alert:
            is_about = (self.alert, self.subject) == (episode.name, episode.subject)
        else:
            is_about = self.target.rpartition("/")[2] == episode.subject.lower()
        return is_about and episode.fires_at(self.at)


@dataclass
class Reading:
    """What a read returned. The output is None if it failed."""

    at: datetime
    capability: str
    target: str
    output: Json | None


@dataclass
class Opening:
    """An incident that an alert opened."""

    at: datetime
    subject: str
    escalated: bool = False


@dataclass
class Past:
    """What happened from `since` on."""

    since: datetime
    capabilities: Mapping[str, Capability]
    episodes: list[Episode] = field(default_factory=list)
    requests: dict[str, Request] = field(default_factory=dict)
    openings: dict[str, Opening] = field(default_factory=dict)
    readings: deque[Reading] = field(default_factory=lambda: deque(maxlen=_MAX_KEPT))
    # Commands, changes and findings that a replay gives again as they were.
    given: deque[Event[Payload]] = field(default_factory=lambda: deque(maxlen=_MAX_KEPT))
    redacted: int = 0
    reconfigured_at: datetime | None = None
    _firing: dict[str, Episode] = field(default_factory=dict)
    _about: dict[str, tuple[str, str, str]] = field(default_factory=dict)

    def read(self, events: Iterable[Event[Payload]]) -> None:
        for event in events:
            if event.at >= self.since:
                self._note(event)

    def _note(self, event: Event[Payload]) -> None:
        match payload := event.payload:
            case AlertRead() if not payload.own:
                self._note_alert(event, payload)
            case AlertChanged() if payload.condition.stale:
                self._end(payload.series, event.at, resolved=False)
            case CommitmentDue() | IncidentOpened() if payload.labels:
                self.openings[event.id] = Opening(event.at, payload.subject)
            case IncidentEscalated() if payload.incident_id in self.openings:
                self.openings[payload.incident_id].escalated = True
            case ActionRequested(facts=facts) if facts and facts.alerts:
                self._about[event.id] = facts.alert_name, facts.subject, facts.incident_id
            case approvals.ApprovalRequested() | approvals.ActionAuthorised():
                self._note_ruling(event, payload.action)
            case ToolExecuted() | ToolFailed() if not self._writes(payload.capability):
                output = payload.output if isinstance(payload, ToolExecuted) else None
                output = {} if len(orjson.dumps(output)) > _MAX_OUTPUT_BYTES else output
                self.readings.append(Reading(event.at, payload.capability, payload.target, output))
            case MindConfigured():
                self.reconfigured_at = event.at
            case MindPaused() | MindResumed() | SilenceRequested() | GrantOffered():
                self.given.append(event)
            case PausedByMessage():
                self.given.append(replace(event, payload=MindPaused(by=payload.by)))
            case InvestigationCompleted():
                self.given.append(event)
            case ObservationReceived(happening=happening) if happening and happening.notable:
                self.given.append(event)
            case _ if request := self.requests.get(getattr(payload, "request_id", "")):
                _note_outcome(request, event)

    def _writes(self, name: str) -> bool:
        return name in self.capabilities and self.capabilities[name].access == "write"

    def _end(self, series: str, at: datetime, *, resolved: bool) -> None:
        if episode := self._firing.pop(series, None):
            episode.ended_at, episode.resolved = at, resolved

    def _note_alert(self, event: Event[Payload], read: AlertRead) -> None:
        alert, at = read.alert, read.heard_at or event.at
        self._end(alert.series, at, resolved=alert.value == "resolved")
        if alert.value == "firing" and event.erased:
            self.redacted += 1
        elif alert.value == "firing":
            name = alert.predicate.removeprefix("alert:")
            episode = Episode(alert.series, name, alert.subject, alert.labels, read.occurred_at, at)
            self.episodes.append(episode)
            self._firing[alert.series] = episode

    def _note_ruling(self, event: Event[Payload], action: approvals.Action) -> None:
        id = action.request_id
        if not self._writes(action.capability) or (event.erased and id not in self.requests):
            return
        asked = Request(
            id,
            event.at,
            action.capability,
            action.target,
            action.parameters,
            *self._about.pop(id, ("", "", None)),
        )
        request = self.requests.setdefault(id, asked)
        if isinstance(event.payload, approvals.ApprovalRequested):
            request.decision, request.approvals = "unanswered", request.approvals + 1


def _note_outcome(request: Request, event: Event[Payload]) -> None:
    match payload := event.payload:
        case approvals.ApprovalGranted():
            request.decision = "changed" if payload.changed else "approved"
            request.answered_at = event.at
        case approvals.ApprovalDenied():
            request.decision, request.answered_at = "denied", event.at
        case ToolStarted():
            request.started_at = event.at
        case ToolExecuted() | ToolFailed():
            request.ended_at, request.failed = event.at, isinstance(payload, ToolFailed)
        case FixJudged():
            request.helped = payload.helped
