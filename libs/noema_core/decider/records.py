"""Tables of records. The same records are a decider's state and the rows of its read model."""

from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import Any, Generic, TypeVar

from noema_core.base.values import EPOCH, Value
from noema_core.domain.alerts.severity import WARNING

# Ids and keys are indexed in PostgreSQL, which refuses long ones.
_MAX_KEY_LENGTH = 256
_AGE, _RECORD = attrgetter("seq", "id"), attrgetter("record")
# Gives the value that a record is sorted by. It names an index, so define it once.
Order = Callable[[Any], Any]
by_precedence: Order = attrgetter("precedence")


def by_age(record: object) -> int:
    """Every order breaks its ties by age."""
    return 0


class Record(Value):
    """An immutable row of a table.

    `class X(Record, live=("open",), key="name")` declares the statuses in which it is live, and
    the field that is its key. For anything less plain, override the property.
    """

    id: str

    def __init_subclass__(cls, live: tuple[str, ...] = (), key: str = "") -> None:
        super().__init_subclass__()
        if live:
            cls.live = property(lambda record: record.status in live)  # type: ignore[assignment, method-assign]
        if key:
            cls.key = property(attrgetter(key))  # type: ignore[assignment, method-assign]

    @property
    def live(self) -> bool:
        """A record that is not live leaves memory at once, and stays in the read model."""
        return True

    @property
    def key(self) -> str | None:
        """A secondary key, which both memory and the read model index."""
        return None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        """Further keys, indexed only in memory and only while the record is live."""
        return ()

    @property
    def precedence(self) -> tuple[int, float]:
        """The work's severity rank and its priority, both negated: the least is taken first."""
        return -WARNING, 0


class ClosedRecord(Record):
    """A record that no decision reads, and that so goes straight to the read model."""

    @property
    def live(self) -> bool:
        return False


R = TypeVar("R", bound=Record)


class Row(Generic[R]):
    """A record with the position and time of the event that made it."""

    __slots__ = ("at", "id", "index_keys", "key", "live", "record", "seq")

    def __init__(self, seq: int, at: datetime, record: R) -> None:
        self.seq = seq
        self.at = at
        self.record = record
        # Cached, because a record computes these on every access.
        self.id, self.key, self.live = record.id, record.key, record.live
        self.index_keys: tuple[Hashable, ...] = ()
        if self.live:
            self.index_keys = record.tags if self.key is None else (self.key, *record.tags)


# By kind and id. None is a removal.
Changes = dict[tuple[str, str], Row[Any] | None]


class Trial:
    """The changes of one decision. They are rolled back, and may be applied when it is logged."""

    __slots__ = ("first_seq", "keeps_position", "rows", "version")

    def __init__(self, version: int, first_seq: int) -> None:
        # Of the state that it started from.
        self.version = version
        # Its events are numbered from here until the log gives them their places.
        self.first_seq = first_seq
        self.keeps_position = False
        # Each changed row, before the first change and after the last.
        self.rows: dict[tuple[Table[Any], str], tuple[Row[Any] | None, Row[Any] | None]] = {}


