"""An alert that is still firing never ends in silence.

Telling people needs neither attention nor an intention. The executor delivers the notices.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.commitments import IncidentClosed, IncidentEscalated, IncidentJoined
from noema_core.events.envelope import Event
from noema_core.events.incidents import (
    AcknowledgementGiven,
    IncidentAcknowledged,
    IncidentOpened,
    Origin,
)
from noema_volition.decider.on_call.records import Incident, incident_key
from noema_volition.decider.state import Volition

# An alert that only flaps is not worth a notice for each time that it is held back.
_HELD_BACK_GRACE = timedelta(minutes=1)
_MOST_NAMED = 5
_PAUSED = "the mind is paused"
_REASONS: dict[Origin, str] = {
    "unmatched": "no responsibility matches it",
    "held_back": "its responsibility has reached its cooldown or its cap",
    "unfixed": "the runbook was carried out, and its trigger still holds",
}

rules = Rules[Volition]()


def escalate(
    turn: Turn[Volition], incident: Incident | None, reason: str, parents: Iterable[str | None] = ()
) -> None:
    if incident is None:
        return
    incident = turn.state.incidents[incident.id]
    # What opened it may have cleared, and others joined it.
    firing = filter(None, map(turn.state.alarms.get, incident.belief_ids))
    named = dict(islice({each.what: each.id for each in firing}.items(), _MOST_NAMED))
    notice = IncidentEscalated(
        incident_id=incident.id,
        subject=incident.plain_subject,
        reason=reason,
        route=incident.route,
        seen=f"{' and '.join(named)} for {incident.subject}" if named else incident.seen,
        tried=tuple(map(str, incident.attempts)),
        found=incident.findings,
        repeat=incident.notices,
    )
    sources = filter(None, [incident.id, incident.found_by, *named.values()])
    turn.emit(notice, parents=parents, derived_from=sources, salience=1.0)


def escalate_anew(
    turn: Turn[Volition], subject: str, reason: str, source_id: str, route: str | None = None
) -> None:
    """For trouble that has no incident: it gets one, so that it can be acknowledged."""
    opened = IncidentOpened(origin="request", subject=subject, route=route, source_id=source_id)
    escalate(turn, turn.state.incidents[turn.emit(opened, parents=[source_id])], reason)


def _graces(state: Volition) -> dict[str, timedelta]:
    """By the kind of neglect: how long an alarm may be alone before people should know."""
    graces = {"held_back": _HELD_BACK_GRACE, "unfixed": state.configuration.escalate_after}
    return graces | {"unmatched": timedelta()} if state.configuration.escalate_unmatched else graces


def _is_turned_off(state: Volition) -> bool:
    """A pause stops what a mind does, and not word of it. This stops both."""
    return state.definition.status != "active"


@rules.step_even_if_paused
def _speak_for_the_neglected(turn: Turn[Volition]) -> None:
    state = turn.state
    if _is_turned_off(state):
        return
    alone_by = {origin: turn.now - grace for origin, grace in _graces(state).items()}
    for alarm in turn.each(state.alarms.queued_by(alone_by)):
        origin, name = alarm.neglect
        turn.because(alarm.cause)
        incident = state.incidents.first(incident_key(name, alarm.subject, alarm.labels))
        if incident and incident.inherited:
            reason = "it was inherited, and an alert of the mind's own has come"
            turn.emit(IncidentClosed(incident_id=incident.id, status="dropped", reason=reason))
        elif incident:
            turn.emit(
                IncidentJoined(incident_id=incident.id, belief_id=alarm.id), parents=[alarm.id]
            )
            continue
        commitment = state.commitments.first(name)
        opened = IncidentOpened(
            origin=origin,
            subject=state.plain_subject(alarm),
            labels=alarm.labels,
            belief_id=alarm.id,
            responsibility=name,
            route=commitment.terms.route if commitment else None,
        )
        id = turn.emit(opened, parents=[alarm.id, alarm.last_incident_id])
        held_by_the_pause = origin == "held_back" and name not in alarm.held_back and state.paused
        escalate(turn, state.incidents[id], _PAUSED if held_by_the_pause else _REASONS[origin])


@rules.step_even_if_paused
def _speak_of_stalls_and_speak_again(turn: Turn[Volition]) -> None:
    state = turn.state
    due = state.incidents.queued_by({"notice": turn.now})
    for incident in () if not due or _is_turned_off(state) else turn.each(due):
        turn.because(incident.cause)
        standing = incident.reason != _PAUSED and incident.reason
        escalate(turn, incident, standing or _stall(state, incident))


def _stall(state: Volition, incident: Incident) -> str:
    if state.paused:
        return _PAUSED
    if incident.origin == "held_back":
        return _REASONS["held_back"]
    want, intention = state.wants.get(incident.want_id), state.intention_of(incident)
    if intention is None:
        waits = "a free place" if want and want.stage == "awaits_place" else "attention"
        return f"it has stalled, waiting for {waits}"
    plan = state.plans.get(intention.plan_id)
    waits = {"requested": "policy", "authorised": "the executor", "asking": "an approval"}.get(
        (plan and plan.run.news) or "", "its turn"
    )
    return f"it has stalled, waiting for {waits}"


@rules.wakes_at
def _notices(state: Volition) -> Iterator[datetime | None]:
    yield state.incidents.earliest("notice")
    for origin, grace in _graces(state).items():
        if since := state.alarms.earliest(origin):
            yield since + grace


@rules.handles(AcknowledgementGiven, while_paused=True)
def _acknowledge(turn: Turn[Volition], event: Event[AcknowledgementGiven]) -> None:
    given = event.payload
    if given.incident_id in turn.state.incidents:
        turn.emit(IncidentAcknowledged(incident_id=given.incident_id, by=given.by, note=given.note))
    else:
        turn.refuse(409, "the incident has ended")
