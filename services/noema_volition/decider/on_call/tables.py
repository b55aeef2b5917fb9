"""Indexes by which a decision reads only what is due or has changed, however many alerts fire."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import TypeVar

from noema_core.deciding.records import Journal, Row, Table
from noema_volition.decider.on_call.records import Alarm, Incident

Q = TypeVar("Q", bound=Alarm | Incident)


class _Queues(Table[Q]):
    """Keeps each record in the queue that it names, in order of time."""

    def __init__(self, journal: Journal, kind: str, model: type[Q]) -> None:
        super().__init__(journal, kind, model)
        self._queues = defaultdict[Hashable, list[tuple[datetime, str]]](list)

    def hold(self, id: str, row: Row[Q] | None) -> None:
        if (earlier := self.get(id)) and (place := earlier.queued):
            queue = self._queues[place[0]]
            del queue[bisect_left(queue, (place[1], id))]
        if row and (place := row.record.queued):
            insort(self._queues[place[0]], (place[1], id))
        super().hold(id, row)

    def earliest(self, name: Hashable) -> datetime | None:
        queue = self._queues[name]
        return queue[0][0] if queue else None

    def queued_by(self, times: Mapping[str, datetime]) -> list[Q]:
        """From each of these queues, those whose time is no later than the one given."""
        ids: list[str] = []
        for name, time in times.items():
            if queue := self._queues[name]:
                ids += map(itemgetter(1), queue[: bisect_right(queue, time, key=itemgetter(0))])
        return self.oldest_first(ids) if ids else []

    def oldest_first(self, ids: Iterable[str]) -> list[Q]:
        rows = sorted(map(self._rows.__getitem__, ids), key=attrgetter("seq", "id"))
        return [row.record for row in rows]


class Incidents(_Queues[Incident]):
    def __init__(self, journal: Journal) -> None:
        super().__init__(journal, "incident", Incident)
        # Those that may have come to an end. It only saves work: more in it changes no decision.
        self.unexamined: set[str] = set()

    def hold(self, id: str, row: Row[Incident] | None) -> None:
        super().hold(id, row)
        if row:
            self.unexamined.add(id)
        else:
            self.unexamined.discard(id)


class Alarms(_Queues[Alarm]):
    def __init__(self, journal: Journal, incidents: Incidents) -> None:
        super().__init__(journal, "alarm", Alarm)
        self._incidents = incidents

    def hold(self, id: str, row: Row[Alarm] | None) -> None:
        super().hold(id, row)
        self._incidents.unexamined.update(each.id for each in self._incidents.find(("alarm", id)))
