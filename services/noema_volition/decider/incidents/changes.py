"""Recent changes to systems, by the mind or others. One may explain an alert or its end."""

import re
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.places import Place
from noema_core.events.assertions import ObservationRead
from noema_core.events.envelope import Event
from noema_core.events.execution import ToolFailed, ToolStarted, ToolWithheld
from noema_core.events.plans import StepEnded
from noema_volition.decider.records.incidents import RecentChange, ReportedChange
from noema_volition.decider.state import Volition

_MAX_KEPT = 200
_NAMES = re.compile(r"\w[\w.-]*\w|\w")

rules = Rules[Volition](
    __name__, owns="changes reported_changes", reads="incidents intentions plans wants"
)


def _record(state: Volition, change: RecentChange) -> None:
    state.changes.put(change)
    state.changes.remove_all(state.changes.first_queued("kept", len(state.changes) - _MAX_KEPT))


def _where(target: str, alerting: Place | None) -> dict[str, Any]:
    """On Kubernetes a target is cluster/namespace/kind/name, with the executor's cluster name."""
    parts = target.split("/")
    namespace = parts[-3] if len(parts) > 3 else ""
    if alerting is None:
        return {"namespace": namespace}
    where = alerting.model_dump(include={"environment", "cluster"})
    # An alert with no namespace is about the executor's default one, whatever that is named.
    return where | {"namespace": alerting.namespace and (namespace or alerting.namespace)}


@rules.on(ToolStarted)
def _written(state: Volition, event: Event[ToolStarted]) -> None:
    started = event.payload
    # A write with no target is only a message. One announced during a pause never starts.
    if started.target and not state.paused:
        restarts = started.capability == "service.restart"
        what = f"{started.target} was restarted" if restarts else f"{started.action} was run"
        names = (started.target.rpartition("/")[2],)
        intention = state.intentions.first(("request", started.request_id))
        incident = state.incident_of(intention.want_id) if intention else None
        place = incident.place if incident else None
        change = RecentChange(
            id=started.request_id,
            what=what,
            source_id=started.request_id,
            names=names,
            action=started.action,
            answered=place.key if place else "",
            **_where(started.target, place),
            at=event.at,
            wall_at=event.wall_at,
            ended_at=event.at,
        )
        _record(state, change)


@rules.on(StepEnded)
def _checked(state: Volition, event: Event[StepEnded]) -> None:
    plan = state.plans[event.payload.plan_id]
    for attempt in state.intentions[plan.intention_id].attempts[-1:] if plan.holds else ():
        state.changes.update(attempt.request_id, ended_at=event.at)


@rules.on(ToolFailed, ToolWithheld)
def _not_written(state: Volition, event: Event[ToolFailed | ToolWithheld]) -> None:
    state.changes.remove(event.payload.request_id)


@rules.on(ObservationRead)
def _reported(state: Volition, event: Event[ObservationRead]) -> None:
    if (change := event.payload.change) and not event.erased:
        names = change.subjects or tuple(dict.fromkeys(_NAMES.findall(change.signature.lower())))
        at = min(change.occurred_at or event.at, event.at)
        shown = change.model_dump(include={"subjects", "version", "author", "environment"})
        reported = ReportedChange(id=event.record_id, what=change.label, at=at, **shown)
        state.reported_changes.put(reported)
        details = change.model_dump(exclude={"label", "signature", "occurred_at", "subjects"})
        details |= {"what": change.label, "at": at, "wall_at": at - event.lag, "ended_at": at}
        _record(state, RecentChange(id=event.id, source_id=event.record_id, names=names, **details))
