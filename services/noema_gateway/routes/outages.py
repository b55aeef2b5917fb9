"""An outage's incidents; splitting and merging outages, and correcting their causes."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from noema_core.api import models
from noema_core.base.errors import Unavailable
from noema_core.base.values import StrictModel
from noema_core.events.outages import OutageCauseGiven, OutageMergeRequested, OutageSplitRequested
from noema_gateway.http.calls import Id, M, Mind, OrPending, Reading, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import Paging
from noema_gateway.routes.commitments import Note

router = api_router("outages")

_OUTAGE = f"{M}/outages/{{id}}"
_RecordId = Annotated[str, Field(pattern=r"^[\w-]{1,100}$")]


class OutageSplit(StrictModel):
    """The incidents to move out of an outage."""

    incident_ids: tuple[_RecordId, ...] = Field(min_length=1, max_length=1000)


class OutageMerge(StrictModel):
    """The outage to take in."""

    other_id: _RecordId


class CauseCorrection(Note):
    """An operator's word on the cause."""

    subject: str | None = Field(
        min_length=1, max_length=200, description="Null withdraws the cause that was named."
    )
    force: bool = Field(default=False, description="Take a name that the mind does not know.")


@router.get(f"{_OUTAGE}/incidents", openapi_extra=needs("read"))
async def outage_incidents(
    mind: Mind, id: Id, call: Reading, page: Paging
) -> models.Page[models.Incident]:
    """All that it has had, those that have ended too."""
    ids = (await call.one(mind, models.OUTAGES, id)).incident_ids
    return await call.listed(mind, models.INCIDENTS, page.but(ids=tuple(ids)))


@router.post(f"{_OUTAGE}/split", openapi_extra=needs("operate"))
async def split_outage(
    mind: Mind, id: Id, sent: OutageSplit, call: Writing
) -> OrPending[models.Outage]:
    """Answers with the new outage. Its incidents are not regrouped automatically."""
    split = OutageSplitRequested(outage_id=id, incident_ids=sent.incident_ids, by=call.by)
    left = await call.changed(mind, models.OUTAGES, id, split)
    with suppress(Unavailable):
        moved = await call.one(mind, models.INCIDENTS, sent.incident_ids[0])
        return await call.one(mind, models.OUTAGES, moved.outage_id or id)
    return left


@router.post(f"{_OUTAGE}/merge", openapi_extra=needs("operate"))
async def merge_outages(
    mind: Mind, id: Id, sent: OutageMerge, call: Writing
) -> OrPending[models.Outage]:
    """This one keeps its id. The incidents of both are not regrouped automatically."""
    merge = OutageMergeRequested(outage_id=id, other_id=sent.other_id, by=call.by)
    return await call.changed(mind, models.OUTAGES, id, merge)


@router.post(f"{_OUTAGE}/cause", openapi_extra=needs("operate"))
async def correct_cause(
    mind: Mind, id: Id, sent: CauseCorrection, call: Writing
) -> OrPending[models.Outage]:
    """No investigation overrules it, and the writes of what depends on it are held."""
    given = OutageCauseGiven(outage_id=id, by=call.by, **dict(sent))
    return await call.changed(mind, models.OUTAGES, id, given)
