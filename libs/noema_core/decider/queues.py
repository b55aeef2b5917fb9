"""Tables whose records are also queued by time, so that a decision reads only those due."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from noema_core.decider.records import Journal, Record, Row, Table, oldest_first
from noema_core.domain.alerts.severity import CRITICAL, INFO


class Queued(Record):
    """A record that may wait in one of its table's queues.

    With `queue=("due", "due_at")` it is in the queue "due" whenever its field `due_at` is set.
    """

    def __init_subclass__(cls, queue: tuple[str, str] | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if queue:
            name, time = queue[0], attrgetter(queue[1])
            cls.queued = property(lambda it: (name, at) if (at := time(it)) else None)  # type: ignore[assignment, method-assign]

    @property
    def queued(self) -> tuple[str, datetime] | None:
        """The name of the queue that it is in, and its time in that queue."""
        raise NotImplementedError


Q = TypeVar("Q", bound=Queued)
_NEVER = datetime.max.replace(tzinfo=UTC)


def _by_queue(record: Queued) -> tuple[str, int, datetime]:
    name, time = record.queued or ("", _NEVER)
    return name, record.precedence[0], time


class Queues(Table[Q]):
    """A table that also keeps its records in named queues, each sorted by time."""

    def __init__(self, journal: Journal, kind: str, model: type[Q]) -> None:
        super().__init__(journal, kind, model)
        self._queues = defaultdict[str, list[tuple[datetime, str]]](list)

    def hold(self, id: str, row: Row[Q] | None) -> None:
        if (earlier := self.get(id)) and (place := earlier.queued):
            queue = self._queues[place[0]]
            del queue[bisect_left(queue, (place[1], id))]
        if row and (place := row.record.queued):
            insort(self._queues[place[0]], (place[1], id))
        super().hold(id, row)

    def earliest(self, name: str) -> datetime | None:
        queue = self._queues[name]
        return queue[0][0] if queue else None

    def queue_length(self, name: str) -> int:
        return len(self._queues[name])

    def queued_by(self, times: Mapping[str, datetime]) -> list[Q]:
        """From each named queue, the records that are due by the time given for that queue."""
        ids: list[str] = []
        for name, time in times.items():
            if queue := self._queues[name]:
                ids += map(itemgetter(1), queue[: bisect_right(queue, time, key=itemgetter(0))])
        return self.oldest_first(ids) if ids else []

    def due_by_severity(self, times: Mapping[str, datetime]) -> Iterator[Q]:
        """Like `queued_by`, but lazily and the most severe first."""
        due = [name for name, time in times.items() if (self.earliest(name) or _NEVER) <= time]
        for rank in range(CRITICAL, INFO - 1, -1) if due else ():
            for name in due:
                for record in self.in_order(_by_queue, start=(name, -rank)):
                    if _by_queue(record) > (name, -rank, times[name]):
                        break
                    yield record

    def count_after(self, name: str, time: datetime) -> int:
        queue = self._queues[name]
        return len(queue) - bisect_right(queue, time, key=itemgetter(0))

    def nth_latest(self, name: str, number: int) -> datetime | None:
        queue = self._queues[name]
        return queue[-number][0] if len(queue) >= number else None

    def queued_between(self, name: str, start: datetime, end: datetime) -> list[Q]:
        """In order of time, with both ends included."""
        queue, time = self._queues[name], itemgetter(0)
        span = queue[bisect_left(queue, start, key=time) : bisect_right(queue, end, key=time)]
        return [self[id] for _, id in span]

    def first_queued(self, name: str, count: int) -> list[Q]:
        return [self[id] for _, id in self._queues[name][: max(count, 0)]]

    def first_queued_since(self, name: str, start: datetime, count: int) -> list[Q]:
        queue = self._queues[name]
        first = bisect_left(queue, start, key=itemgetter(0))
        return [self[id] for _, id in queue[first : first + count]]

    def oldest_first(self, ids: Iterable[str]) -> list[Q]:
        return oldest_first(map(self._rows.__getitem__, ids))
