"""Which minds have new commits, so that the gateway's streams wait and do not poll."""

import asyncio
from contextlib import suppress
from itertools import takewhile
from typing import Any

from noema_core.hosting.queries import Asked
from noema_core.loop.following import Batch
from noema_core.loop.loop import Loop
from noema_core.loop.watch import Watch
from noema_core.names import WORLD
from noema_core.values import Json

# An answer is one NATS message.
_MOST_NAMED = 2000


class News:
    def __init__(self, loop: Loop[Any]) -> None:
        self._loop = loop
        self._watch = Watch()
        self._known_from = self._position = 0
        # The position of each mind's last commit, in that order.
        self._latest: dict[str, int] = {}

    async def open(self) -> int:
        self._known_from = self._position = self._loop.model.position
        self._latest = {}
        return self._position

    def needs(self, mind: str) -> bool:
        # Only the first partition's replica is asked, and it answers for every mind.
        return self._loop.holds(WORLD)

    async def take(self, batch: Batch) -> None:
        for commit in batch.commits:
            if commit.seq > self._position:
                self._latest.pop(commit.mind, None)
                self._latest[commit.mind] = commit.seq
        self._position = max(self._position, batch.position)
        self._watch.look()

    async def run(self) -> None:
        """It only answers."""

    async def answer(self, asked: Asked) -> Json:
        """Waits up to `wait_s` for a commit past `after`. With `minds` null, any may have one."""
        after = asked.query.arguments["after"]
        with suppress(TimeoutError):
            async with asyncio.timeout(asked.query.arguments["wait_s"]):
                await self._watch.until(lambda: self._position > after)
        position, known = self._position, after >= self._known_from
        changed = dict(takewhile(lambda last: last[1] > after, reversed(self._latest.items())))
        await self._loop.until(position)
        if not known or len(changed) > _MOST_NAMED:
            return {"position": position, "minds": None}
        # A quarantined mind's events reach the timeline only with the commit that resumes it.
        minds = {mind: last for mind, last in changed.items() if not self._loop.fault(mind)}
        return {"position": position, "minds": minds}
