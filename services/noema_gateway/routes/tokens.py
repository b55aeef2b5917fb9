from typing import Annotated

from fastapi import Query

from noema_core.names import derive_id
from noema_core.values import Json, Order
from noema_gateway.calls import Id, IdempotencyKey, Reading, api_router
from noema_gateway.guard import needs
from noema_gateway.paging import AddressMoment, Limit
from noema_gateway.tokens import TokenRequest

router = api_router("tokens")


@router.post("/tokens", openapi_extra=needs("administer"))
async def issue_token(
    request: TokenRequest, call: Reading, idempotency_key: IdempotencyKey = None
) -> Json:
    """The token is shown this once, so a repeated Idempotency-Key makes nothing and gets 409."""
    id = idempotency_key and derive_id("token", call.by.id, idempotency_key)
    return await call.gateway.tokens.issue(request, id)


@router.get("/tokens", openapi_extra=needs("administer"))
async def list_tokens(
    call: Reading,
    limit: Limit = 100,
    after: Annotated[str, Query(max_length=256)] = "",
    since: AddressMoment | None = None,
    until: AddressMoment | None = None,
    order: Order = "oldest",
) -> Json:
    found = await call.gateway.tokens.listed(after, since, until, limit + 1, order)
    return {"items": found[:limit], "next": found[limit - 1]["id"] if found[limit:] else None}


@router.delete("/tokens/{id}", openapi_extra=needs("administer"))
async def revoke_token(id: Id, call: Reading) -> Json:
    return await call.gateway.tokens.revoke(id)
