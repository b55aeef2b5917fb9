"""Blocking and asynchronous I/O. All that differs between the two clients is here."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Generator
from dataclasses import replace
from typing import Any, Generic, Self, TypeVar, cast

import httpx2

from noema_core.api.models import Event, Page
from noema_core.base.errors import Unavailable
from noema_core.client import wire
from noema_core.client.requests import Request

_ENDED = "the stream ended"

T = TypeVar("T")
Http = TypeVar("Http", httpx2.Client, httpx2.AsyncClient)


def _page_of(request: Request[Any]) -> "Request[Page[Any]]":
    page: Any = Page.__class_getitem__(request.answer)
    return replace(request, answer=page)


def _joined(earlier: Any, page: Any) -> Any:
    return earlier.model_copy(update={"items": earlier.items + page.items, "next": page.next})


class _Transport(Generic[Http]):
    _http_kind: type[Http]

    def __init__(
        self,
        url: str,
        token: str,
        *,
        patience_s: float = wire.DEFAULT_PATIENCE_S,
        timeout_s: float = wire.DEFAULT_TIMEOUT_S,
    ) -> None:
        self.url, self._patience_s, self._timeout_s = url.strip().rstrip("/"), patience_s, timeout_s
        self._http: Http = self._http_kind(**wire.http_options(self.url, token.strip()))


class SyncTransport(_Transport[httpx2.Client]):
    """Sends requests with blocking I/O."""

    _http_kind = httpx2.Client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def _answer(self, request: Request[T]) -> T:
        answer: Any = self._send(request)
        while request.joined and answer.next:
            answer = _joined(answer, self._send(request.after(answer.next)))
        return cast(T, answer)

    def _send(self, request: Request[T]) -> T:
        retries = wire.Retries(self._patience_s, repeatable=request.repeatable)
        sent = wire.arguments(request, self._timeout_s)
        while True:
            try:
                with wire.connection_errors(self.url):
                    response = self._http.request(**sent)
                    return wire.read(response, request.answer)
            except Unavailable as error:
                time.sleep(retries.delay_after(error))

    def _items(self, request: Request[T]) -> Generator[T]:
        while True:
            page = self._answer(_page_of(request))
            yield from page.items
            if not page.next:
                return
            request = request.after(page.next)

    def _pieces(self, request: Request[bytes]) -> Generator[bytes]:
        retries, sent = wire.Retries(self._patience_s), wire.arguments(request, self._timeout_s)
        while True:
            try:
                with wire.connection_errors(self.url), self._http.stream(**sent) as response:
                    if not wire.is_answer(response):
                        response.read()
                        raise wire.failure(response)
                    retries = wire.Retries(0)
                    yield from response.iter_bytes()
                    return
            except Unavailable as error:
                time.sleep(retries.delay_after(error))

    def _events(self, request: Request[Event]) -> Generator[Event]:
        retries, seen_before = wire.Retries(self._patience_s), False
        while True:
            try:
                sent = wire.arguments(request, wire.STREAM_TIMEOUT_S)
                with wire.connection_errors(self.url), self._http.stream(**sent) as response:
                    if not wire.is_stream(response):
                        response.read()
                        raise wire.failure(response, seen_before=seen_before)
                    retries, seen_before = wire.Retries(math.inf), True
                    for frame in httpx2.EventSource(response, max_event_size=None):
                        yield (event := wire.parsed(frame.data, Event))
                        request = request.after(event.seq)
                raise Unavailable(_ENDED)
            except Unavailable as error:
                time.sleep(retries.delay_after(error))


class AsyncTransport(_Transport[httpx2.AsyncClient]):
    """Sends requests with asyncio."""

    _http_kind = httpx2.AsyncClient

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._http.aclose()

    async def _answer(self, request: Request[T]) -> T:
        answer: Any = await self._send(request)
        while request.joined and answer.next:
            answer = _joined(answer, await self._send(request.after(answer.next)))
        return cast(T, answer)

    async def _send(self, request: Request[T]) -> T:
        retries = wire.Retries(self._patience_s, repeatable=request.repeatable)
        sent = wire.arguments(request, self._timeout_s)
        while True:
            try:
                with wire.connection_errors(self.url):
                    response = await self._http.request(**sent)
                    return wire.read(response, request.answer)
            except Unavailable as error:
                await asyncio.sleep(retries.delay_after(error))

    async def _items(self, request: Request[T]) -> AsyncGenerator[T]:
        while True:
            page = await self._answer(_page_of(request))
            for item in page.items:
                yield item
            if not page.next:
                return
            request = request.after(page.next)

    async def _pieces(self, request: Request[bytes]) -> AsyncGenerator[bytes]:
        retries, sent = wire.Retries(self._patience_s), wire.arguments(request, self._timeout_s)
        while True:
            try:
                with wire.connection_errors(self.url):
                    async with self._http.stream(**sent) as response:
                        if not wire.is_answer(response):
                            await response.aread()
                            raise wire.failure(response)
                        retries = wire.Retries(0)
                        async for piece in response.aiter_bytes():
                            yield piece
                        return
            except Unavailable as error:
                await asyncio.sleep(retries.delay_after(error))

    async def _events(self, request: Request[Event]) -> AsyncGenerator[Event]:
        retries, seen_before = wire.Retries(self._patience_s), False
        while True:
            try:
                sent = wire.arguments(request, wire.STREAM_TIMEOUT_S)
                with wire.connection_errors(self.url):
                    async with self._http.stream(**sent) as response:
                        if not wire.is_stream(response):
                            await response.aread()
                            raise wire.failure(response, seen_before=seen_before)
                        retries, seen_before = wire.Retries(math.inf), True
                        async for frame in httpx2.EventSource(response, max_event_size=None):
                            yield (event := wire.parsed(frame.data, Event))
                            request = request.after(event.seq)
                raise Unavailable(_ENDED)
            except Unavailable as error:
                await asyncio.sleep(retries.delay_after(error))
