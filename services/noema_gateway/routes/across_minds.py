"""What may need a person, in all the minds that the caller may see."""

from typing import Annotated

from fastapi import Query

from noema_core.values import Json
from noema_gateway.calls import Reading, api_router
from noema_gateway.guard import needs
from noema_gateway.paging import Paging, listed

router = api_router("records")

Status = Annotated[str, Query(max_length=256)]


@router.get("/incidents", openapi_extra=needs("read"))
async def incidents_of_all_minds(call: Reading, page: Paging, status: Status = "") -> Json:
    page = page.but(view="incidents", filters={"status": status} if status else {})
    return await listed(call, "volition", "", page)


@router.get("/capability-requests", openapi_extra=needs("read"))
async def capability_requests_of_all_minds(
    call: Reading, page: Paging, status: Status = ""
) -> Json:
    page = page.but(view="capability-requests", filters={"status": status} if status else {})
    return await listed(call, "policy", "", page)
