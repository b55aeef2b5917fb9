"""Checks the session, the right and the form's origin before a page runs, and renders errors."""

import hmac
import re
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from noema_core.base.errors import Refusal, Unavailable, explain
from noema_core.base.values import Json
from noema_gateway.auth.access import Right
from noema_gateway.console.api import ConsoleApi
from noema_gateway.console.page_context import PageContext
from noema_gateway.http.problems import answer
from noema_gateway.limits import KIB
from noema_gateway.routes.inbox import MAX_ALIKE

# A message of 64 KiB, with every byte percent-encoded, fits.
FORM_BYTES = 256 * KIB
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'self'",
    "frame-ancestors 'none'",
)
_TITLES = {202: "Not yet in force", 401: "Sign in first", 403: "Not allowed", 404: "Not found"}
# Secrets, uploads, and the fields that a page fills in by itself.
_UNSHOWN = re.compile(r"^(csrf|token|code|results|back|next|preview|dry_run)$|_id$|hash")
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def console_router() -> APIRouter:
    return APIRouter(route_class=ConsoleRoute, include_in_schema=False)


def open_to(right: Right | None, max_bytes: int = FORM_BYTES) -> Json:
    """A route's `openapi_extra`. With `right=None` it needs no session, as for signing in."""
    return {"right": right, "max_bytes": max_bytes}


class ConsoleRoute(APIRoute):
    """A route that enforces its `open_to` rules and adds the security headers."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, rules = super().get_route_handler(), self.openapi_extra
        assert rules, f"{self.path} must say who it is open to"

        async def guarded(request: Request) -> Response:
            visit = request.state.visit = PageContext(request)
            try:
                await _admit(visit, rules)
                response = await handle(request)
            except Refusal as refusal:
                response = _refused(visit, refusal.status, refusal.detail)
            except Unavailable as error:
                response = _refused(visit, 503, str(error))
            except (RequestValidationError, ValidationError) as error:
                response = _refused(visit, 422, explain(error.errors()))
            response.headers.update(_HEADERS)
            return response

        return guarded


async def no_such_page(request: Request, error: Exception) -> Response:
    """Handles a 404: a browser gets a page, and a program gets a JSON problem."""
    if request.method != "GET" or "text/html" not in request.headers.get("accept", ""):
        return await answer(request, error)
    visit = PageContext(request)
    # Only so that the page has its menu.
    with suppress(Refusal, Unavailable):
        await _admit(visit, open_to("read"))
    response = _refused(visit, 404, "there is no page at this address")
    response.headers.update(_HEADERS)
    return response


async def _admit(visit: PageContext, rules: Json) -> None:
    request, held = visit.request, None
    if rules["right"]:
        if not (held := await visit.console.sessions.find(visit.secret)):
            raise Refusal(401, "you are not signed in")
        visit.credential = await visit.gateway.tokens.credential(held.token)
        try:
            visit.credential.require(rules["right"], request.path_params.get("mind"))
        except Refusal as refusal:
            if on_refusal := rules.get("on_refusal"):
                # Check CSRF first, or another site could get a refusal recorded in this name.
                await _take_form(visit, rules)
                await on_refusal(visit, refusal)
            raise
    if request.method != "GET":
        await _take_form(visit, rules)
    if held:
        visit.api = ConsoleApi(request.app, held.token, visit.field("form_id"))


async def _take_form(visit: PageContext, rules: Json) -> None:
    visit.receive(await _form(visit.request, rules["max_bytes"]))
    if not _is_from_here(visit):
        raise Refusal(
            403,
            "the form's CSRF token does not match this browser's cookie; reload the page, and "
            "check that cookies are allowed and that the address is NOEMA_PUBLIC_URL",
        )


def _is_from_here(visit: PageContext) -> bool:
    site = visit.request.headers.get("sec-fetch-site", "none")
    # An older tab has the token of an earlier session, and must still be able to end this one.
    if visit.is_signing_out and site == "same-origin":
        return True
    has_token = hmac.compare_digest(visit.field("csrf").encode(), visit.csrf.encode())
    return has_token and site in ("same-origin", "none")


async def _form(request: Request, max_bytes: int) -> dict[str, str]:
    # The server reads no more of a body than its stated length.
    if "transfer-encoding" in request.headers:
        raise Refusal(411, "send the form with a Content-Length")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise Refusal(413, f"the form is over its limit of {max_bytes // KIB:,} KiB")
    try:
        async with request.form(max_files=1, max_fields=MAX_ALIKE + 20) as form:
            return {name: await _text(value) for name, value in form.items()}
    except HTTPException as error:
        raise Refusal(400, f"the form cannot be read: {error.detail}") from None


async def _text(value: UploadFile | str) -> str:
    try:
        return value if isinstance(value, str) else (await value.read()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Refusal(400, "the file is not readable as text; save it as UTF-8") from None


def _refused(visit: PageContext, status: int, detail: str) -> Response:
    if status == 401 and visit.request.method == "GET":
        if visit.by_htmx:
            # Reload the whole page, which then redirects to sign-in and remembers its address.
            return Response(headers={"HX-Refresh": "true"})
        wanted = visit.here()
        return visit.go(f"sign-in?{urlencode({'next': wanted})}" if wanted else "sign-in")
    title = _TITLES.get(status, "Noema could not do that" if status >= 500 else "Not done")
    typed = {name: text for name, text in visit.form.items() if text and not _UNSHOWN.search(name)}
    return visit.show("problem", status, status=status, title=title, detail=detail, typed=typed)
