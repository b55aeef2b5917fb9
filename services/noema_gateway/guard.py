"""Checks the credential before anything is read, and then reads no more than the route allows."""

import asyncio
import json
import re
import zlib
from collections.abc import Callable, Coroutine
from io import BytesIO
from itertools import islice
from typing import Any, Literal

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import MutableHeaders

from noema_core.errors import Refusal
from noema_core.storable import TOO_DEEP, Unstorable, storable
from noema_core.values import Json
from noema_gateway.access import Credential, Right
from noema_gateway.signatures import SIGNATURE_HEADER, Scheme, Signers

KIB = 1024
MESSAGE_BYTES = 64 * KIB
DOCUMENT_BYTES = 10 * KIB * KIB
# Parsed, a value of two bytes takes a hundred, and ten times that as a validation error.
_MOST_WEBHOOK_VALUES = 1_000_000
_MOST_VALUES = 150_000
# Through the next mark that a value follows, outside any string.
_UP_TO_A_VALUE = re.compile(r'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+"?)*+([\[{,])?', re.DOTALL)
_GZIP_HEADER = 16
_SEND_A_TOKEN = "send a token as `Authorization: Bearer TOKEN`"
TAKES_A_TOKEN: Json = {"security": [{"token": []}]}

# `webhook` is JSON in which a number that cannot be stored costs that field alone.
# `raw` is left for the route to read, with the Content-Type that it came with.
Body = Literal["json", "webhook", "raw"]


def needs(
    right: Right,
    max_bytes: int = MESSAGE_BYTES,
    body: Body = "json",
    *,
    signed: Scheme | None = None,
    gzip: bool = False,
) -> Json:
    """For a route's `openapi_extra`, so that what is enforced is also what is published."""
    rules = {"x-right": right, "x-max-bytes": max_bytes, "x-body": body}
    options = {"x-signed": signed, "x-gzip": gzip}
    chosen = {name: value for name, value in options.items() if value}
    return {**rules, **chosen, **TAKES_A_TOKEN}


def takes(*media_types: str) -> Json:
    """Publishes what a raw body may be."""
    return {"requestBody": {"content": {media: {} for media in media_types}}}


def parse_json(data: bytes, *, lenient: bool) -> Any:
    if not data:
        raise Refusal(400, "the body is empty, and must be JSON")
    try:
        text = data.decode(json.detect_encoding(data), "surrogatepass")
        _limit_values(text, _MOST_WEBHOOK_VALUES if lenient else _MOST_VALUES)
        return storable(json.loads(text), lenient=lenient)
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


def _limit_values(text: str, most: int) -> None:
    if sum(map(text.count, "[{,")) > most:
        beyond = next(islice(_UP_TO_A_VALUE.finditer(text), most, None), None)
        if beyond and beyond[1]:
            raise Refusal(413, f"the body's JSON is over this route's limit of {most:,} values")


class _ReadRequest(Request):
    def __init__(self, request: Request, data: bytes, body: Body) -> None:
        super().__init__(request.scope, request.receive)
        self._body, self._json = data, None
        if body != "raw":
            self._json = parse_json(data, lenient=body == "webhook") if data else None
            # curl labels what it is given as a form.
            MutableHeaders(scope=self.scope)["content-type"] = "application/json"


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, rules = super().get_route_handler(), self.openapi_extra
        assert rules, f"{self.path} must say which right it needs"

        async def guarded(request: Request) -> Response:
            request.state.credential, data = await _admit(request, rules)
            if any("\0" in text for text in (*request.path_params.values(), *_query(request))):
                raise Refusal(422, "the address holds a NUL character")
            if len(data) > MESSAGE_BYTES:
                read = await asyncio.to_thread(_ReadRequest, request, data, rules["x-body"])
                return await handle(read)
            return await handle(_ReadRequest(request, data, rules["x-body"]))

        return guarded


def _token(request: Request) -> str | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def bearer_token(request: Request) -> str:
    if (token := _token(request)) is None:
        raise Refusal(401, _SEND_A_TOKEN)
    return token


async def bearer(request: Request) -> Credential:
    token = bearer_token(request)
    credential: Credential = await request.app.state.gateway.tokens.credential(token)
    return credential


async def _admit(request: Request, rules: Json) -> tuple[Credential, bytes]:
    mind, signed = request.path_params.get("mind"), rules.get("x-signed")
    if _token(request) is not None:
        credential = await bearer(request)
        credential.require(rules["x-right"], mind)
        return credential, await _read(request, rules)
    if signed and mind and SIGNATURE_HEADER[signed] in request.headers:
        signers = Signers.of(request.app.state.settings, signed, mind)
        data = await _read(request, rules)
        return signers.credential(request.headers, data), data
    otherwise = f", or a signature as `{SIGNATURE_HEADER[signed]}`" if signed else ""
    raise Refusal(401, _SEND_A_TOKEN + otherwise)


def _query(request: Request) -> list[str]:
    return [text for pair in request.query_params.multi_items() for text in pair]


async def _read(request: Request, rules: Json) -> bytes:
    max_bytes, may_gzip = rules["x-max-bytes"], rules.get("x-gzip", False)
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding != "identity" and not (may_gzip and encoding == "gzip"):
        raise Refusal(415, "send the body uncompressed" + " or with gzip" * may_gzip)
    too_large = Refusal(413, f"the body is over this route's limit of {max_bytes // KIB:,} KiB")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    # Unlike a bytearray, it gives up its content without a copy.
    data = BytesIO()
    async for chunk in request.stream():
        data.write(chunk)
        if data.tell() > max_bytes:
            raise too_large
    body = _inflated(data.getvalue(), max_bytes + 1) if encoding == "gzip" else data.getvalue()
    if len(body) > max_bytes:
        raise too_large
    return body


def _inflated(data: bytes, most_bytes: int) -> bytes:
    inflater = zlib.decompressobj(wbits=zlib.MAX_WBITS | _GZIP_HEADER)
    try:
        inflated = inflater.decompress(data, most_bytes)
    except zlib.error:
        raise Refusal(400, "the body is not valid gzip") from None
    if len(inflated) < most_bytes and (not inflater.eof or inflater.unused_data):
        raise Refusal(400, "the body is not one whole gzip stream")
    return inflated
