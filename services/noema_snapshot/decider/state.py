from noema_core.deciding.records import Record
from noema_core.deciding.state import State
from noema_core.events.envelope import KeptEvent


class Entry(Record):
    """An event on the timeline, found by the record that it opens or changes."""

    event: KeptEvent

    @property
    def live(self) -> bool:
        return False

    @property
    def key(self) -> str:
        return self.event.record_id


class Snapshot(State):
    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.timeline = self.table("event", Entry)
