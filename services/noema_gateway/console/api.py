from collections.abc import AsyncIterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from httpx2 import Response
from starlette.types import ASGIApp

from noema_core.base.errors import Refusal
from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_gateway.http.internal_api import InternalApi, filled


@dataclass(frozen=True)
class ListPage:
    """One page of a list, newest first."""

    items: list[Json]
    # The `before` cursor of the next older page, if there is one.
    older: str | None


class ConsoleApi(InternalApi):
    """The API client that pages use, with the session's token."""

    def __init__(self, app: ASGIApp, token: str, form_id: str = "") -> None:
        super().__init__(app, token)
        self._form_id = form_id

    async def latest(
        self, path: str, before: str | None = None, *, limit: int = 50, **filters: Any
    ) -> ListPage:
        page = await self.get(path, order="newest", after=before, limit=limit, **filters)
        return ListPage(page["items"], page["next"])

    async def every(self, path: str, after: str | None = None, **query: Any) -> AsyncIterator[Json]:
        """The items of every page."""
        while True:
            page = await self.get(path, after=after, **query)
            for item in page["items"]:
                yield item
            if not (after := page["next"]):
                return

    async def post(self, path: str, body: Json | None = None, **query: Any) -> Json:
        return dict((await self._submit("POST", path, body, **query)).json())

    async def send_confirmed(self, method: str, path: str, body: Json | None = None) -> Json:
        """Like `post`, but raises on a 202, so that an undecided command does not look done."""
        response = await self._submit(method, path, body)
        if response.status_code == HTTPStatus.ACCEPTED:
            raise Refusal(HTTPStatus.ACCEPTED, "a service has yet to act on it, and may refuse it")
        return dict(response.json())

    async def _submit(self, method: str, path: str, body: Json | None, **query: Any) -> Response:
        """Leaves out empty fields, which the person did not fill in."""
        body = body and filled(body)
        # Submitting a form twice has one effect. An edited form gets a new key.
        key = self._form_id and derive_id(self._form_id, method, path, body)
        return await self.request(method, path, body, key, **query)
