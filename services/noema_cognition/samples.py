"""Keeps each metric series' latest sample outside the log, and picks those that must be logged."""

import asyncio
from collections import defaultdict
from datetime import datetime, timedelta

import orjson

from noema_cognition.decider.foresight.metrics import MAX_SERIES, series_id, verdict_samples
from noema_core.base.names import derive_id
from noema_core.base.term_search import folded, holds_any
from noema_core.base.values import format_duration
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.runtime.latest_values import LatestValue

# In a full store, a series that has been silent for this long gives its place to a new one.
IDLE_AFTER = timedelta(minutes=15)
_FULL = (
    f"a mind holds at most {MAX_SERIES:,} series, and has as many that were sent in the last "
    f"{format_duration(IDLE_AFTER)}"
)
_ERASED_AT_ONCE = 500


def _sender_key(name: str) -> str:
    return derive_id(folded(name))


class SampleKeeper:
    """Takes one batch of a mind's samples at a time, so that two cannot both fill the store."""

    def __init__(self) -> None:
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def keep(self, context: QueryContext, query: queries.KeepSamples) -> queries.SamplesKept:
        async with self._locks[context.mind]:
            return await _keep(context, query)


async def _keep(context: QueryContext, query: queries.KeepSamples) -> queries.SamplesKept:
    mind, store, now = context.mind, context.loop.model.store.latest, context.loop.clock()
    sent = {series_id(each): each for each in query.samples}
    held = await store.get(mind, sent)
    latest = {id: each for id, each in sent.items() if id not in held or _at(held[id]) <= each.at}
    new = [id for id in latest if id not in held]
    left_out = set(new[await _make_room(context, len(new), set(held), now) :])
    seq, sender = context.loop.model.position * EVENTS_PER_COMMIT, _sender_key(query.sender)
    values = [
        LatestValue(
            id, seq, now, now, each.metric, orjson.dumps(vars(each) | {"by": sender}).decode()
        )
        for id, each in latest.items()
        if id not in left_out
    ]
    await store.put(mind, values)
    to_log = verdict_samples(await context.state(), latest.values())
    return queries.SamplesKept(to_log=to_log, left_out=len(left_out), cause=_FULL * bool(left_out))


def _at(value: LatestValue) -> datetime:
    return datetime.fromisoformat(orjson.loads(value.body)["at"])


async def _make_room(context: QueryContext, wanted: int, in_use: set[str], now: datetime) -> int:
    """Returns how many new series fit."""
    store = context.loop.model.store.latest
    index = await store.index(context.mind) if wanted else []
    free = MAX_SERIES - len(index)
    idle = sorted((e.at, e.id) for e in index if e.at <= now - IDLE_AFTER and e.id not in in_use)
    evicted = [id for _, id in idle[: max(0, wanted - free)]]
    await store.remove(context.mind, evicted)
    return max(0, free + len(evicted))


async def erase(context: QueryContext, query: queries.EraseSamples) -> int:
    mind, store = context.mind, context.loop.model.store.latest
    mentions, senders = holds_any(query.terms), set(map(_sender_key, query.terms))

    def is_hit(value: LatestValue) -> bool:
        sample = orjson.loads(value.body)
        labels = sample["labels"]
        if query.kind == "actor":
            return sample["by"] in senders
        return mentions("\n".join([sample["metric"], sample["unit"], *labels, *labels.values()]))

    ids, hits = [each.id for each in await store.index(mind)], list[str]()
    # In parts, so that the service's other work goes on between them.
    for start in range(0, len(ids), _ERASED_AT_ONCE):
        part = await store.get(mind, ids[start : start + _ERASED_AT_ONCE])
        hits += (id for id, value in part.items() if is_hit(value))
    if not query.dry_run:
        await store.remove(mind, hits)
    return len(hits)
