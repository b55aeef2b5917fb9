"""Hands an incident to people. That needs neither attention nor an intention."""

from collections.abc import Iterable

from noema_core.deciding.turn import Turn
from noema_core.events.commitments import IncidentEscalated
from noema_volition.decider.state import Incident, Volition


def escalate(
    turn: Turn[Volition], incident: Incident | None, reason: str, parents: Iterable[str | None] = ()
) -> None:
    if incident:
        notice = IncidentEscalated(incident_id=incident.id, subject=incident.subject, reason=reason)
        turn.emit(notice, parents=parents, salience=1.0)
