"""The routes of every public list, and the explanation of any record."""

from contextlib import suppress
from typing import Any

from fastapi import Request
from pydantic import TypeAdapter

from noema_core.api import models
from noema_core.api.models import Resource
from noema_core.base.errors import Refusal, Unavailable
from noema_core.hosting import queries
from noema_gateway.http.calls import Id, M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import AddressMoment, Paging

_PAGING = ("limit", "after", "since", "until", "order")
_MAX_FILTER_LENGTH = 4000

router = api_router("records")

_TIMES = TypeAdapter(dict[str, AddressMoment])


def _filters_in(request: Request, resource: Resource[Any]) -> dict[str, str]:
    known = (*resource.filters, *resource.time_filters)
    given = {name: text for name, text in request.query_params.items() if name not in _PAGING}
    if given.keys() - known:
        raise Refusal(422, f"this list takes only {', '.join((*known, *_PAGING))}")
    if any(len(text) > _MAX_FILTER_LENGTH for text in given.values()):
        raise Refusal(422, f"a filter or a search is at most {_MAX_FILTER_LENGTH:,} characters")
    given = {name: text for name, text in given.items() if text}
    times = _TIMES.validate_python({n: given[n] for n in resource.time_filters if n in given})
    return given | {name: moment.isoformat() for name, moment in times.items()}


def _add_routes(resource: Resource[Any]) -> None:
    async def many(mind: Mind, call: Reading, page: Paging, request: Request) -> Any:
        return await call.listed(mind, resource, page.but(filters=_filters_in(request, resource)))

    async def across_minds(call: Reading, page: Paging, request: Request) -> Any:
        return await many("", call, page, request)

    async def single(mind: Mind, id: Id, call: Reading) -> Any:
        return await call.one(mind, resource, id)

    many.__annotations__["return"] = across_minds.__annotations__["return"] = resource.page_model
    single.__annotations__["return"] = resource.model
    name, filters = resource.name, (*resource.filters, *resource.time_filters)
    parameters = [{"name": each, "in": "query", "schema": {"type": "string"}} for each in filters]
    filtered = needs("read") | {"parameters": parameters}
    router.get(f"{M}/{name}", name=f"list {name}", openapi_extra=filtered)(many)
    router.get(f"{M}/{name}/{{id}}", name=f"one of {name}", openapi_extra=needs("read"))(single)
    if resource.across_minds:
        router.get(f"/{name}", name=f"{name} of all minds", openapi_extra=filtered)(across_minds)


for _resource in models.public_resources():
    _add_routes(_resource)


@router.get(f"{M}/why/{{id}}", openapi_extra=needs("read"))
async def why(mind: Mind, id: Id, call: Reading) -> models.Why:
    """The records that this one rests on, and what the log does not hold."""
    try:
        return await call.ask(queries.Why(id=id), mind)
    except Refusal as refusal:
        outage = None
        with suppress(Refusal, Unavailable):
            outage = await call.find(mind, models.OUTAGES, id) if refusal.status == 404 else None
        if outage is None:
            raise
    # No event names the outage of a lone incident, so that incident is all its story.
    return await call.ask(queries.Why(id=outage.incident_ids[0]), mind)
