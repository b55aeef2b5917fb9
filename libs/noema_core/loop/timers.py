import asyncio
from collections.abc import Callable
from datetime import datetime

from noema_core.clock import Clock

# A sleep does not notice the clock being set, so none is longer than this.
_LONGEST_SLEEP_S = 60.0
_SHORTEST_SLEEP_S = 0.001


class Timers:
    """At most one alarm for each mind."""

    def __init__(self, clock: Clock, ring: Callable[[str], None]) -> None:
        self._clock = clock
        self._ring = ring
        self._alarms: dict[str, tuple[datetime, asyncio.TimerHandle]] = {}

    def set(self, mind: str, at: datetime | None) -> None:
        if alarm := self._alarms.get(mind):
            if alarm[0] == at:
                return
            self._alarms.pop(mind)[1].cancel()
        if at is not None:
            remaining_s = (at - self._clock()).total_seconds()
            sleep_s = min(max(remaining_s, _SHORTEST_SLEEP_S), _LONGEST_SLEEP_S)
            self._alarms[mind] = at, asyncio.get_running_loop().call_later(sleep_s, self._up, mind)

    def clear(self) -> None:
        for mind in list(self._alarms):
            self.set(mind, None)

    def _up(self, mind: str) -> None:
        at, _ = self._alarms.pop(mind)
        if self._clock() >= at:
            self._ring(mind)
        else:
            self.set(mind, at)
