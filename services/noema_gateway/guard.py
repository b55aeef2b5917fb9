"""Checks the token before anything is read, and then reads no more than the route allows."""

import json
from collections.abc import Callable, Coroutine
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from noema_core.errors import Refusal
from noema_core.storable import TOO_DEEP, Unstorable, storable
from noema_core.values import Json
from noema_gateway.access import Right

KIB = 1024
MESSAGE_BYTES = 64 * KIB
DOCUMENT_BYTES = 10 * KIB * KIB

# `webhook` is JSON in which a number that cannot be stored costs that field alone.
Body = Literal["json", "webhook"]


def needs(right: Right, max_bytes: int = MESSAGE_BYTES, body: Body = "json") -> Json:
    """For a route's `openapi_extra`, so that what is enforced is also what is published."""
    return {"x-right": right, "x-max-bytes": max_bytes, "x-body": body, "security": [{"token": []}]}


def parse_json(data: bytes, *, lenient: bool) -> Any:
    try:
        return storable(json.loads(data), lenient=lenient)
    except Unstorable as error:
        raise Refusal(422, str(error)) from None
    except RecursionError:
        raise Refusal(422, TOO_DEEP) from None
    except UnicodeDecodeError as error:
        raise Refusal(
            400, f"the body is not valid {error.encoding} at byte {error.start}"
        ) from None
    except ValueError as error:
        raise Refusal(400, f"the body is not valid JSON: {error}") from None


class _ReadRequest(Request):
    def __init__(self, request: Request, data: bytes, parsed: Any) -> None:
        super().__init__(request.scope, request.receive)
        self._data, self._parsed = data, parsed
        # curl labels what it is given as a form.
        MutableHeaders(scope=self.scope)["content-type"] = "application/json"

    async def body(self) -> bytes:
        return self._data

    async def json(self) -> Any:
        return self._parsed


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, rules = super().get_route_handler(), self.openapi_extra
        assert rules, f"{self.path} must say which right it needs"

        async def guarded(request: Request) -> Response:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer":
                raise Refusal(401, "send a token as `Authorization: Bearer TOKEN`")
            credential = await request.app.state.gateway.tokens.credential(token.strip())
            credential.require(rules["x-right"], request.path_params.get("mind"))
            request.state.credential = credential
            if any("\0" in text for text in (*request.path_params.values(), *_query(request))):
                raise Refusal(422, "the address holds a NUL character")
            data = await _read(request, rules["x-max-bytes"])
            parsed = parse_json(data, lenient=rules["x-body"] == "webhook") if data else None
            return await handle(_ReadRequest(request, data, parsed))

        return guarded


def _query(request: Request) -> list[str]:
    return [text for pair in request.query_params.multi_items() for text in pair]


async def _read(request: Request, max_bytes: int) -> bytes:
    if request.headers.get("content-encoding", "identity") != "identity":
        raise Refusal(415, "send the body uncompressed")
    too_large = Refusal(413, f"the body is over this route's limit of {max_bytes // KIB:,} KiB")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    data = bytearray()
    async for chunk in request.stream():
        data += chunk
        if len(data) > max_bytes:
            raise too_large
    return bytes(data)
