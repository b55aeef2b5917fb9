"""Plays each case twice: with no model, and with the one that is being judged."""

import asyncio
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager

from anyio.from_thread import BlockingPortal, start_blocking_portal

from noema_app.evaluation.playback import play
from noema_app.evaluation.recording import Recording
from noema_app.evaluation.scores import Outcome, Score, outcome_of
from noema_cognition.model_client import Send
from noema_core.base.errors import NoemaError
from noema_core.base.values import Value
from noesis.providers import ModelRequest, ModelResponse, ProviderError

# The longest `deadline` that a mind file may give.
_TIMEOUT_S = 600


class CaseResult(Value):
    """One case, with its real causes."""

    name: str
    causes: tuple[str, ...]
    plain: Outcome
    with_model: Outcome


class Evaluation(Value):
    """The cases, and the sums of their figures."""

    model: str
    plain: Score
    with_model: Score
    cases: tuple[CaseResult, ...]

    @classmethod
    def of(cls, model: str, cases: Sequence[CaseResult]) -> "Evaluation":
        plain = sum((each.plain.score for each in cases), Score())
        with_model = sum((each.with_model.score for each in cases), Score())
        return cls(model=model, plain=plain, with_model=with_model, cases=cases)


class BlockingModel:
    """The sandbox's clock stands still during a call, which is made in real time in a thread."""

    def __init__(self, portal: BlockingPortal, send: Send) -> None:
        self._portal, self._send = portal, send
        self.error: ProviderError | None = None

    async def __call__(self, request: ModelRequest) -> ModelResponse:
        if self.error:
            raise self.error
        return self._portal.call(self._send_in_time, request)

    async def _send_in_time(self, request: ModelRequest) -> ModelResponse:
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                return await self._send(request)
        except TimeoutError:
            self.error = ProviderError(f"no answer came in {_TIMEOUT_S} s")
        except ProviderError as error:
            self.error = error
        raise self.error


@contextmanager
def in_real_time(provider: AbstractAsyncContextManager[Send]) -> Iterator[BlockingModel]:
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(provider) as send:
        yield BlockingModel(portal, send)


def evaluate(
    model: str, provider: AbstractAsyncContextManager[Send], recordings: Sequence[Recording]
) -> Generator[CaseResult, None, None]:
    """A failed call ends it, since the figures would then be the plain path's."""
    with in_real_time(provider) as blocking:
        for each in recordings:
            began = time.monotonic()
            plain = play(each)
            between = time.monotonic()
            log = play(each, (model, blocking))
            if blocking.error:
                raise NoemaError(f"{model} cannot be judged: {blocking.error}")
            yield CaseResult(
                name=each.name,
                causes=each.causes,
                plain=outcome_of(each, plain, plain, between - began),
                with_model=outcome_of(each, log, plain, time.monotonic() - between),
            )
