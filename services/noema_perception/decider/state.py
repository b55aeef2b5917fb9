from datetime import datetime

from noema_core.deciding.records import Record
from noema_core.deciding.state import State
from noema_core.events.perception import AlertStatus


class Series(Record):
    """The latest news of one alert's label set."""

    status: AlertStatus
    starts_at: datetime | None
    heard_at: datetime


class Perception(State):
    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.series = self.table("series", Series)
