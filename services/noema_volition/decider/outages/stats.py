"""Measures each outage: the times to acknowledge and to recover, and whether it needed anybody."""

from collections import Counter
from datetime import datetime
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.events.approvals import ApprovalDenied, ApprovalGranted, ApprovalRequested
from noema_core.events.beliefs import BeliefSuperseded
from noema_core.events.commitments import (
    CommitmentDue,
    CommitmentFulfilled,
    IncidentClosed,
    IncidentEscalated,
    IncidentJoined,
)
from noema_core.events.envelope import Event
from noema_core.events.incidents import AlertSilenced, IncidentAcknowledged, IncidentOpened
from noema_core.events.outages import IncidentsGrouped, OutageAcknowledged, OutageEnded
from noema_core.events.perception import AlertChanged, AlertRead
from noema_core.events.plans import CapabilityRequested
from noema_volition.decider.analysis.survey import began_at
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.outages import LingeringAlert, OutageStats
from noema_volition.decider.state import Volition

_MAX_ALERT_NAMES = 100
_MAX_CONTINUED = 50

rules = Rules[Volition](
    __name__,
    owns="lingering_alerts outage_stats",
    reads="alarms incidents intentions outages plans wants",
)


def _earliest(*times: datetime | None) -> datetime | None:
    return min(filter(None, times), default=None)


def _latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def _added(counts: dict[str, int], more: dict[str, int]) -> dict[str, int]:
    return dict((Counter(counts) + Counter(more)).most_common(_MAX_ALERT_NAMES))


def _save(state: Volition, stats: OutageStats) -> None:
    """Works out the figures, and ends it if nothing is left to wait for."""
    if stats.escalated_at and stats.answered_at:
        waited = (stats.answered_at - stats.escalated_at).total_seconds()
        stats = stats.but(seconds_to_acknowledge=max(waited, 0.0))
    if stats.id in state.outages or state.lingering_alerts.count(stats.id):
        state.outage_stats.put(stats)
    elif stats.cleared_at is None or stats.no_recovery:
        state.outage_stats.put(stats.but(status="ended"))
    else:
        recovered = stats.but(
            status="recovered",
            seconds_to_recover=max((stats.cleared_at - stats.since).total_seconds(), 0.0),
            fixed_unattended=stats.wrote and not (stats.escalated_at or stats.answered_at),
        )
        state.outage_stats.put(recovered)


def _absorb(state: Volition, stats: OutageStats, other: OutageStats) -> OutageStats:
    for each in state.lingering_alerts.find(other.id):
        state.lingering_alerts.update(each.id, outage_id=stats.id)
    return stats.but(
        since=min(stats.since, other.since),
        escalated_at=_earliest(stats.escalated_at, other.escalated_at),
        answered_at=_earliest(stats.answered_at, other.answered_at),
        cleared_at=_latest(stats.cleared_at, other.cleared_at),
        no_recovery=stats.no_recovery or other.no_recovery,
        wrote=stats.wrote or other.wrote,
        alerts=_added(stats.alerts, other.alerts),
        continues=(*stats.continues, *other.continues)[-_MAX_CONTINUED:],
    )


@rules.on(CommitmentDue, IncidentOpened, IncidentJoined)
def _alerted(
    state: Volition, event: Event[CommitmentDue | IncidentOpened | IncidentJoined]
) -> None:
    incident, alarm = state.incidents[event.record_id], state.alarms.get(event.payload.belief_id)
    if incident.outage_id is None or alarm is None:
        return
    stats = state.outage_stats.get(incident.outage_id) or OutageStats(
        id=incident.outage_id, opened_at=event.at, since=began_at(incident)
    )
    # An alert counts once, however many incidents handle it.
    if alarm.name and alarm.last_incident_id is None and alarm.incident_ids == (incident.id,):
        stats = stats.but(alerts=_added(stats.alerts, {alarm.name: 1}))
    lingering = state.lingering_alerts.get(alarm.id)
    state.lingering_alerts.remove(alarm.id)
    earlier = state.outage_stats.get(lingering.outage_id) if lingering else None
    outage = state.outages.get(earlier.id) if earlier else None
    if earlier and not (outage and outage.open_ids):
        stats = _absorb(state, stats, earlier.but(continues=(*earlier.continues, earlier.id)))
        state.outage_stats.put(earlier.but(status="continued", continued_in=stats.id))
    _save(state, stats)


