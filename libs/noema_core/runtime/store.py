import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple, Protocol

import orjson

from noema_core.base.names import partition_number
from noema_core.base.values import Order, dig
from noema_core.runtime.archives import Archives
from noema_core.runtime.latest_values import LatestValues

# A storm makes writes of thousands of rows, which are encoded this many at a time.
ROWS_PER_TURN = 500


class CursorLost(Exception):
    """Another process took this follower's cursor, so what it holds in memory is stale."""


@dataclass(frozen=True, slots=True)
class PartitionAssignment:
    """The partitions that one replica has claimed, each with its cursor at that time."""

    cursors: Mapping[int, int]
    partitions: int = 1

    def partition(self, mind: str) -> int:
        return partition_number(mind, self.partitions)

    def holds(self, mind: str) -> bool:
        return self.partition(mind) in self.cursors

    def is_new(self, mind: str, position: int) -> bool:
        """Whether a commit is this replica's to fold."""
        return position > self.cursors.get(self.partition(mind), position)

    def elsewhere(self, minds: Collection[str] | None) -> set[int]:
        """Other replicas' partitions, among those of the minds or among all."""
        among = range(self.partitions) if minds is None else map(self.partition, minds)
        return set(among).difference(self.cursors)


class StoredRow(NamedTuple):
    """One record of a read model, with its body as JSON."""

    mind: str
    kind: str
    id: str
    seq: int
    at: datetime
    live: bool
    key: str | None
    body: str


class MindStatus(NamedTuple):
    """What is known of a mind without loading it."""

    wake_at: datetime | None = None
    # Why and where it was quarantined.
    fault: str | None = None


@dataclass(slots=True)
class Update:
    """One atomic write to a read model, with the log position that it reflects."""

    position: int
    rows: list[StoredRow] = field(default_factory=list)
    removed: list[tuple[str, str, str]] = field(default_factory=list)
    statuses: dict[str, MindStatus] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Selection:
    """A query for records of one kind."""

    kind: str
    # None selects every mind.
    minds: Sequence[str] | None
    ids: Sequence[str] | None = None
    keys: Sequence[str] | None = None
    live_only: bool = False
    # Text that the record's JSON must have at each path.
    fields: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    # The paging cursor: the `seq`, id and perhaps mind of the previous page's last row.
    after: tuple[int, str] | tuple[int, str, str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    limit: int = 1000
    order: Order = "oldest"
    # Text that must be among the items of the list at each path.
    members: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    # The highest `seq`.
    through: int | None = None
    # Words in lower case, each of which must occur in one of the `searched` fields.
    words: Sequence[str] = ()
    searched: Sequence[str] = ()
    # Whether the fields that are kept uncompressed are enough. Only live records have them.
    outlined: bool = False

    def has_fields(self, body: str) -> bool:
        """Whether a record's JSON meets `fields`, `members` and `words`."""
        if self.words and not self._has_words(body):
            return False
        sought = (*self.fields.values(), *self.members.values())
        # Most bodies lack the text altogether, and need not be parsed.
        if not (sought and all(orjson.dumps(text).decode() in body for text in sought)):
            return not sought
        record = orjson.loads(body)
        return all(dig(record, *path) == text for path, text in self.fields.items()) and all(
            text in (dig(record, *path) or ()) for path, text in self.members.items()
        )

    def _has_words(self, body: str) -> bool:
        lowered = body.lower()
        if not all(part in lowered for word in self.words for part in re.findall(r"\w+", word)):
            return False
        record = orjson.loads(body)
        text = "\n".join(t for name in self.searched for t in _texts(record[name], name)).lower()
        return all(word in text for word in self.words)


def _texts(value: Any, name: str) -> Iterator[str]:
    """The strings in a field at any depth, except times. A label reads as `name=value`."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from [f"{key}={each}"] if name == "labels" else _texts(each, key)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, name)
    elif isinstance(value, str) and not name.endswith(("_at", "since")):
        yield value


# A mind has such a row while it is folded again. Its `seq` is the position that called for that.
REFOLD_MARKS = Selection("refold", None, limit=10**6)


class Store(Protocol):
    """The database behind one service's read model."""

    @property
    def archives(self) -> Archives: ...

    @property
    def latest(self) -> LatestValues: ...

    async def claim(self) -> tuple[PartitionAssignment, dict[str, MindStatus]]:
        """Takes over the cursors. The previous holder's loads and writes now raise CursorLost."""

    async def slowest(self, partitions: Collection[int]) -> int:
        """The lowest cursor among these partitions."""

    async def load(self, minds: Sequence[str]) -> list[StoredRow]:
        """The live rows of these minds."""

    async def write(self, update: Update) -> None: ...

    async def keys(self, mind: str, after: tuple[str, str], limit: int) -> list[tuple[str, str]]:
        """The kinds and ids of a mind's rows, in that order."""

    async def select(self, selection: Selection) -> list[StoredRow]:
        """By `seq`, then by id, then by mind."""
