"""PagerDuty's v3 webhook, which brings back what people did with a page."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from fastapi import Request
from pydantic import AwareDatetime, BaseModel, Field

from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import derive_id
from noema_core.domain.alerts.pager_keys import read_pager_key
from noema_core.events.incidents import AcknowledgementGiven, CloseRequested, OwnerCommand
from noema_core.events.minds import Caller
from noema_core.hosting.queries import Page
from noema_gateway.backend.idempotency import Idempotency
from noema_gateway.http.calls import Call, Writing, api_router
from noema_gateway.http.guard import needs_signature
from noema_gateway.limits import KIB

# PagerDuty drops a webhook that is any larger.
_MAX_BYTES = 256 * KIB
# Its signature has no time, so this bounds a replay. Within it, a repeat is dropped by its id.
_OLDEST = timedelta(hours=1)
_ACKNOWLEDGED, _RESOLVED = "incident.acknowledged", "incident.resolved"

router = api_router("on call")


class _Agent(BaseModel):
    id: str = ""
    type: str = ""
    summary: str | None = None


class _Data(BaseModel):
    incident_key: str | None = None
    title: str | None = None
    # Set only for an incident that was merged into another, which PagerDuty counts as resolved.
    resolve_reason: object = None


class _Event(BaseModel):
    id: str
    event_type: str
    occurred_at: AwareDatetime
    agent: _Agent | None = None
    data: _Data = Field(default_factory=_Data)


class _Webhook(BaseModel):
    event: _Event


async def _paged_for(call: Call, mind: str, incident_id: str) -> str:
    """A page is for the incident's whole outage, which may since have been merged."""
    incident = await call.one(mind, models.INCIDENTS, incident_id)
    if incident.outage_id is None:
        return incident.id
    outages = await call.every(mind, models.OUTAGES, Page(id=incident.outage_id))
    if not outages:
        still_open = Page(limit=1, filters={"status": "open"})
        found = call.listed(
            mind, models.OUTAGES, still_open, lambda it: incident.id in it["incident_ids"]
        )
        outages = (await found).items
    return next((e.id for e in outages if e.incident_ids != [incident.id]), incident.id)


def _command(event: _Event, agent: _Agent, id: str) -> OwnerCommand:
    name = " ".join((agent.summary or agent.id).replace("\0", "").split())[:150]
    by = Caller(id=derive_id("pagerduty", agent.id), name=f"{name} (PagerDuty)", role="operator")
    if event.event_type == _RESOLVED and not event.data.resolve_reason:
        return CloseRequested(incident_id=id, by=by, note="Resolved in PagerDuty")
    return AcknowledgementGiven(incident_id=id, by=by)


# Its bodies are PagerDuty's, so it is no part of the API.
@router.post(
    "/pagerduty", openapi_extra=needs_signature("pagerduty", _MAX_BYTES), include_in_schema=False
)
async def pagerduty_webhook(request: Request, call: Writing) -> models.PagerAnswer:
    """An event that changes nothing gets 200 too, as PagerDuty turns off a webhook that fails."""
    event = _Webhook.model_validate_json(await request.body()).event
    named = read_pager_key(event.data.incident_key, event.data.title or "")
    if event.event_type not in (_ACKNOWLEDGED, _RESOLVED) or named is None:
        return models.PagerAnswer(ignored="it is not an answer to one of Noema's pages")
    # Noema's own events come back too, with the integration as their agent.
    if event.agent is None or event.agent.type != "user_reference":
        return models.PagerAnswer(ignored="no person did it")
    if abs(wall_clock() - event.occurred_at) > _OLDEST:
        return models.PagerAnswer(ignored="its time is not within an hour of now")
    mind, id = named
    if not call.credential.covers(mind):
        return models.PagerAnswer(ignored="the secret is not for that mind")
    once = Idempotency(derive_id("pagerduty", event.id), derive_id(event.event_type, mind, id))
    try:
        # While volition is away, the incident's own id is still enough to stop its chain.
        with suppress(Unavailable):
            id = await _paged_for(call, mind, id)
        await replace(call, idempotency=once).write(mind, [_command(event, event.agent, id)])
    except Refusal as refusal:
        if refusal.status not in (404, 409):
            raise
        return models.PagerAnswer(ignored=refusal.detail)
    return models.PagerAnswer(ignored=None)
