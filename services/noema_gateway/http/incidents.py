"""People use an incident's id and an outage's alike."""

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.hosting.queries import Page
from noema_gateway.http.calls import Call

_MAX_INCIDENTS = 200


async def find_either(call: Call, mind: str, id: str) -> models.Incident | models.Outage | None:
    incident = await call.find(mind, models.INCIDENTS, id)
    return incident or await call.find(mind, models.OUTAGES, id)


async def incident_or_outage(call: Call, mind: str, id: str) -> models.Incident | models.Outage:
    if found := await find_either(call, mind, id):
        return found
    raise Refusal(404, f"{mind} has no incident or outage with that id")


async def ids_within(
    call: Call, mind: str, found: models.Incident | models.Outage
) -> tuple[str, ...]:
    """Its own id, its incidents', and those of the outages that it is or was a part of."""
    if isinstance(found, models.Outage):
        return (found.id, *found.merged_ids, *found.incident_ids)
    ids = [found.id, derive_id("outage", found.id)]
    if outage := await call.find(mind, models.OUTAGES, found.outage_id):
        ids += [outage.id, *outage.merged_ids]
    return tuple(ids)


async def incidents_of(call: Call, mind: str, id: str) -> list[models.Incident]:
    """The incident with this id, or else the latest incidents of the outage with it."""
    if incident := await call.find(mind, models.INCIDENTS, id):
        return [incident]
    of_outage = Page(filters={"outage_id": id}, limit=_MAX_INCIDENTS, order="newest")
    return (await call.listed(mind, models.INCIDENTS, of_outage)).items