class Journal:
    """Tracks one mind's changes, to store them or to roll them back after a decision."""

    def __init__(self) -> None:
        self.seq = 0
        self.at = EPOCH
        # It rises with each lasting change to what is in memory, which is all that rules read.
        self.version = 0
        self._changes: Changes = {}
        self._never_stored: set[tuple[str, str]] = set()
        self._trial: Trial | None = None

    def track(
        self, table: "Table[Any]", id: str, before: Row[Any] | None, after: Row[Any] | None
    ) -> None:
        if self._trial:
            rows, row = self._trial.rows, (table, id)
            rows[row] = (rows[row][0] if row in rows else before, after)
            return
        if before or (after and after.live):
            self.version += 1
        place = (table.kind, id)
        if before is None and place not in self._changes:
            self._never_stored.add(place)
        if after is None and place in self._never_stored:
            self._never_stored.remove(place)
            self._changes.pop(place, None)
        else:
            self._changes[place] = after

    def take_changes(self) -> Changes:
        changes, self._changes, self._never_stored = self._changes, {}, set()
        return changes

    def kept_position(self, seq: int) -> int:
        """A reducer passes any `seq` through this before it keeps it in a record."""
        if self._trial and seq >= self._trial.first_seq:
            self._trial.keeps_position = True
        return seq

    def tentative(self, first_seq: int = 0) -> AbstractContextManager[Trial | None]:
        """Lets a decision see the result of its own events, and leaves the state as it was."""
        # When nested, the outermost block decides what happens to the changes.
        if self._trial:
            return nullcontext()
        self._trial = Trial(self.version, first_seq)
        return self

    def __enter__(self) -> Trial | None:
        return self._trial

    def __exit__(self, *error: object) -> None:
        trial, self._trial = self._trial, None
        assert trial
        for (table, id), (before, _) in reversed(trial.rows.items()):
            table.hold(id, before)

    def keep(self) -> None:
        """Keeps the tentative changes so far in memory. They will never be stored."""
        self.version += 1
        self._trial = Trial(self.version, 0)

    def apply(self, trial: Trial, first_seq: int) -> bool:
        """Makes a trial's changes last, unless its reducers could now give other ones."""
        moved = first_seq - trial.first_seq
        if trial.version != self.version or (moved and trial.keeps_position):
            return False
        for (table, id), (before, after) in trial.rows.items():
            if moved and after and after.seq >= trial.first_seq:
                after = Row(after.seq + moved, after.at, after.record)
            self.track(table, id, before, after)
            held = after if after and after.live else None
            if held or before:
                table.hold(id, held)
        return True


