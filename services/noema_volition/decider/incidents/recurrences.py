"""Counts how often incidents open and problems return, for rate limits and flap detection."""

from datetime import datetime, timedelta

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.severity import rank_of
from noema_core.domain.definition.commitments import Responsibility
from noema_core.events import commitments, incidents
from noema_core.events.envelope import Event
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import Incident, Recurrence
from noema_volition.decider.state import Volition

# The largest allowed `max_per_hour`.
_MAX_KEPT = 10_000

# Folds after `incident_state`, which creates the incident that is counted here.
rules = Rules[Volition](
    __name__,
    owns="recurrences",
    writes="incidents",
    reads="alarms commitments",
    folds_after="incident_state",
)


def has_returned(state: Volition, history: Recurrence | None, alarm: Alarm, name: str) -> bool:
    """Whether the alarm is a new episode that began after the last incident's alarms all ended."""
    is_new = alarm.last_incident_id is None and name not in alarm.held_back
    others = (id for id in (history.belief_ids if history else ()) if id != alarm.id)
    is_known = history is not None and alarm.name in history.alert_names
    return is_known and is_new and not any(id in state.alarms for id in others)


def is_new_or_worse(history: Recurrence | None, alarm: Alarm) -> bool:
    """Whether the alarm is more severe than the last incident, or has a name that it did not."""
    if history is None or alarm.facts is None:
        return False
    worse = alarm.rank > rank_of(history.severity)
    return worse or alarm.name not in history.alert_names


def _recent(times: tuple[datetime, ...], now: datetime) -> tuple[datetime, ...]:
    return tuple(at for at in times if at > now - HOUR)[-_MAX_KEPT:]


def _note_opening(
    state: Volition, incident: Incident, *, returned: bool, kept_for: timedelta = HOUR
) -> int:
    """Returns how many times the problem has begun within an hour."""
    now, history = incident.opened_at, state.recurrences.get(incident.key)
    needless = state.recurrences.queued_by({"needed": now})
    state.recurrences.remove_all(old for old in needless if old.id != incident.key)
    began_at = _recent(history.began_at, now) if history else ()
    if not began_at or returned:
        began_at += (now,) * bool(incident.belief_ids)
    state.recurrences.put(
        Recurrence(
            id=incident.key,
            opened_at=(*_recent(history.opened_at if history else (), now), now),
            called_off_at=_recent(history.called_off_at if history else (), now),
            began_at=began_at,
            belief_ids=incident.belief_ids,
            alert_names=incident.alert_names,
            needed_until=now + kept_for,
        )
    )
    return max(1, len(began_at))


def note_return(state: Volition, incident: Incident, belief_id: str, now: datetime) -> int:
    """Counts a problem that returns while its incident is open. Returns the hour's count."""
    history = state.recurrences.get(incident.key)
    if history is None:
        return incident.occurrence + 1
    began_at = (*_recent(history.began_at, now), now)
    needed_until = max(history.needed_until, now + HOUR)
    state.recurrences.update(
        history.id, began_at=began_at, belief_ids=(belief_id,), needed_until=needed_until
    )
    return len(began_at)


@rules.on(commitments.CommitmentDue)
def _opened(state: Volition, event: Event[commitments.CommitmentDue]) -> None:
    due, incident = event.payload, state.incidents[event.id]
    terms = state.commitments[due.commitment_id].terms
    if not isinstance(terms, Responsibility):
        return
    kept_for = max(HOUR, terms.cooldown or HOUR)
    occurrence = _note_opening(state, incident, returned=due.returned, kept_for=kept_for)
    if due.returned or due.took_over:
        state.incidents.update(incident.id, occurrence=occurrence)


@rules.on(incidents.IncidentOpened)
def _opened_unmatched(state: Volition, event: Event[incidents.IncidentOpened]) -> None:
    incident, alarm = state.incidents[event.id], state.alarms.get(event.payload.belief_id)
    if alarm and incident.origin == "unmatched":
        returned = has_returned(state, state.recurrences.get(incident.key), alarm, "")
        occurrence = _note_opening(state, incident, returned=returned)
        if returned:
            state.incidents.update(incident.id, occurrence=occurrence)


@rules.on(commitments.CommitmentHeldBack)
def _held_back(state: Volition, event: Event[commitments.CommitmentHeldBack]) -> None:
    held, alarm = event.payload, state.alarms.get(event.payload.belief_id)
    history = state.recurrences.get(alarm.key_for(held.responsibility)) if alarm else None
    if history and held.returned:
        began_at = (*_recent(history.began_at, event.at), event.at)
        state.recurrences.update(history.id, began_at=began_at, belief_ids=(held.belief_id,))


@rules.on(commitments.IncidentClosed, commitments.CommitmentFulfilled)
def _ended(
    state: Volition, event: Event[commitments.IncidentClosed | commitments.CommitmentFulfilled]
) -> None:
    incident = state.incidents.get(event.payload.incident_id)
    history = state.recurrences.get(incident.key) if incident else None
    if incident and history and (incident.commitment_id or incident.origin == "unmatched"):
        ran = tuple(each for each in incident.attempts if each.ran)
        called_off = not ran and all(each.outcome != "denied" for each in incident.attempts)
        opened_at = history.opened_at
        if called_off and incident.was_held:
            # It was only a victim, and so spends neither the cooldown nor the cap.
            opened_at = tuple(at for at in opened_at if at != incident.opened_at)
            called_off = history.called_off
        state.recurrences.update(
            history.id,
            opened_at=opened_at,
            belief_ids=incident.belief_ids,
            attempts=ran,
            alert_names=incident.alert_names,
            severity=incident.severity,
            called_off=called_off,
            called_off_at=history.called_off_at
            + (incident.opened_at,) * (called_off and not incident.was_held),
        )
