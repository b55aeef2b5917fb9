"""An incident's diagnosis, and the evidence behind it."""

import asyncio
import zlib
from base64 import b64decode

from fastapi import Response

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.hosting import queries
from noema_gateway.http.calls import Id, M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.incidents import incident_or_outage

router = api_router("on call")


@router.get(f"{M}/incidents/{{id}}/diagnosis", openapi_extra=needs("read"))
async def diagnosis(mind: Mind, id: Id, call: Reading) -> models.Investigation:
    """The latest completed investigation of the incident's outage. The id may be an outage's."""
    found = await incident_or_outage(call, mind, id)
    if isinstance(found, models.Outage):
        outage_ids: list[str | None] = [id, *reversed(found.merged_ids)]
    else:
        # It may have only just left the outage that it opened in.
        outage_ids = [found.outage_id, derive_id("outage", id)]
    for outage_id in filter(None, outage_ids):
        filters = {"outage_id": outage_id, "status": "completed"}
        page = queries.Page(filters=filters, order="newest", limit=1)
        for latest in (await call.listed(mind, models.INVESTIGATIONS, page)).items:
            return latest
    raise Refusal(
        404,
        "no investigation of it has ended; if none begins, see `noema doctor` for missing sources",
    )


@router.get(f"{M}/investigations/{{id}}/charts", openapi_extra=needs("read"))
async def charts(mind: Mind, id: Id, call: Reading) -> models.Charts:
    """At most six series from its evidence, those of the likeliest cause first."""
    found = await call.one(mind, models.INVESTIGATIONS, id)
    causes = [each.subject for each in found.ranking.causes] if found.ranking else []
    subjects = [*causes, *found.subjects]
    return await call.ask(
        queries.Charts(id=id, digest=found.evidence_digest, subjects=subjects), mind
    )


@router.get(
    f"{M}/investigations/{{id}}/evidence", openapi_extra=needs("read"), response_class=Response
)
async def evidence(mind: Mind, id: Id, call: Reading) -> Response:
    """What was ranked, as a JSON file whose SHA-256 is `evidence_digest`. It is kept for a week."""
    digest = (await call.one(mind, models.INVESTIGATIONS, id)).evidence_digest
    if not digest:
        raise Refusal(404, "that investigation has read no evidence")
    content = bytearray()
    start: int | None = 0
    while start is not None:
        part = await call.ask(queries.Evidence(id=id, digest=digest, start=start), mind)
        content += b64decode(part.content)
        start = part.next
    named = {"Content-Disposition": 'attachment; filename="evidence.json"'}
    file = await asyncio.to_thread(zlib.decompress, content)
    return Response(file, media_type="application/json", headers=named)
