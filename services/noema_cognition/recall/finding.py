"""The questions that can be asked of a mind's memories."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from noema_cognition.recall import likeness, ranking
from noema_cognition.recall.columns import best
from noema_cognition.recall.index import KINDS, Index, activation
from noema_cognition.recall.rows import Rows, Select, item_of
from noema_cognition.recall.vectors import Vectors
from noema_core.clock import Clock
from noema_core.values import Json


@dataclass(frozen=True)
class Found:
    items: list[Json]
    retrieval: Json


class Recall:
    def __init__(self, select: Select, clock: Clock, vectors: Vectors | None = None) -> None:
        self._select = select
        self._clock = clock
        self._indexes: dict[str, Index] = {}

    async def _index(self, mind: str) -> Index:
        if mind not in self._indexes:
            self._indexes[mind] = Index(Rows(self._select, mind))
        index = self._indexes[mind]
        await index.catch_up()
        return index

    async def search(
        self,
        mind: str,
        query: str,
        limit: int,
        *,
        kinds: Collection[str] = (),
        exclude: Collection[str] = (),
        patient: bool = False,
    ) -> Found:
        index = await self._index(mind)
        retrieval = {"vectors": None, "embedded": 0.0, "note": "no embedding model is set"}
        if not len(index):
            return Found([], retrieval)
        terms = ranking.terms_of(index, query, self._clock())
        score = np.sum([ranking.WEIGHTS[name] * term for name, term in terms.items()], axis=0)
        among = index.active.values & (terms["text"] > 0)
        if kinds:
            among &= np.array([kind in kinds for kind in KINDS])[index.kind.values]
        among[[index.positions[id] for id in exclude if id in index.positions]] = False
        chosen = {index.ids[at]: at for at in best(score, among, limit)}
        memories = await index.rows.by_id("memory", list(chosen))
        items = [
            {
                **memories[id],
                "status": "active",
                "activation": float(terms["activation"][at]),
                "score": float(score[at]),
                "terms": {name: float(term[at]) for name, term in terms.items()},
                "relevant": ranking.answers(
                    index, query, memories[id]["content"], memories[id]["actor"]
                ),
            }
            for id, at in chosen.items()
        ]
        return Found(items, retrieval)

    async def decorate(self, mind: str, items: Sequence[Json]) -> list[Json]:
        """Gives each memory its status and activation, in place, and returns them."""
        rows, ids = Rows(self._select, mind), [item["id"] for item in items]
        endings, uses = await rows.by_id("memory_ending", ids), await rows.by_id("memory_use", ids)
        made = await rows.by_id("memory", [id for id in ids if id not in uses])
        used = {id: memory["created_at"] for id, memory in made.items()}
        used |= {id: datetime.fromisoformat(use["recalled_at"]) for id, use in uses.items()}
        for item in items:
            item["status"] = endings.get(item["id"], {"status": "active"})["status"]
            item["activation"] = float(activation(used[item["id"]].timestamp(), self._clock()))
        return list(items)

    async def alike(self, mind: str, after_seq: int, most: int) -> list[list[Json]]:
        rows = Rows(self._select, mind)
        page = await rows.page("memory", (after_seq + 1, ""), most)
        ended = await rows.by_id("memory_ending", [row.id for row in page])
        items = [{**item_of(row), "seq": row.seq} for row in page if row.id not in ended]
        items = [item for item in items if item["kind"] == "episodic"]
        alike = likeness.by_words([item["content"] for item in items])
        return [[items[at] for at in group] for group in likeness.groups(alike, 0.6)]

    async def dream_pairs(self, mind: str, seed: int, count: int) -> list[tuple[Json, Json, float]]:
        index = await self._index(mind)
        active = [index.ids[at] for at in np.flatnonzero(index.active.values)]
        sample = random.Random(seed).sample(active, min(len(active), 200))
        items = list((await index.rows.by_id("memory", sample)).values())
        alike = likeness.by_words([item["content"] for item in items])
        threads = [item["thread"] or item["id"] for item in items]
        pairs = likeness.pairs(alike, 0.25, 0.85, lambda a, b: threads[a] != threads[b])
        return [(items[a], items[b], float(alike[a, b])) for a, b in pairs[:count]]

    def note(self, mind: str) -> None:
        """The mind has new memories. A text index reads them at its next search."""

    def forget(self, mind: str) -> None:
        self._indexes.pop(mind, None)

    async def close(self) -> None:
        self._indexes.clear()
