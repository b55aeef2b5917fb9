"""A commit, as the broker holds it and as the services read it."""

from collections.abc import AsyncGenerator, Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache
from typing import Protocol, TypeVar

from noema_core.base.clock_steps import NO_LAG
from noema_core.base.values import EPOCH
from noema_core.events.envelope import Event, Payload

# Under the broker's 1 MiB, with room for headers: a message over it closes the connection.
MAX_COMMIT_BYTES = 1_000_000
# Sealing adds a third, so a commit of this size stays well under the limit.
_TARGET_BYTES = 300_000

T = TypeVar("T")
# None is the whole log.
Partitions = Collection[int] | None


def in_commits(items: Iterable[T], size_of: Callable[[T], int], limit: int) -> Iterator[list[T]]:
    commit: list[T] = []
    commit_bytes = 0
    for item in items:
        size = size_of(item)
        if commit and (commit_bytes + size > _TARGET_BYTES or len(commit) == limit):
            yield commit
            commit, commit_bytes = [], 0
        commit.append(item)
        commit_bytes += size
    if commit:
        yield commit


@dataclass(frozen=True, slots=True)
class Message:
    """One entry of the log's stream, not yet decoded."""

    seq: int
    subject: str
    # None on a message that is no commit, such as a reply that the broker stored here.
    attempt: str | None
    data: bytes
    # The sender's W3C traceparent. Only telemetry reads it, and no copy of the log keeps it.
    trace: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Commit:
    """The events of one decision. It has none if its message was no commit or was unreadable."""

    message: Message
    mind: str
    service: str
    through: int = 0
    now: datetime = EPOCH
    events: tuple[Event[Payload], ...] = ()
    fault: str | None = None
    build: str = ""
    # An imported file's events. They count only as the history of the mind that is made from them.
    carried: tuple[Event[Payload], ...] = ()
    # Whether a fork or an import took it over from its origin.
    inherited: bool = False
    # How far its writer's wall clock was behind `now`.
    lag: timedelta = NO_LAG
    # Worked out once, since every service asks which event types each commit holds.
    kinds: frozenset[type[Payload]] = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "kinds", frozenset([type(each.payload) for each in self.events]))

    @property
    def seq(self) -> int:
        return self.message.seq

    @property
    def size(self) -> int:
        """The length of its JSON, by which readers bound what they hold."""
        return len(self.message.data)

    def holds(self, kind: type[Payload]) -> bool:
        return not self.kinds.isdisjoint(_with_subclasses(kind))


@cache
def _with_subclasses(kind: type[Payload]) -> frozenset[type[Payload]]:
    return frozenset([kind]).union(*map(_with_subclasses, kind.__subclasses__()))


class Conflict(Exception):
    """The subject's last message is not the expected one."""

    def __init__(self, last: int | None = None) -> None:
        super().__init__()
        # Its position, if the broker said.
        self.last = last


class Appender(Protocol):
    """Writes to the log. With `expected`, only if that is the subject's last position."""

    async def append(
        self, mind: str, service: str, data: bytes, attempt: str, expected: int | None
    ) -> int: ...


class Reader(Protocol):
    """Reads the log."""

    def subject(self, mind: str, service: str) -> str: ...

    async def head(self) -> int: ...

    async def commits_of(self, mind: str) -> int:
        """How many commits the mind has, not counting inherited ones."""

    async def tail(self, count: int) -> tuple[list[Message], timedelta]:
        """The last messages, and how old the very last is by the broker's clock."""

    def follow(self, after: int, partitions: Partitions = None) -> AsyncGenerator[list[Message]]:
        """The later messages of the partitions and of the global mind, in order, without end.

        An empty message may stand for those of other partitions, up to its position.
        """

    def history(self, mind: str, through: int, after: int = 0) -> AsyncGenerator[list[Message]]:
        """All the mind's own messages in that range, or `Unavailable`: never only some.

        With `after`, the mind must have a message at `through`.
        """
