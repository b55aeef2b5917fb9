"""A client for the HTTP API."""

from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import quote

import httpx

from noema_core.errors import NoemaError, Refusal, Unavailable
from noema_core.values import Json

# Longer than the gateway waits for a mind to settle, or for a reading of its history.
_TIMEOUT_S = 730


def route(*parts: str) -> str:
    """A path in which each part stays one segment."""
    return "".join("/" + quote(part, safe="").replace(".", "%2E") for part in parts)


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url = url.strip().rstrip("/")
        try:
            headers = {"Authorization": f"Bearer {token.strip()}"}
            self._http = httpx.Client(
                base_url=f"{self.url}/api/v1",
                headers=headers,
                timeout=httpx.Timeout(_TIMEOUT_S, connect=10),
                # A proxy has no way back to this machine's loopback.
                trust_env=httpx.URL(self.url).host not in ("127.0.0.1", "localhost", "::1"),
            )
        except (httpx.InvalidURL, UnicodeEncodeError):
            raise NoemaError("the URL or the token holds a character that it cannot") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._http.close()

    def call(self, method: str, path: str, body: Any = None, **query: Any) -> Json:
        """Raises Refusal with the problem's status and detail. Bytes are sent as they are."""
        answer: Json = self._send(method, path, body, query).json()
        return answer

    def download(self, path: str, **query: Any) -> bytes:
        return self._send("GET", path, None, query).content

    def _send(self, method: str, path: str, body: Any, query: Json) -> httpx.Response:
        given = {name: value for name, value in query.items() if value is not None}
        sent: Json = {"content" if isinstance(body, bytes) else "json": body}
        try:
            response = self._http.request(method, path, params=given, **sent)
        except httpx.LocalProtocolError:
            raise NoemaError("the token holds a character that it cannot") from None
        except httpx.HTTPError as error:
            raise Unavailable(f"Noema does not answer at {self.url} ({error})") from None
        if "json" not in response.headers.get("content-type", ""):
            raise Unavailable(f"{self.url} answered {response.status_code}, but not as Noema does")
        if not response.is_success:
            raise Refusal(response.status_code, str(response.json().get("detail")))
        return response

    def items(self, path: str, after: str | None = None, **query: Any) -> Iterator[Json]:
        """Every item of a list, across its pages."""
        while True:
            page = self.call("GET", path, limit=1000, after=after, **query)
            yield from page["items"]
            if not (after := page["next"]):
                return
