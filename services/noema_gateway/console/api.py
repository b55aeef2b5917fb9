"""The API as a page calls it: in this process, through its guard, with the session's token."""

import json
from typing import Any

import httpx
from starlette.types import ASGIApp

from noema_core.errors import Refusal
from noema_core.names import derive_id
from noema_core.values import Json


class Api:
    def __init__(self, app: ASGIApp, token: str, form_id: str = "") -> None:
        self._transport = httpx.ASGITransport(app, raise_app_exceptions=False)
        self._token = token
        self._form_id = form_id

    async def get(self, path: str, **query: Any) -> Json:
        return await self.send("GET", path, None, **query)

    async def items(self, path: str, **query: Any) -> list[Json]:
        """The first page's."""
        return list((await self.get(path, **query))["items"])

    async def post(self, path: str, body: Json | None = None, **query: Any) -> Json:
        return await self.send("POST", path, body, **query)

    async def send(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        """A field that is None or empty is left out, as one that a form did not fill."""
        content = b"" if body is None else json.dumps(_filled(body)).encode()
        headers = {"Authorization": f"Bearer {self._token}"}
        if self._form_id and method != "GET":
            # The same form sent twice has one effect. Once corrected, it is another request.
            headers["Idempotency-Key"] = derive_id(self._form_id, method, path, content.decode())
        request = httpx.Request(
            method,
            f"http://console/api/v1/{path}",
            params=_filled(query),
            headers=headers,
            content=content,
        )
        response = await self._transport.handle_async_request(request)
        answer: Json = json.loads(await response.aread())
        if response.is_error:
            raise Refusal(response.status_code, answer["detail"])
        return answer


def _filled(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, "")}
