"""Looking back: an outage's post-mortem, a shift's report, and when Noema itself was down."""

from datetime import timedelta

from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.values import EPOCH
from noema_gateway.backend.catalogue import no_such_mind
from noema_gateway.http.calls import Id, M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import AddressMoment, Limit, Offset, OffsetPager
from noema_gateway.postmortems.handover import handover
from noema_gateway.postmortems.records import Reader, downtimes, find_records
from noema_gateway.postmortems.timeline import timeline

router = api_router("on call")


@router.get(f"{M}/incidents/{{id}}/postmortem", openapi_extra=needs("read"))
async def postmortem(mind: Mind, id: Id, call: Reading) -> models.Postmortem:
    """The figures and the timeline of the incident's outage. The id may be an outage's."""
    reader = Reader(call, mind)
    found = await find_records(reader, id)
    return models.Postmortem(
        mind=mind,
        outage=found.outages[-1] if found.outages else None,
        stats=found.stats,
        incidents=found.incidents,
        more_incidents=found.more_incidents,
        timeline=await timeline(reader, found),
    )


@router.get(f"{M}/report", openapi_extra=needs("read"))
async def report(
    mind: Mind, call: Reading, since: AddressMoment | None = None
) -> models.HandoverReport:
    """The hand-over: what is still open, and what happened `since` then or in the last day."""
    if (profile := await call.gateway.minds.profile(mind, "volition")) is None:
        raise no_such_mind(mind)
    return await handover(Reader(call, mind), profile, since or wall_clock() - timedelta(days=1))


@router.get(f"{M}/downtimes", openapi_extra=needs("read"))
async def list_downtimes(
    mind: Mind,
    call: Reading,
    since: AddressMoment | None = None,
    until: AddressMoment | None = None,
    limit: Limit = 100,
    after: Offset = 0,
) -> models.Page[models.Downtime]:
    """When a service had no working replica, if that ended after `since`."""
    await call.gateway.minds.require(mind, "volition")
    found = await downtimes(call, since or EPOCH)
    return OffsetPager(limit, after).of([e for e in found if not until or e.began_at < until])
