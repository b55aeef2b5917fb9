"""The context in which the console handles a request."""

from datetime import datetime, timedelta
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import Depends, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id, random_id
from noema_gateway.auth.access import Credential, Right
from noema_gateway.console import times
from noema_gateway.console.api import ConsoleApi
from noema_gateway.console.assets import VERSION
from noema_gateway.console.sessions import derived, new_secret
from noema_gateway.console.state import Console
from noema_gateway.console.wording import FILTERS
from noema_gateway.gateway import Gateway
from noema_gateway.http.internal_api import RECORD_ID
from noema_gateway.http.paging import CURSOR

SESSION_COOKIE = "noema_session"

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update({each.__name__: each for each in (*FILTERS, *times.TIME_FILTERS)})
_TEMPLATES.tests.update(today=times.is_today)
_TEMPLATES.globals.update(assets=VERSION, random_id=random_id, derive_id=derive_id)


class PageContext:
    """A request's caller, form and responses. URLs are relative, so a proxy may add a prefix."""

    api: ConsoleApi

    def __init__(self, request: Request) -> None:
        self.request = request
        self.console: Console = request.app.state.console
        self.gateway: Gateway = request.app.state.gateway
        self.credential: Credential | None = None
        self.form: dict[str, str] = {}
        self.root = "../" * (request.scope["raw_path"].count(b"/") - 1) or "./"
        self.by_htmx = "hx-request" in request.headers
        self.is_signing_out = request.scope["path"] == "/sign-out"
        public_url = self.console.settings.public_url
        self._secure = "https" in (request.url.scheme, public_url and public_url.scheme)
        # Before sign-in this has no session, and only ties the CSRF token to this browser.
        self.secret = self.cookie(SESSION_COOKIE) or new_secret()
        self.csrf = derived(self.secret, "csrf").hex()
        self.stamp = ""
        self.zone = times.zone_named(request.cookies.get(times.ZONE_COOKIE))
        times.READERS_ZONE.set(self.zone)

    def receive(self, form: dict[str, str]) -> None:
        self.form = form
        if self.by_htmx and "back" in form:
            # The browser resolves the response's links against the page that has the form.
            self.root = "../" * form["back"].partition("?")[0].count("/") or "./"

    def cookie(self, name: str) -> str | None:
        return self.request.cookies.get(self._cookie_name(name))

    def set_cookie(self, response: Response, name: str, value: str, lasts: timedelta) -> None:
        # Lax, so that a notice's link arrives signed in.
        response.set_cookie(
            self._cookie_name(name),
            value,
            max_age=int(lasts.total_seconds()),
            secure=self._secure,
            httponly=True,
            samesite="lax",
        )

    def _cookie_name(self, name: str) -> str:
        return f"__Host-{name}" if self._secure else name

    def may(self, right: Right) -> bool:
        """Whether the caller has the right. Templates use it to hide buttons."""
        assert self.credential
        try:
            self.credential.require(right, self.request.path_params.get("mind"))
        except Refusal:
            return False
        return True

    def field(self, name: str) -> str:
        return self.form.get(name, "").replace("\r\n", "\n").strip()

    def fields(self, *names: str) -> dict[str, Any]:
        return {name: self.field(name) for name in names}

    def moment(self, typed: str) -> str:
        """What a `datetime-local` field holds, with the reader's offset."""
        try:
            return typed and datetime.fromisoformat(typed).replace(tzinfo=self.zone).isoformat()
        except ValueError:
            raise Refusal(422, "a time must be written like 2026-03-01T14:30") from None

    def here(self, **changes: object) -> str:
        """This page's address from the root, with some of its query changed."""
        query = {**self.request.query_params, "seen": None, **changes}
        filled = urlencode({name: value for name, value in query.items() if value})
        return quote(self.request.scope["path"][1:]) + (f"?{filled}" if filled else "")

    def has_seen(self, *content: object) -> bool:
        """Whether the polling page already shows this content."""
        self.stamp = derive_id(*content)
        return self.by_htmx and self.request.query_params.get("seen") == self.stamp

    def show(self, template: str, status: int = 200, /, **context: Any) -> Response:
        page = _TEMPLATES.get_template(f"{template}.html")
        return HTMLResponse(page.render(visit=self, root=self.root, **context), status)

    async def show_mind(self, template: str, mind: str, /, **context: Any) -> Response:
        return self.show(template, mind=await self.api.get(f"minds/{mind}"), **context)

    def go(self, path: str) -> Response:
        """Redirects. The path is relative to the console's root, so it cannot leave the site."""
        address = self.root + from_the_root(path)
        if self.by_htmx:
            return Response(headers={"HX-Redirect": address})
        return RedirectResponse(address, 303)


def from_the_root(path: str) -> str:
    return quote(path.lstrip("/"), safe="/?&=%+")


def unchanged() -> Response:
    return Response(status_code=204)


async def _visit(request: Request) -> PageContext:
    visit: PageContext = request.state.visit
    return visit


Visiting = Annotated[PageContext, Depends(_visit)]
RecordId = Annotated[str, Path(pattern=RECORD_ID)]
Cursor = Annotated[str | None, Query(pattern=CURSOR)]
