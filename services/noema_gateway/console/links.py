"""The API's route for making a one-time link."""

from fastapi import Request

from noema_core.clock import wall_clock
from noema_core.values import Json
from noema_gateway.calls import api_router
from noema_gateway.console.sessions import Held
from noema_gateway.console.state import Console
from noema_gateway.guard import bearer_token, needs

router = api_router("tokens")


@router.post("/sign-in-links", openapi_extra=needs("read"))
async def make_sign_in_link(request: Request) -> Json:
    """Signs one browser in to the console, as the calling token."""
    console: Console = request.app.state.console
    settings = console.settings
    held = Held(token=bearer_token(request))
    code = await console.sessions.open("link", held, settings.sign_in_link_lasts)
    path = f"sign-in?code={code}"
    return {
        "url": settings.address_of(path) if settings.public_url else f"{request.base_url}{path}",
        "expires_at": wall_clock() + settings.sign_in_link_lasts,
    }
