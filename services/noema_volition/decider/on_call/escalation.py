"""An alert that is still firing never ends in silence.

Telling people needs neither attention nor an intention. The executor delivers the notices.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta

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
from noema_volition.decider.on_call.records import Alarm, Incident, incident_key
from noema_volition.decider.state import Volition

# An alert that only flaps is not worth a notice for each time that it is held back.
_HELD_BACK_GRACE = timedelta(minutes=1)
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
    notice = IncidentEscalated(
        incident_id=incident.id,
        subject=incident.plain_subject,
        reason=reason,
        route=incident.route,
        seen=incident.seen,
        tried=tuple(map(str, incident.attempts)),
        found=incident.findings,
        repeat=incident.notices,
    )
    sources = filter(None, [incident.id, incident.found_by])
    turn.emit(notice, parents=parents, derived_from=sources, salience=1.0)


def escalate_anew(
    turn: Turn[Volition], subject: str, reason: str, source_id: str, route: str | None = None
) -> None:
    """For trouble that has no incident: it gets one, so that it can be acknowledged."""
    opened = IncidentOpened(origin="request", subject=subject, route=route, source_id=source_id)
    escalate(turn, turn.state.incidents[turn.emit(opened, parents=[source_id])], reason)


def _neglect(state: Volition, alarm: Alarm) -> tuple[Origin, str, datetime] | None:
    """Why no incident has it in hand, whose it is, and from when people should know."""
    if alarm.owed:
        return "held_back", alarm.owed[0], alarm.alone_since + _HELD_BACK_GRACE
    if served := [name for name in alarm.served if name in alarm.matching]:
        return "unfixed", served[0], alarm.alone_since + state.configuration.escalate_after
    return ("unmatched", "", alarm.alone_since) if state.configuration.escalate_unmatched else None


@rules.step
def _speak_for_the_neglected(turn: Turn[Volition]) -> None:
    state = turn.state
    for alarm in turn.each(state.alarms.find("alone")):
        neglect = _neglect(state, alarm)
        if neglect is None or turn.now < neglect[2]:
            continue
        origin, name, _ = neglect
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
        escalate(turn, state.incidents[id], _REASONS[origin])


@rules.step
def _speak_of_stalls_and_speak_again(turn: Turn[Volition]) -> None:
    for incident in turn.each(turn.state.incidents.find("timed")):
        if incident.notice_at and turn.now >= incident.notice_at:
            turn.because(incident.cause)
            escalate(turn, incident, incident.reason or _stall(turn.state, incident))


def _stall(state: Volition, incident: Incident) -> str:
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
    yield from (incident.notice_at for incident in state.incidents.find("timed"))
    for alarm in state.alarms.find("alone"):
        if neglect := _neglect(state, alarm):
            yield neglect[2]


@rules.handles(AcknowledgementGiven, while_paused=True)
def _acknowledge(turn: Turn[Volition], event: Event[AcknowledgementGiven]) -> None:
    given = event.payload
    if given.incident_id in turn.state.incidents:
        turn.emit(IncidentAcknowledged(incident_id=given.incident_id, by=given.by, note=given.note))
    else:
        turn.refuse(409, "the incident has ended")
