import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, Generic

from noema_core.base.retries import retry
from noema_core.base.turns import map_in_turns
from noema_core.base.values import EPOCH
from noema_core.decider.context import S
from noema_core.decider.records import Row
from noema_core.runtime.store import (
    REFOLD_MARKS,
    ROWS_PER_TURN,
    MindStatus,
    PartitionAssignment,
    Selection,
    Store,
    StoredRow,
    Update,
)
from noema_core.runtime.watch import Watch

# Long enough that most records change several times for each write. Reads do not wait for it.
_WRITE_DELAY_S = 0.5
# Under load, records keep changing for longer. So if this many commits came, it waits again.
_BUSY_COMMITS = 100
_MAX_DELAYS = 4
_MAX_UNWRITTEN_COMMITS = 5000
_MAX_UNWRITTEN_BYTES = 8_000_000
# What a refold adds to one write, and so to the time that others wait for it.
_REFOLD_WRITE_BYTES = 1_000_000
_KEYS_PER_PAGE = 2000
_POLL_S = 0.03


class ReadModel(Generic[S]):
    """One service's state for all its minds: loaded on demand, stored in batches, then evicted."""

    def __init__(self, store: Store, new_state: Callable[[str], S]) -> None:
        self.store = store
        self.position = 0
        self.share = PartitionAssignment({})
        self.states: dict[str, S] = {}
        self.statuses: dict[str, MindStatus] = {}
        # The minds that are being folded again. Their rows are stale, and are never loaded.
        self.refolding: set[str] = set()
        self._new_state = new_state
        self._stored_position = self._awaited_position = 0
        self._changed: dict[str, None] = {}
        # Rows to write that are in no state's journal, by mind, kind and id. None is a removal.
        self._loose: dict[tuple[str, str, str], Row[Any] | StoredRow | None] = {}
        self._loose_bytes = self._unwritten_bytes = 0
        self._being_written: Iterable[str] = ()
        self._writes_begun = self._writes_done = 0
        self._due, self._urgent = asyncio.Event(), asyncio.Event()
        self._watch = Watch()

    async def open(self, head: Callable[[], Awaitable[int]]) -> None:
        share, statuses = await self.store.claim()
        position = min(share.cursors.values()) if share.cursors else await head()
        marks = await self.store.select(REFOLD_MARKS)
        self.share, self.statuses = share, statuses
        self.refolding = {row.mind for row in marks if share.holds(row.mind)}
        self.position = self._stored_position = position
        self.states, self._changed, self._loose, self._being_written = {}, {}, {}, ()

    async def load(self, minds: Iterable[str]) -> None:
        absent = (mind for mind in minds if mind not in self.states and mind not in self.refolding)
        loading = {mind: self._new_state(mind) for mind in absent}
        if stored := [mind for mind in loading if mind in self.statuses]:
            for row in await retry(partial(self.store.load, stored)):
                table = loading[row.mind].tables[row.kind]
                table.hold(row.id, Row(row.seq, row.at, table.model.model_validate_json(row.body)))
        self.states.update(loading)

    def advance(self, position: int, folded_bytes: int = 0) -> None:
        self._unwritten_bytes += folded_bytes
        if position > self.position:
            self.position = position
            self._due.set()

    def set_status(self, mind: str, wake_at: datetime | None, fault: str | None = None) -> None:
        """Also schedules a write of the mind's changed records."""
        self.statuses[mind] = MindStatus(wake_at, fault)
        self.store_changes(mind)

    def store_changes(self, mind: str) -> None:
        self._changed[mind] = None
        self._due.set()

    def begin_refold(self, mind: str, position: int) -> None:
        """Drops the state. The mark is stored with the cursor, so it outlives a crash."""
        if state := self.states.pop(mind, None):
            self._loosen(state)
        kind = REFOLD_MARKS.kind
        self._loose[mind, kind, ""] = StoredRow(mind, kind, "", position, EPOCH, False, None, "{}")
        self.refolding.add(mind)
        self.set_status(mind, EPOCH)

    def end_refold(self, state: S) -> None:
        self.states[state.mind] = state
        self._loose[state.mind, REFOLD_MARKS.kind, ""] = None
        self.refolding.remove(state.mind)
        self.set_status(state.mind, EPOCH)

    async def put(self, row: StoredRow) -> None:
        """For a refold. It waits whenever a write's worth has gathered."""
        await self._change((row.mind, row.kind, row.id), row, len(row.body))

    async def remove(self, mind: str, kind: str, id: str) -> None:
        await self._change((mind, kind, id), None, len(id))

    async def _change(self, place: tuple[str, str, str], row: StoredRow | None, size: int) -> None:
        self._loose[place], self._changed[place[0]] = row, None
        self._loose_bytes += size
        if self._loose_bytes > _REFOLD_WRITE_BYTES:
            await self.flush()

    async def stored_keys(self, mind: str) -> AsyncIterator[tuple[str, str]]:
        """The kind and id of each of the mind's records, once all changes so far are stored."""
        await self.flush()
        after = "", ""
        while keys := await retry(partial(self.store.keys, mind, after, _KEYS_PER_PAGE)):
            for after in keys:
                if after[0] != REFOLD_MARKS.kind:
                    yield after

    def evict(self, mind: str) -> bool:
        stored = mind not in self._changed and mind not in self._being_written
        if stored:
            del self.states[mind]
        return stored

    async def flush(self) -> None:
        """Returns once all that has been folded so far is stored."""
        if self._changed or self.position > self._stored_position:
            wanted = self._writes_begun + 1
            self._due.set()
            self._urgent.set()
        else:
            wanted = self._writes_begun if self._being_written else self._writes_done
        # After starting over, the next write may be of an earlier position.
        position = self.position
        self._awaited_position = max(self._awaited_position, position)
        await self._watch.until(
            lambda: self._writes_done >= wanted and self._stored_position >= position
        )

    async def select(self, selection: Selection) -> list[StoredRow]:
        """Waits until other replicas have stored their minds up to this replica's position."""
        position = self.position
        await self.flush()
        elsewhere = self.share.elsewhere(selection.minds)
        while elsewhere and await self.store.slowest(elsewhere) < position:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_S)
        return await self.store.select(selection)

    async def live_row(self, mind: str, kind: str, id: str) -> StoredRow | None:
        """Reads from memory if the mind is loaded, without waiting for the database."""
        if state := self.states.get(mind):
            row = state.tables[kind].row(id)
            return as_stored(mind, kind, row) if row else None
        return next(iter(await self.select(Selection(kind, [mind], [id], live_only=True))), None)

    async def apply_backpressure(self) -> None:
        """Holds the fold back while the database is slow or down, so that memory stays bounded."""
        unwritten = self.position - self._stored_position
        if unwritten > _MAX_UNWRITTEN_COMMITS or self._unwritten_bytes > _MAX_UNWRITTEN_BYTES:
            await self.flush()

    async def run(self) -> None:
        self._due.set()
        while True:
            await self._due.wait()
            # No delay if a flush from before the loop started over is still waiting.
            if self._stored_position >= self._awaited_position:
                await self._let_changes_gather()
            self._due.clear()
            self._urgent.clear()
            update = await self._take_update()
            if self.share.cursors:
                await retry(partial(self.store.write, update))
            self._stored_position, self._writes_done = update.position, self._writes_begun
            self._being_written = ()
            self._watch.look()

    def _loosen(self, state: S) -> None:
        for (kind, id), row in state.journal.take_changes().items():
            self._loose[state.mind, kind, id] = row

    async def _let_changes_gather(self) -> None:
        # Other replicas' lists wait for this one's writes, and cannot ask for them.
        for _ in range(1 if self.share.elsewhere(None) else _MAX_DELAYS):
            position = self.position
            with suppress(TimeoutError):
                async with asyncio.timeout(_WRITE_DELAY_S):
                    await self._urgent.wait()
            if self.position - position < _BUSY_COMMITS:
                return

    async def _take_update(self) -> Update:
        update = Update(self.position)
        for mind in self._changed:
            update.statuses[mind] = self.statuses[mind]
            if state := self.states.get(mind):
                self._loosen(state)
        update.removed = [place for place, row in self._loose.items() if row is None]
        rows = [(mind, kind, row) for (mind, kind, _), row in self._loose.items() if row]
        self._being_written, self._changed, self._loose = self._changed, {}, {}
        self._loose_bytes = self._unwritten_bytes = 0
        self._writes_begun += 1
        # Records are immutable, so the fold may go on while they are serialised.
        update.rows = await map_in_turns(lambda each: as_stored(*each), rows, ROWS_PER_TURN)
        return update


def as_stored(mind: str, kind: str, row: Row[Any] | StoredRow) -> StoredRow:
    if isinstance(row, StoredRow):
        return row
    body = row.record.model_dump_json()
    return StoredRow(mind, kind, row.id, row.seq, row.at, row.live, row.key, body)
