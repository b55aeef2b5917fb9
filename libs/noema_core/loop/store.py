"""What the loop and the queries need of a read model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol


class StartOver(Exception):
    """Another process moved this follower's position, so what it holds in memory is stale."""


class StoredRow(NamedTuple):
    mind: str
    kind: str
    id: str
    seq: int
    at: datetime
    live: bool
    key: str | None
    body: str


class Standing(NamedTuple):
    """What is known of a mind without loading it."""

    wake_at: datetime | None = None
    # Why and where it was quarantined.
    fault: str | None = None


@dataclass(slots=True)
class Update:
    """Written whole or not at all, together with the position that it reflects."""

    position: int
    rows: list[StoredRow] = field(default_factory=list)
    removed: list[tuple[str, str, str]] = field(default_factory=list)
    standings: dict[str, Standing] = field(default_factory=dict)
    # Minds whose rows are all replaced by those in this update.
    refolded: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Selection:
    kind: str
    # None selects every mind.
    minds: Sequence[str] | None
    ids: Sequence[str] | None = None
    keys: Sequence[str] | None = None
    live_only: bool = False
    # Text that the record's JSON must have at each path.
    fields: Mapping[tuple[str, ...], str] = field(default_factory=dict)
    after: tuple[int, str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    limit: int = 1000


class Store(Protocol):
    async def claim(self) -> tuple[int, dict[str, Standing]]:
        """Takes over the cursor. The previous holder's loads and writes now raise StartOver."""

    async def load(self, minds: Sequence[str]) -> list[StoredRow]:
        """The live rows of these minds."""

    async def write(self, update: Update) -> None: ...

    async def select(self, selection: Selection) -> list[StoredRow]:
        """Oldest first."""
