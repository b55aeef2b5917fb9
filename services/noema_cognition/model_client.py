"""Calls a model within the limits for all minds. Every outcome becomes an event."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import orjson

from noema_cognition.decider.deliberation import tasks
from noema_cognition.decider.deliberation.model_request import Ask
from noema_cognition.settings import ModelSettings
from noema_core.base.masking.text import masked
from noema_core.base.storable import storable_text
from noema_core.decider.rules import Effect
from noema_core.events.deliberation import ModelCalled, Usage
from noema_core.runtime.loop import Loop
from noema_core.runtime.store import Selection
from noesis.core import PROMPT_VERSIONS
from noesis.providers import ModelRequest, ModelResponse, ProviderError

_MAX_RESULT_CHARS = 40_000
_CHARS_PER_TOKEN = 3
_MAX_TOKENS_PER_CALL = 10**8

Send = Callable[[ModelRequest], Awaitable[ModelResponse]]


def _usage_of(answer: ModelResponse, maximum: Usage) -> Usage:
    counts = asdict(answer.usage)
    # A negative count would refill the budget, and a huge one would not fit in the log.
    if not all(isinstance(n, int) and 0 <= n <= _MAX_TOKENS_PER_CALL for n in counts.values()):
        raise ProviderError("the model's provider reported an impossible count of tokens")
    # A server that counts nothing must not escape the budget.
    return Usage(**counts) if any(counts.values()) else maximum


class Caller:
    """Performs the decider's model requests, within the daily budget and concurrency limit."""

    def __init__(self, send: Send, loop: Loop[Any], settings: ModelSettings) -> None:
        self._send = send
        self._loop = loop
        self._daily_tokens = settings.model_daily_tokens
        self._slots = asyncio.Semaphore(settings.model_concurrency)
        # The maximum cost, in tokens, of the calls in flight.
        self._reserved = 0

    async def again(self, effect: Effect) -> ModelCalled:
        """Repeats a call for a replay, with a new deadline since the recorded one has passed."""
        ask: Ask = effect.job
        return await self(ask, self._loop.clock() + ask.definition.models.deadline)

    async def __call__(self, ask: Ask, deadline: datetime | None = None) -> ModelCalled:
        deliberation = ask.deliberation
        deadline = deadline or deliberation.began.deadline
        called = ModelCalled(
            deliberation_id=deliberation.id,
            depth=deliberation.depth,
            model=deliberation.began.model,
            request_hash="",
            prompt_versions={"structured": PROMPT_VERSIONS["structured"], "tasks": tasks.VERSION},
            outcome="not_sent",
            error="the model was too busy to answer in time",
        )
        called = ask.with_own_request(called)
        maximum = Usage(
            input_tokens=len(ask.body) // _CHARS_PER_TOKEN,
            output_tokens=ask.request.max_tokens,
        )
        try:
            timeout_s = (deadline - self._loop.clock()).total_seconds()
            async with asyncio.timeout(timeout_s), self._slots:
                if await self._spent_today() + self._reserved + maximum.total > self._daily_tokens:
                    return called.but(error="the day's budget of tokens for all minds is spent")
                called = called.but(outcome="failed", error="the model did not answer in time")
                answer = await self._send_reserved(maximum.total, ask.request)
                usage = _usage_of(answer, maximum)
        except TimeoutError:
            # The provider bills a call that timed out, so count its maximum cost.
            return called.but(usage=maximum) if called.outcome == "failed" else called
        except ProviderError as error:
            return called.but(error=str(error))
        return called.but(
            outcome="refused" if answer.stop_reason == "refusal" else "answered",
            error="",
            stop_reason=storable_text(str(answer.stop_reason))[:40],
            usage=usage,
            thought=answer.thought,
            result=storable_text(answer.text)[:_MAX_RESULT_CHARS],
        )

    async def _send_reserved(self, tokens: int, request: ModelRequest) -> ModelResponse:
        self._reserved += tokens
        try:
            # Masked only here, so that the request's recorded hash is independent of the patterns.
            system = [block | {"text": masked(block["text"])} for block in request.system]
            return await self._send(replace(request, system=system, user=masked(request.user)))
        finally:
            self._reserved -= tokens

    async def _spent_today(self) -> int:
        """From the read model, so that it survives a restart."""
        day = self._loop.clock.read().wall.date().isoformat()
        today = Selection("spend", None, ids=[day], limit=10**6)
        return sum(orjson.loads(row.body)["tokens"] for row in await self._loop.model.select(today))
