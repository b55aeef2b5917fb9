"""The log, the vault's keys and a read model, held in memory."""

import asyncio
import operator
from collections.abc import AsyncGenerator, Collection, Sequence
from datetime import datetime, timedelta

from noema_core.base.clock import Clock
from noema_core.base.names import DEFAULT_PARTITIONS, log_subject, partition_of
from noema_core.log.commit import Conflict, Message, Partitions
from noema_core.log.ledger import Erasure
from noema_core.runtime import store
from noema_core.runtime.watch import Watch
from noema_core.sandbox.archives import MemoryArchives
from noema_core.sandbox.latest_values import MemoryLatestValues
from noema_core.sandbox.virtual_time import virtual_clock


class MemoryLog:
    """The log, in a list."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        # The broker's clock.
        self.clock: Clock = virtual_clock
        self._last: dict[str, int] = {}
        self._appended_at: datetime | None = None
        self._watch = Watch()

    def subject(self, mind: str, service: str) -> str:
        return log_subject(partition_of(mind, DEFAULT_PARTITIONS), mind, service)

    async def append(
        self, mind: str, service: str, data: bytes, attempt: str, expected: int | None
    ) -> int:
        await asyncio.sleep(0)
        subject = self.subject(mind, service)
        if expected not in (None, self._last.get(subject, 0)):
            raise Conflict
        seq = self._last[subject] = len(self.messages) + 1
        self.messages.append(Message(seq, subject, attempt, data))
        self._appended_at = self.clock()
        self._watch.look()
        return seq

    async def head(self) -> int:
        return len(self.messages)

    async def commits_of(self, mind: str) -> int:
        return sum(each.subject.split(".")[3] == mind for each in self.messages)

    async def tail(self, count: int) -> tuple[list[Message], timedelta]:
        now = self.clock()
        return self.messages[-count:], now - (self._appended_at or now)

    async def follow(
        self, after: int, partitions: Partitions = None
    ) -> AsyncGenerator[list[Message]]:
        """A MemoryStore holds every partition, so there is nothing to leave out."""

        def has_more() -> bool:
            return len(self.messages) > after

        while True:
            await self._watch.until(has_more)
            batch = self.messages[after : after + 256]
            after += len(batch)
            yield batch

    async def history(
        self, mind: str, through: int, after: int = 0
    ) -> AsyncGenerator[list[Message]]:
        yield [each for each in self.messages[after:through] if each.subject.split(".")[3] == mind]


class MemoryKeyBlocks:
    """The vault's keys and ledger, in dicts."""

    def __init__(self) -> None:
        self.blocks: dict[str, bytes] = {}
        self._ledger: dict[tuple[str, int], Erasure] = {}

    async def add(self, block_id: str, keys: bytes) -> None:
        self.blocks[block_id] = keys

    async def get(self, block_ids: list[str]) -> dict[str, bytes]:
        return {id: self.blocks[id] for id in block_ids if id in self.blocks}

    async def erase(self, erasure: Erasure) -> None:
        if self._ledger.setdefault((erasure.redaction_id, erasure.round), erasure) is erasure:
            self.blocks = erasure.applied_to(self.blocks)

    async def ledger(self, redaction_id: str | None = None) -> list[Erasure]:
        return [each for each in self._ledger.values() if redaction_id in (None, each.redaction_id)]


class MemorySchema:
    """Stands in for a service's PostgreSQL schema, so it outlives a simulated crash."""

    def __init__(self) -> None:
        self.position = 0
        self.holder: object = None
        self.rows: dict[str, dict[tuple[str, str], store.StoredRow]] = {}
        self.statuses: dict[str, store.MindStatus] = {}
        self.archives = MemoryArchives()
        self.latest = MemoryLatestValues()


class MemoryStore:
    """One replica's access to a MemorySchema."""

    def __init__(self, schema: MemorySchema) -> None:
        self._schema = schema
        self.archives = schema.archives
        self.latest = schema.latest

    async def claim(self) -> tuple[store.PartitionAssignment, dict[str, store.MindStatus]]:
        self._schema.holder = self
        return store.PartitionAssignment({0: self._schema.position}), dict(self._schema.statuses)

    async def slowest(self, partitions: Collection[int]) -> int:
        return self._schema.position

    def _held(self) -> MemorySchema:
        if self._schema.holder is not self:
            raise store.CursorLost("another process holds the cursor")
        return self._schema

    async def load(self, minds: Sequence[str]) -> list[store.StoredRow]:
        rows = self._held().rows
        return [row for mind in minds for row in rows.get(mind, {}).values() if row.live]

    async def write(self, update: store.Update) -> None:
        schema = self._held()
        for row in update.rows:
            schema.rows.setdefault(row.mind, {})[row.kind, row.id] = row
        for mind, kind, id in update.removed:
            schema.rows.get(mind, {}).pop((kind, id), None)
        schema.statuses.update(update.statuses)
        schema.position = update.position

    async def keys(self, mind: str, after: tuple[str, str], limit: int) -> list[tuple[str, str]]:
        return sorted(key for key in self._schema.rows.get(mind, {}) if key > after)[:limit]

    async def select(self, selection: store.Selection) -> list[store.StoredRow]:
        rows = self._schema.rows
        minds = rows if selection.minds is None else selection.minds
        found = [row for m in minds for row in rows.get(m, {}).values() if _selects(selection, row)]
        found.sort(key=_sort_key, reverse=selection.order == "newest")
        return found[: selection.limit]


def _sort_key(row: store.StoredRow) -> tuple[int, str, str]:
    return row.seq, row.id, row.mind


def _selects(selection: store.Selection, row: store.StoredRow) -> bool:
    beyond = operator.lt if selection.order == "newest" else operator.gt
    after = selection.after
    return (
        row.kind == selection.kind
        and (selection.ids is None or row.id in selection.ids)
        and (selection.keys is None or row.key in selection.keys)
        and (row.live or not selection.live_only)
        and (after is None or beyond(_sort_key(row)[: len(after)], after))
        and (selection.through is None or row.seq <= selection.through)
        and (selection.since is None or row.at >= selection.since)
        and (selection.until is None or row.at < selection.until)
        and selection.has_fields(row.body)
    )
