"""Compares each read model with a fresh fold of the log up to its own cursor."""

import asyncio
import hashlib
from collections.abc import Collection, Mapping
from contextlib import ExitStack, aclosing, closing
from dataclasses import replace
from datetime import UTC
from itertools import islice

import orjson

from noema_app.recovery.log_copies import Difference, Progress, rows_of, stream
from noema_app.wiring import folding_services
from noema_core.base.english import counted
from noema_core.base.names import partition_number
from noema_core.base.scratch import ScratchMap
from noema_core.decider.global_state import GlobalState
from noema_core.log.jetstream import JetStreamLog
from noema_core.postgres.database import Database
from noema_core.postgres.key_blocks import codec_for
from noema_core.postgres.migrations import require_migrated
from noema_core.postgres.rows import COLUMNS, from_columns
from noema_core.runtime.log_source import Batch, LogSource, StreamBehind
from noema_core.runtime.rebuild import folding_loop
from noema_core.runtime.store import REFOLD_MARKS, StoredRow, Update
from noema_core.sandbox.adapters import MemorySchema, MemoryStore

_COLUMNS = StoredRow._fields[3:]


def _place(mind: str, kind: str, id: str) -> str:
    return f"{mind} {kind} {id}"


def _digest(row: StoredRow) -> bytes:
    """A list with a value for each of `_COLUMNS`."""
    body = orjson.dumps(orjson.loads(row.body), option=orjson.OPT_SORT_KEYS)
    at, hashed = row.at.astimezone(UTC), hashlib.sha256(body).hexdigest()
    return orjson.dumps([row.seq, at, row.live, row.key, hashed])


class _FreshFold(MemoryStore):
    """Keeps a digest of each row on disk. Only rows that are read again stay in memory."""

    def __init__(self) -> None:
        self.schema, self.digests = MemorySchema(), ScratchMap()
        super().__init__(self.schema)

    def close(self) -> None:
        self.digests.close()

    async def write(self, update: Update) -> None:
        kept, removed = [], [*update.removed]
        for place in update.removed:
            self.digests.discard(_place(*place))
        for row in update.rows:
            self.digests.put(_place(*row[:3]), _digest(row))
            if row.live or row.kind == "kin":
                kept.append(row)
            else:
                removed.append(row[:3])
        await super().write(replace(update, rows=kept, removed=removed))

    async def keys(self, mind: str, after: tuple[str, str], limit: int) -> list[tuple[str, str]]:
        later = islice(self.digests.items(_place(mind, *after)), limit)
        places = [place.split(" ", 2) for place, _ in later]
        return [(kind, id) for of, kind, id in places if of == mind]


async def check_read_models(
    view: Database, log: JetStreamLog, outdated: Collection[str], progress: Progress
) -> tuple[int, list[str]]:
    """Returns how many rows it compared, and what it had to leave out."""
    cursors = {}
    for service in folding_services():
        if service.name not in outdated:
            await require_migrated(view, service.schema)
        cursors[str(service.name)] = await _cursors(view, service.name, log.partitions)
    if (furthest := max(map(max, cursors.values()))) > (head := await log.head()):
        raise StreamBehind(head, furthest)
    with ExitStack() as stack:
        fresh = {name: stack.enter_context(closing(_FreshFold())) for name in cursors}
        await _fold(view, log, cursors, fresh, progress)
        return await _compare_all(view, fresh, outdated, progress)


async def _compare_all(
    view: Database, fresh: Mapping[str, _FreshFold], outdated: Collection[str], progress: Progress
) -> tuple[int, list[str]]:
    redacting = _being_redacted(fresh["snapshot"].schema)
    left_out = [f"{mind}, which is being redacted" for mind in sorted(redacting)]
    compared = 0
    for done, (name, fold) in enumerate(fresh.items()):
        progress("Comparing the read models", done, len(fresh))
        faults = dict(await view.fetch(f"SELECT mind, fault FROM {name}.minds"))
        quarantined = sorted(mind for mind, fault in faults.items() if fault)
        left_out += [f"{mind} in {name}, where it is quarantined" for mind in quarantined]
        query = f"SELECT mind FROM {name}.records WHERE mind = ANY($1) AND kind = $2 ORDER BY mind"
        marked = await view.fetch(query, list(faults.keys() - redacting), REFOLD_MARKS.kind)
        refolding = [mind for (mind,) in marked]
        left_out += [f"{mind} in {name}, where it is being folded again" for mind in refolding]
        skipped = {*redacting, *quarantined, *refolding}
        if name in outdated:
            _require_folded(name, fold.schema, skipped)
            continue
        for mind in sorted((faults.keys() ^ fold.schema.statuses.keys()) - skipped):
            raise _differs(f"{name}.minds", "an extra" if mind in faults else "a missing", mind)
        compared += await _compare(view, name, fold.digests, skipped)
    return compared, left_out


