"""The API's route for making a one-time link."""

from fastapi import Request

from noema_core.api.models import SignInLink
from noema_core.base.clock import wall_clock
from noema_core.base.names import GLOBAL_MIND
from noema_core.base.values import Json
from noema_gateway.auth.tokens import new_salt, secret_for
from noema_gateway.console.sessions import SessionData
from noema_gateway.console.state import Console
from noema_gateway.http.calls import Keyed, Reading, api_router
from noema_gateway.http.guard import bearer_token, needs

router = api_router("tokens")


@router.post("/sign-in-links", openapi_extra=needs("read"))
async def make_sign_in_link(request: Request, call: Reading, idempotency: Keyed) -> SignInLink:
    """Signs one browser in to the console, as the calling token."""
    console: Console = request.app.state.console
    settings, token, salt = console.settings, bearer_token(request), new_salt()
    lasts = settings.sign_in_link_lasts
    link: Json = {
        "salt": salt,
        "expires_at": (wall_clock() + lasts).isoformat().replace("+00:00", "Z"),
    }
    # Create the link before storing the key, so that a retry cannot revive a used link.
    code = await console.sessions.open(
        "link", SessionData(token=token), lasts, secret_for(token, salt)
    )
    if idempotency:
        link = await call.gateway.request_keys.keep(
            GLOBAL_MIND, "link", idempotency.under(token), link
        )
        if link["salt"] != salt:
            await console.sessions.take("link", code)
    path = f"sign-in?code={secret_for(token, link['salt'])}"
    url = settings.address_of(path) if settings.public_url else f"{request.base_url}{path}"
    return SignInLink(url=url, expires_at=link["expires_at"])