@rules.on(IncidentsGrouped)
def _grouped(state: Volition, event: Event[IncidentsGrouped]) -> None:
    move, since = event.payload, state.outages[event.record_id].since
    stats = state.outage_stats.get(move.outage_id)
    if stats is None:
        moved = filter(None, map(state.incidents.get, move.incident_ids))
        answered_at = _earliest(*(each.acknowledged_at for each in moved))
        stats = OutageStats(
            id=move.outage_id, opened_at=event.at, since=since, answered_at=answered_at
        )
    for merged in filter(None, map(state.outage_stats.get, move.merged_ids)):
        stats = _absorb(state, stats, merged)
        if merged.continues:
            # An earlier outage points to it.
            state.outage_stats.put(merged.but(status="continued", continued_in=stats.id))
        else:
            state.outage_stats.remove(merged.id)
    _save(state, stats.but(since=min(stats.since, since)))


def _note_first(state: Volition, outage_id: str | None, field: str, at: datetime) -> None:
    stats = state.outage_stats.get(outage_id)
    if stats and getattr(stats, field) is None:
        _save(state, stats.but(**{field: at}))


def _outage_of(incident: Incident | None) -> str | None:
    return incident.outage_id if incident else None


@rules.on(IncidentEscalated, ApprovalRequested, CapabilityRequested)
def _needed_a_person(state: Volition, event: Event[Any]) -> None:
    facts = event.payload.facts
    incident = state.incidents.get(facts.incident_id if facts else event.record_id)
    _note_first(state, _outage_of(incident), "escalated_at", event.at)


@rules.on(IncidentAcknowledged, OutageAcknowledged)
def _acknowledged(state: Volition, event: Event[IncidentAcknowledged | OutageAcknowledged]) -> None:
    outage_id = _outage_of(state.incidents.get(event.record_id)) or event.record_id
    _note_first(state, outage_id, "answered_at", event.at)


@rules.on(ApprovalGranted, ApprovalDenied)
def _decided(state: Volition, event: Event[ApprovalGranted | ApprovalDenied]) -> None:
    if plan := state.plans.first(event.payload.request_id):
        incident = state.incident_of_intention(plan.intention_id)
        _note_first(state, _outage_of(incident), "answered_at", event.at)


@rules.on(AlertSilenced)
def _silenced(state: Volition, event: Event[AlertSilenced]) -> None:
    alarm = state.alarms.get(event.payload.belief_id)
    for incident in map(state.incidents.get, alarm.incident_ids if alarm else ()):
        _note_first(state, _outage_of(incident), "answered_at", event.at)


@rules.on(IncidentClosed, CommitmentFulfilled)
def _closed(state: Volition, event: Event[IncidentClosed | CommitmentFulfilled]) -> None:
    incident = state.incidents.get(event.payload.incident_id)
    if incident is None or (stats := state.outage_stats.get(incident.outage_id)) is None:
        return
    alerts = [each for each in state.alarms_of(incident) if each.is_alert]
    # One that another incident handles is that one's to wait for.
    for each in (each for each in alerts if not (each.condition.stale or each.incident_ids)):
        lingering = LingeringAlert(id=each.id, outage_id=stats.id, series=each.series)
        state.lingering_alerts.put(lingering)
    cleared = incident.cleared
    stale = cleared is None and any(each.condition.stale for each in alerts)
    # A belief may stop being likely, and so end with no time of its own.
    lapsed = not (cleared or state.alarms_of(incident))
    cleared_at = cleared.at if cleared else event.at if lapsed else None
    writes = (each for each in incident.attempts if each.outcome == "executed" and each.target)
    stats = stats.but(
        cleared_at=_latest(stats.cleared_at, cleared_at),
        no_recovery=stats.no_recovery or stale or bool(cleared and cleared.no_recovery),
        # An incident may begin with the attempts of an earlier one.
        wrote=stats.wrote
        or any(e.started_at and e.started_at >= incident.opened_at for e in writes),
    )
    _save(state, stats)


@rules.on(OutageEnded)
def _ended(state: Volition, event: Event[OutageEnded]) -> None:
    if stats := state.outage_stats.get(event.record_id):
        _save(state, stats)


@rules.on(BeliefSuperseded)
def _cleared(state: Volition, event: Event[BeliefSuperseded]) -> None:
    if lingering := state.lingering_alerts.get(event.record_id):
        state.lingering_alerts.remove(lingering.id)
        stats, at = state.outage_stats[lingering.outage_id], min(event.payload.valid_to, event.at)
        _save(state, stats.but(cleared_at=_latest(stats.cleared_at, at)))


@rules.on(AlertRead, AlertChanged)
def _lost(state: Volition, event: Event[AlertRead | AlertChanged]) -> None:
    said = event.payload
    if isinstance(said, AlertRead):
        series, is_lost = said.alert.series, bool(said.no_recovery)
    else:
        series, is_lost = said.series, said.condition.stale
    for lingering in state.lingering_alerts.find(("series", series)) if is_lost else ():
        state.lingering_alerts.remove(lingering.id)
        _save(state, state.outage_stats[lingering.outage_id].but(no_recovery=True))