def _require_folded(name: str, fresh: MemorySchema, skipped: Collection[str]) -> None:
    for mind, status in sorted(fresh.statuses.items()):
        if status.fault and mind not in skipped:
            raise Difference(f"an upgrade would quarantine {mind} in {name}, {status.fault}")


async def _cursors(view: Database, service: str, partitions: int) -> list[int]:
    """By partition. Until a service first runs, it has only the first one's row."""
    rows = await view.fetch(f"SELECT position FROM {service}.cursor ORDER BY partition")
    if len(rows) not in (1, partitions):
        raise Difference(
            f"{service}.cursor has {counted(len(rows), 'row')}, for {partitions} partitions"
        )
    return [position for (position,) in rows]


async def _fold(
    view: Database,
    log: JetStreamLog,
    cursors: Mapping[str, list[int]],
    stores: Mapping[str, _FreshFold],
    progress: Progress,
) -> None:
    # The keys are read in the same transaction as the rows, so a later redaction changes neither.
    source, through = LogSource(log, codec_for(view)), max(map(max, cursors.values()))
    loops = {
        str(each.name): folding_loop(each.decider, source, stores[each.name])
        for each in folding_services()
    }
    for loop in loops.values():
        await loop.open()
    async with asyncio.TaskGroup() as tasks, aclosing(stream(log, through)) as batches:
        running = [tasks.create_task(loop.run()) for loop in loops.values()]
        async for messages in batches:
            commits = await source.decode(messages)
            for name, loop in loops.items():
                stored = cursors[name]
                own = [c for c in commits if c.seq <= stored[partition_number(c.mind, len(stored))]]
                await loop.take(Batch(own, messages[-1].seq, GlobalState(), caught_up=False))
            progress("Folding the log", messages[-1].seq, through)
        for loop, task in zip(loops.values(), running, strict=True):
            await loop.folded(through)
            await loop.refolded()
            await loop.model.flush()
            task.cancel()


def _being_redacted(snapshot: MemorySchema) -> set[str]:
    """Minds whose keys may be gone while their rows still hold the text, with all their forks."""
    roots, running = {mind: mind for mind in snapshot.statuses}, set()
    for mind, rows in snapshot.rows.items():
        for row in rows.values():
            if row.kind == "kin" and row.key:
                roots[mind] = row.key
            elif row.kind == "redaction" and row.live:
                running.add(mind)
    reached = {roots[mind] for mind in running}
    return {mind for mind, root in roots.items() if root in reached}


async def _compare(view: Database, name: str, fresh: ScratchMap, skipped: Collection[str]) -> int:
    table, compared = f"{name}.packed_records", 0
    query = f"SELECT {COLUMNS} FROM {table} ORDER BY mind, kind, id"
    async for columns in rows_of(view, query):
        held = from_columns(columns)
        if held.mind in skipped:
            continue
        place = _place(*held[:3])
        if (folded := fresh.get(place)) is None:
            raise _differs(table, "an extra", _named(place))
        fresh.discard(place)
        values = zip(_COLUMNS, orjson.loads(_digest(held)), orjson.loads(folded), strict=True)
        for column, stored, expected in values:
            if stored != expected:
                raise _differs(table, "a changed", f"{_named(place)}, in the column {column}")
        compared += 1
    for place, _ in fresh.items():
        if place.partition(" ")[0] not in skipped:
            raise _differs(table, "a missing", _named(place))
    return compared


def _named(place: str) -> str:
    mind, _, kind_and_id = place.partition(" ")
    return f"{kind_and_id} of {mind}"


def _differs(table: str, how: str, which: str) -> Difference:
    return Difference(f"{table} has {how} row: {which}; `noema rebuild` folds it again")
