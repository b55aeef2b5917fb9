from typing import Annotated

from fastapi import Query, Request

from noema_core.api import models
from noema_core.base.names import GLOBAL_MIND, derive_id
from noema_core.base.values import Order
from noema_gateway.auth.tokens import TokenRequest, new_salt, secret_for
from noema_gateway.http.calls import Id, Keyed, Reading, api_router
from noema_gateway.http.guard import bearer_token, needs
from noema_gateway.http.paging import AddressMoment, Limit

router = api_router("tokens")


@router.post("/tokens", openapi_extra=needs("administer"))
async def issue_token(
    sent: TokenRequest, request: Request, call: Reading, idempotency: Keyed
) -> models.NewToken:
    """The token is shown only here. A repeated Idempotency-Key gets the same one for 24 hours."""
    if idempotency is None:
        return models.NewToken(**await call.gateway.tokens.issue(sent))
    maker, keys = bearer_token(request), call.gateway.request_keys
    kept = await keys.keep(GLOBAL_MIND, "token", idempotency.under(maker), {"salt": new_salt()})
    id = derive_id("token", call.by.id, request.headers["idempotency-key"])
    return models.NewToken(
        **await call.gateway.tokens.issue(sent, id, secret_for(maker, kept["salt"]))
    )


@router.get("/tokens", openapi_extra=needs("administer"))
async def list_tokens(
    call: Reading,
    limit: Limit = 100,
    after: Annotated[str, Query(max_length=256)] = "",
    since: AddressMoment | None = None,
    until: AddressMoment | None = None,
    order: Order = "oldest",
) -> models.Page[models.Token]:
    found = await call.gateway.tokens.listed(after, since, until, limit + 1, order)
    items = [models.Token(**each) for each in found[:limit]]
    return models.Page(items=items, next=items[-1].id if found[limit:] else None)


@router.delete("/tokens/{id}", openapi_extra=needs("administer"))
async def revoke_token(id: Id, call: Reading) -> models.Token:
    return models.Token(**await call.gateway.tokens.revoke(id))
