from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any

from noema_cognition.decider import DECIDER
from noema_cognition.recall import Recall, open_vectors
from noema_cognition.searching import NewMemories, Searcher
from noema_cognition.views import condition
from noema_cognition.views.beliefs import INTERNAL, Beliefs
from noema_cognition.views.memories import Memories
from noema_core.hosting.queries import View
from noema_core.hosting.service import Adapters, Connections, Service
from noema_core.loop.loop import Loop


def _around(recall: Recall, loop: Loop[Any]) -> Adapters:
    memories = Memories("memory", key_filter="observation", recall=recall)
    return Adapters(Searcher(recall, loop), [NewMemories(recall, loop)], {"memories": memories})


@asynccontextmanager
async def _adapters(connections: Connections, loop: Loop[Any]) -> AsyncIterator[Adapters]:
    async with open_vectors(connections.database) as vectors:
        recall = Recall(loop.model.select, loop.clock, vectors)
        try:
            yield _around(recall, loop)
        finally:
            await recall.close()


SERVICE = Service(
    DECIDER,
    views={
        "beliefs": Beliefs("belief", hidden=INTERNAL),
        "belief-versions": View("belief_version", INTERNAL, inner="belief", key_filter="belief"),
        "contradictions": View("contradiction", ("cause", "warn_at"), live_statuses=("open",)),
        "reliability": View("reliability"),
        "relations": View("relation", key_filter="source_id"),
        "personalities": View("personality"),
        "workspace": View("workspace"),
        "working-memory": View("working_memory"),
        "warnings": View("warning"),
        "predictions": View("prediction", ("cause", "checks", "about"), live_statuses=("open",)),
        "metrics": View("metric"),
        "goals": View("goal", ("cause",), live_statuses=("active", "blocked", "stalled")),
        "replies": View("reply", key_filter="observation"),
    },
    answers={
        "affect": condition.affect,
        "awareness": condition.awareness,
        "calibration": condition.calibration,
    },
    adapters=_adapters,
    sandboxed=lambda loop: _around(Recall(loop.model.select, loop.clock), loop),
    sql=[files("noema_cognition") / "sql"],
)
