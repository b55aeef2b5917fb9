"""People take an incident or a whole outage, add notes to it, hand it over and close it."""

from typing import Any

from noema_core.base.errors import ALREADY_ACKNOWLEDGED
from noema_core.decider.rules import Rules
from noema_core.events.envelope import Event
from noema_core.events.incidents import (
    WHOLE_MIND,
    AcknowledgementGiven,
    CloseRequested,
    HandoverRequested,
    IncidentAcknowledged,
    NoteAdded,
    NoteGiven,
    OwnerCommand,
    ResponseKind,
)
from noema_core.events.instructions import PausedByMessage
from noema_core.events.minds import MindPaused, MindResumed
from noema_core.events.outages import OutageAcknowledged
from noema_volition.decider.analysis.incident_facts import firing
from noema_volition.decider.operations.incidents import Ending, close_incident, is_unrecovered
from noema_volition.decider.records.incidents import Activity, Incident
from noema_volition.decider.state import Volition, VolitionContext

_MAX_PARENTS = 50

rules = Rules[Volition](__name__, owns="activity")


def _can_close(state: Volition, incident: Incident) -> bool:
    """An alert that fires would open it again, and a fix under way has yet to be checked."""
    return not (incident.belief_ids and (firing(state, incident) or state.intention_of(incident)))


def _incidents_in(state: Volition, outage_id: str) -> list[str]:
    """As an event's parents, these let "why" find it from each of them."""
    outage = state.outages.get(outage_id)
    return [*outage.open_ids[:_MAX_PARENTS]] if outage else []


def _kind(state: Volition, command: OwnerCommand, incidents: list[Incident]) -> ResponseKind:
    if isinstance(command, CloseRequested):
        return "closed" if all(_can_close(state, each) for each in incidents) else "close_deferred"
    return "handed_over" if isinstance(command, HandoverRequested) else "acknowledged"


@rules.handles(AcknowledgementGiven, HandoverRequested, CloseRequested, while_paused=True)
def _respond(ctx: VolitionContext, event: Event[OwnerCommand]) -> None:
    state, command = ctx.state, event.payload
    if incident := state.incidents.get(command.incident_id):
        incidents, owner = [incident], incident.acknowledged_by
    elif (outage := state.outages.get(command.incident_id)) and outage.open_ids:
        incidents, owner = [state.incidents[id] for id in outage.open_ids], state.owner_of(outage)
    else:
        ctx.refuse(409, "the incident has ended, or its outage was merged into another")
        return
    if owner not in (None, command.by.name) and not command.take_over:
        ctx.refuse(409, ALREADY_ACKNOWLEDGED)
        return
    kind = _kind(state, command, incidents)
    to = command.to if isinstance(command, HandoverRequested) else ""
    said = {"by": command.by, "note": command.note, "kind": kind, "to": to}
    if incident is None:
        whole = OutageAcknowledged(outage_id=command.incident_id, **said)
        ctx.emit(whole, parents=[event.id, *_incidents_in(state, command.incident_id)])
    else:
        ctx.emit(IncidentAcknowledged(incident_id=incident.id, **said))
        # Whoever takes on the cause takes on its outage. A victim's owner takes on only that.
        outage = state.outages.get(incident.outage_id)
        if outage and outage.traced and outage.is_about(incident.place):
            whole = OutageAcknowledged(outage_id=outage.id, through_id=incident.id, by=command.by)
            ctx.emit(whole.but(kind="handed_over", to=to) if to else whole, parents=[incident.id])
    # Any that do not fit have cleared, and so end by themselves.
    for each in ctx.until_full(incidents) if kind == "closed" else ():
        recovered = each.cleared and not is_unrecovered(state, each)
        status: Ending = "resolved" if recovered else "dropped"
        close_incident(ctx, state.incidents[each.id], status, "an operator closed it")


@rules.handles(NoteGiven, while_paused=True)
def _add_note(ctx: VolitionContext, event: Event[NoteGiven]) -> None:
    given = event.payload
    note = NoteAdded(about_id=given.incident_id, by=given.by, note=given.note)
    ctx.emit(note, parents=_incidents_in(ctx.state, given.incident_id))


@rules.on(IncidentAcknowledged, OutageAcknowledged, NoteAdded)
def _responded(
    state: Volition, event: Event[IncidentAcknowledged | OutageAcknowledged | NoteAdded]
) -> None:
    done = event.payload
    if isinstance(done, NoteAdded):
        _record(state, event, event.record_id, kind="note", note=done.note)
    elif not (isinstance(done, OutageAcknowledged) and done.through_id):
        _record(state, event, event.record_id, kind=done.kind, to=done.to, note=done.note)


@rules.on(MindPaused, PausedByMessage, MindResumed)
def _paused(state: Volition, event: Event[MindPaused | PausedByMessage | MindResumed]) -> None:
    kind = "resumed" if isinstance(event.payload, MindResumed) else "paused"
    _record(state, event, WHOLE_MIND, kind=kind, note="")


def _record(state: Volition, event: Event[Any], about_id: str, **fields: str) -> None:
    done = event.payload
    by, summary = done.by.name if done.by else "", done.describe()
    state.activity.put(Activity(id=event.id, about_id=about_id, by=by, summary=summary, **fields))
