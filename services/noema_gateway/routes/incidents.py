"""Taking an incident or an outage, adding notes to it, handing it over and closing it."""

from contextlib import suppress
from typing import Annotated, Literal, TypeVar

from pydantic import Field, StringConstraints

from noema_core.api import models
from noema_core.base.errors import ALREADY_ACKNOWLEDGED, Refusal, Unavailable
from noema_core.base.values import StrictModel
from noema_core.events.incidents import (
    AcknowledgementGiven,
    CloseRequested,
    HandoverRequested,
    IncidentCommand,
    NoteGiven,
)
from noema_gateway.http.calls import (
    Id,
    M,
    Mind,
    OrPending,
    Reading,
    Writing,
    WritingCall,
    api_router,
)
from noema_gateway.http.guard import needs
from noema_gateway.http.incidents import ids_within, incident_or_outage
from noema_gateway.http.paging import Paging
from noema_gateway.routes.commitments import Note

router = api_router("on call")

_INCIDENT = f"{M}/incidents/{{id}}"
_Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=4000)]
_TakeOver = Annotated[bool, Field(description="Even if someone else has acknowledged it.")]

Owned = TypeVar("Owned", models.Incident, models.Outage)


class NewAcknowledgement(Note):
    """The acknowledgement of an incident or an outage."""

    take_over: _TakeOver = False


class Handover(NewAcknowledgement):
    """Who has it from now on."""

    to: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class Closing(StrictModel):
    """Why it is closed."""

    reason: _Text
    take_over: _TakeOver = False


class NewNote(StrictModel):
    """A note on an incident or an outage."""

    note: _Text


async def _acknowledge(
    call: WritingCall,
    mind: str,
    resource: models.Resource[Owned],
    id: str,
    sent: NewAcknowledgement | None,
) -> OrPending[Owned]:
    given = AcknowledgementGiven(incident_id=id, by=call.by, **dict(sent or NewAcknowledgement()))
    try:
        return await call.changed(mind, resource, id, given)
    except Refusal as refusal:
        if refusal.detail != ALREADY_ACKNOWLEDGED:
            raise
    # It is already acknowledged, which is all that the caller needs, so this is no error.
    return await call.one(mind, resource, id)


@router.post(f"{_INCIDENT}/acknowledge", openapi_extra=needs("operate"))
async def acknowledge(
    mind: Mind, id: Id, call: Writing, sent: NewAcknowledgement | None = None
) -> OrPending[models.Incident]:
    """Stops its notice from being repeated. The answer's `acknowledged_by` says who has it."""
    return await _acknowledge(call, mind, models.INCIDENTS, id, sent)


@router.post(f"{M}/outages/{{id}}/acknowledge", openapi_extra=needs("operate"))
async def acknowledge_outage(
    mind: Mind, id: Id, call: Writing, sent: NewAcknowledgement | None = None
) -> OrPending[models.Outage]:
    """Stops the reminders of all its incidents. The answer's `acknowledged_by` says who has it."""
    return await _acknowledge(call, mind, models.OUTAGES, id, sent)


async def _record(
    call: WritingCall, mind: str, command: IncidentCommand
) -> OrPending[models.Activity]:
    # Volition forgets what has ended, so only its read model can tell a mistaken id.
    with suppress(Unavailable):
        await incident_or_outage(call, mind, command.incident_id)
    try:
        return await call.made(mind, models.ACTIVITY, command)
    except Refusal as refusal:
        if refusal.detail != ALREADY_ACKNOWLEDGED:
            raise
    owner = (await incident_or_outage(call, mind, command.incident_id)).acknowledged_by
    raise Refusal(409, f"{ALREADY_ACKNOWLEDGED}{f': {owner}' * bool(owner)}. Take it over first")


@router.post(f"{_INCIDENT}/notes", openapi_extra=needs("operate"))
async def add_note(mind: Mind, id: Id, sent: NewNote, call: Writing) -> OrPending[models.Activity]:
    """The id may be an outage's, and either may have ended."""
    return await _record(call, mind, NoteGiven(incident_id=id, note=sent.note, by=call.by))


@router.post(f"{_INCIDENT}/hand-over", openapi_extra=needs("operate"))
async def hand_over(
    mind: Mind, id: Id, sent: Handover, call: Writing
) -> OrPending[models.Activity]:
    """The id may be an outage's. If someone else has it, 409 unless `take_over`."""
    return await _record(call, mind, HandoverRequested(incident_id=id, by=call.by, **dict(sent)))


@router.post(f"{_INCIDENT}/close", openapi_extra=needs("operate"))
async def close_incident(
    mind: Mind, id: Id, sent: Closing, call: Writing
) -> OrPending[models.Activity]:
    """The id may be an outage's. While an alert fires, this only acknowledges: see `kind`."""
    asked = CloseRequested(incident_id=id, note=sent.reason, take_over=sent.take_over, by=call.by)
    return await _record(call, mind, asked)


@router.get(f"{_INCIDENT}/approvals", openapi_extra=needs("read"))
async def incident_approvals(
    mind: Mind, id: Id, call: Reading, page: Paging, status: Literal["pending"] | None = None
) -> models.Page[models.Approval]:
    """Those that were asked for it. For an outage's id, for any of its incidents."""
    found = await incident_or_outage(call, mind, id)
    if isinstance(found, models.Outage):
        keys = tuple(found.incident_ids)
    else:
        # An approval from an earlier release does not name its incident.
        keys = (id, *(each.request_id for each in found.attempts))
    filters = {"status": status} if status else {}
    return await call.listed(mind, models.APPROVALS, page.but(keys=keys, filters=filters))


@router.get(f"{_INCIDENT}/activity", openapi_extra=needs("read"))
async def incident_activity(
    mind: Mind, id: Id, call: Reading, page: Paging
) -> models.Page[models.Activity]:
    """What people did about it and its outage. For an outage's id, about all its incidents."""
    ids = await ids_within(call, mind, await incident_or_outage(call, mind, id))
    return await call.listed(mind, models.ACTIVITY, page.but(keys=ids))