class Table(Generic[R]):
    """The live records of one kind, oldest first, whether they were folded or loaded."""

    __slots__ = (
        "_all",
        "_by_key",
        "_found",
        "_journal",
        "_rows",
        "_sorted",
        "kind",
        "model",
        "observers",
    )

    def __init__(self, journal: Journal, kind: str, model: type[R]) -> None:
        self.kind = kind
        self.model = model
        self._journal = journal
        self._rows: dict[str, Row[R]] = {}
        self._by_key: dict[Hashable, set[str]] = {}
        # Sorted results, cached until a record in them changes: each round of a decision asks.
        self._all: list[R] | None = []
        self._found: dict[Hashable, list[R]] = {}
        # By key and order. Each is made when it is first used, and kept until it is empty.
        self._sorted: dict[Hashable, dict[Order, list[tuple[Any, int, str]]]] = {}
        # Each is told of every change, a rollback included, with the record before and after.
        self.observers: list[Callable[[R | None, R | None], None]] = []

    def __len__(self) -> int:
        return len(self._rows)

    def __contains__(self, id: str | None) -> bool:
        return id in self._rows

    def __getitem__(self, id: str) -> R:
        return self._rows[id].record

    def __iter__(self) -> Iterator[R]:
        if self._all is None:
            self._all = oldest_first(self._rows.values())
        return iter(self._all)

    def get(self, id: str | None) -> R | None:
        return self._rows[id].record if id in self._rows else None

    def row(self, id: str) -> Row[R] | None:
        return self._rows.get(id)

    def find(self, key: Hashable) -> list[R]:
        return [*self._with_key(key)] if key in self._by_key else []

    def _with_key(self, key: Hashable) -> list[R]:
        if key not in self._found:
            self._found[key] = oldest_first(map(self._rows.__getitem__, self._by_key[key]))
        return self._found[key]

    def latest(self, key: Hashable, count: int) -> list[R]:
        """The last `count` that `find` would give, without sorting the others again."""
        entries = self._entries(by_age, key) or []
        return [self._rows[id].record for _, _, id in entries[-count:]]

    def first(self, key: Hashable) -> R | None:
        return self._with_key(key)[0] if key in self._by_key else None

    def in_order(self, order: Order, key: Hashable = None, start: Any = None) -> Iterator[R]:
        """The records with a key, or all, from `start` on. Each costs the same in any table.

        The table may change meanwhile: the next record is always the next as things then stand.
        """
        last: tuple[Any, ...] = () if start is None else (start,)
        while entries := self._entries(order, key):
            if (place := bisect_right(entries, last)) == len(entries):
                return
            last = entries[place]
            yield self._rows[last[2]].record

    def _entries(self, order: Order, key: Hashable) -> list[tuple[Any, int, str]] | None:
        if not (ids := self._rows if key is None else self._by_key.get(key)):
            return None
        indexes = self._sorted.setdefault(key, {})
        if order not in indexes:
            rows = map(self._rows.__getitem__, ids)
            indexes[order] = sorted((order(row.record), row.seq, row.id) for row in rows)
        return indexes[order]

    def _sort_again(self, earlier: Row[R] | None, row: Row[R] | None) -> None:
        indexes = self._sorted
        left = indexes.keys() & (None, *earlier.index_keys) if earlier else ()
        for key in left:
            assert earlier
            for order, entries in indexes[key].items():
                del entries[bisect_left(entries, (order(earlier.record), earlier.seq, earlier.id))]
        for key in indexes.keys() & (None, *row.index_keys) if row else ():
            assert row
            for order, entries in indexes[key].items():
                insort(entries, (order(row.record), row.seq, row.id))
        for key in left:
            if not any(indexes[key].values()):
                del indexes[key]

    def count(self, key: Hashable) -> int:
        return len(self._by_key.get(key, ()))

    def keys_in_use(self) -> list[str]:
        return sorted(key for key in self._by_key if isinstance(key, str))

    def put(self, record: R) -> None:
        journal, before = self._journal, self._rows.get(record.id)
        origin = before or journal
        row = Row(origin.seq, origin.at, record)
        if len(row.id) > _MAX_KEY_LENGTH or (row.key and len(row.key) > _MAX_KEY_LENGTH):
            raise ValueError(f"an id or key in {self.kind} is too long to index")
        journal.track(self, row.id, before, row)
        if row.live or before:
            self.hold(row.id, row if row.live else None)

    def amend(self, row: Row[R]) -> None:
        """Stores a record that has already left memory, under the position and time that it had."""
        self._journal.track(self, row.id, None, row)

    def update(self, id: str | None, **changes: Any) -> None:
        """Changes the record if it is still live."""
        row = self._rows.get(id or "")
        # Left alone if nothing differs, so that nothing that rests on it is worked out again.
        if row and not changes.items() <= vars(row.record).items():
            self.put(row.record.but(**changes))

    def remove(self, id: str | None) -> None:
        if id is not None and (before := self._rows.get(id)):
            self._journal.track(self, id, before, None)
            self.hold(id, None)

    def remove_all(self, records: Iterable[R]) -> None:
        for record in records:
            self.remove(record.id)

    def clear(self) -> None:
        self.remove_all(self)

    def put_latest(self, record: R, most: int) -> None:
        """Stores it as the newest record, even if it has been here, and keeps the `most` newest."""
        self.remove(record.id)
        self.put(record)
        self.keep_latest(most)

    def keep_latest(self, count: int) -> None:
        self.remove_all(islice(self.in_order(by_age), max(0, len(self) - count)))

    def hold(self, id: str, row: Row[R] | None) -> None:
        """Sets or removes a row in memory and in the indexes, bypassing the journal."""
        earlier, self._all = self._rows.get(id), None
        if row:
            self._rows[id] = row
        elif earlier:
            del self._rows[id]
        before, after = earlier.index_keys if earlier else (), row.index_keys if row else ()
        if self._found:
            for key in before + after:
                if key in self._found:
                    del self._found[key]
        if self._sorted:
            self._sort_again(earlier, row)
        if before != after:
            self._index_again(id, before, after)
        for observer in self.observers:
            observer(earlier.record if earlier else None, row.record if row else None)

    def _index_again(
        self, id: str, before: tuple[Hashable, ...], after: tuple[Hashable, ...]
    ) -> None:
        by_key = self._by_key
        for key in before:
            if key is not None and (ids := by_key.get(key)):
                ids.discard(id)
                if not ids:
                    del by_key[key]
        for key in after:
            if key is not None:
                by_key.setdefault(key, set()).add(id)


def oldest_first(rows: Iterable[Row[R]]) -> list[R]:
    return [*map(_RECORD, sorted(rows, key=_AGE))]
