from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib.resources import files
from typing import Any

from noema_cognition import samples
from noema_cognition.decider import DECIDER
from noema_cognition.decider.conversation.matching import Matching
from noema_cognition.decider.deliberation.model_request import Ask
from noema_cognition.meaning.matcher import Matcher
from noema_cognition.model_client import Caller, Send
from noema_cognition.new_memories import NewMemories
from noema_cognition.providers import Providers
from noema_cognition.recall import Recall, open_vectors
from noema_cognition.recall.vectors import erase_vectors
from noema_cognition.searcher import Searcher
from noema_cognition.settings import ModelSettings
from noema_cognition.views import condition
from noema_cognition.views.beliefs import Beliefs
from noema_cognition.views.dependencies import Edges
from noema_cognition.views.memories import Memories
from noema_cognition.views.metrics import Metrics
from noema_core.api.models import BELIEFS, MAP, MEMORIES, METRICS
from noema_core.config.settings import from_environment
from noema_core.decider.rules import Effect
from noema_core.events.envelope import Payload
from noema_core.hosting import queries
from noema_core.hosting.service import Adapters, Connections, Service
from noema_core.runtime.loop import Loop
from noesis.providers import ModelRequest, ModelResponse, ProviderError


def _around(
    recall: Recall, matcher: Matcher, send: Send, loop: Loop[Any], settings: ModelSettings
) -> Adapters:
    search, call = Searcher(recall, loop), Caller(send, loop, settings)

    async def perform(effect: Effect) -> Payload:
        if isinstance(effect.job, Matching):
            return await matcher(effect.job)
        return await (call(effect.job) if isinstance(effect.job, Ask) else search(effect))

    return Adapters(
        perform,
        [NewMemories(recall, loop)],
        [Memories(MEMORIES, recall)],
        forget=recall.erase,
        ask_model=call.again,
        handlers=[queries.KeepSamples.handled_by(samples.SampleKeeper().keep)],
    )


@asynccontextmanager
async def _adapters(connections: Connections, loop: Loop[Any]) -> AsyncIterator[Adapters]:
    settings = from_environment(ModelSettings)
    async with (
        open_vectors(connections.database) as vectors,
        Providers(settings.model_providers) as provider,
    ):
        recall = Recall(loop.model.select, loop.clock, vectors)

        matcher = Matcher(vectors.encoder if vectors else None)
        matcher.start()

        async def forget_with_no_model(mind: str) -> None:
            # There may be vectors from when one was set.
            await erase_vectors(connections.database, mind)
            await recall.erase(mind)

        try:
            adapters = _around(recall, matcher, provider, loop, settings)
            yield adapters if vectors else replace(adapters, forget=forget_with_no_model)
        finally:
            await matcher.close()
            await recall.close()


async def _no_provider(request: ModelRequest) -> ModelResponse:
    raise ProviderError("a sandbox calls no model")


def sandboxed(
    loop: Loop[Any], send: Send = _no_provider, settings: ModelSettings | None = None
) -> Adapters:
    recall = Recall(loop.model.select, loop.clock)
    return _around(recall, Matcher(), send, loop, settings or ModelSettings.model_construct())


SERVICE = Service(
    DECIDER,
    views=[Beliefs(BELIEFS), Edges(MAP), Metrics(METRICS)],
    handlers=[
        queries.Affect.handled_by(condition.affect),
        queries.Awareness.handled_by(condition.awareness),
        queries.Calibration.handled_by(condition.calibration),
        queries.EraseSamples.handled_by(samples.erase),
    ],
    adapters=_adapters,
    sandboxed=sandboxed,
    sql=[files("noema_cognition") / "sql"],
)
