"""Shares replays among workers, which start when they are worth it and end when idle."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import orjson
from pydantic import Field

from noema_cli.replaying.parcels import Parcel
from noema_core.errors import Refusal
from noema_core.hosting.replays import Replay
from noema_core.hosting.settings import Environment
from noema_core.log.commit import Commit
from noema_core.log.vault import Vault
from noema_core.values import Json

# Fewer are replayed in less time than a worker takes to start.
EVENTS_WORTH_A_WORKER = 5000
IDLE_S = 30.0
_LONGEST_ANSWER = 2**24


class ReplaySettings(Environment):
    replay_workers: int | None = Field(default=None, ge=0, le=64)

    def workers_for(self, services: int) -> int:
        if self.replay_workers is not None:
            return self.replay_workers
        cores = os.cpu_count() or 1
        return min(cores, 4) if cores > 1 and services > 1 else 0


@dataclass(eq=False)
class _Order:
    replay: Replay
    vault: Vault
    answer: asyncio.Future[Json] = field(default_factory=asyncio.Future)


@dataclass(eq=False)
class _Worker:
    task: asyncio.Task[None] = field(init=False)
    process: Process | None = None
    # It keeps the last one decoded, for the next service that asks about the same mind.
    history: Sequence[Commit] | None = None

    async def replay(self, order: _Order) -> Json:
        replay, parcel = order.replay, None
        if replay.history is not self.history:
            self.history = replay.history
            parcel = await Parcel.of(replay, order.vault)
        process = self.process = self.process or await _started()
        assert process.stdin
        assert process.stdout
        process.stdin.write(pickle.dumps((replay.decider.service, replay.after, parcel)))
        if not (line := await process.stdout.readline()):
            raise Refusal(
                500,
                f"a replay's worker ended with status {await process.wait()}; if memory is short, "
                "lower NOEMA_REPLAY_WORKERS",
            )
        return dict(orjson.loads(line))

    async def stop(self) -> None:
        process, self.process, self.history = self.process, None, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


async def _started() -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "noema_cli.replaying"),
        stdin=PIPE,
        stdout=PIPE,
        limit=_LONGEST_ANSWER,
        env={name: value for name, value in os.environ.items() if not name.startswith("NOEMA_")},
        start_new_session=True,
    )


class Workers:
    def __init__(self, most: int) -> None:
        self._most = most
        self._workers: list[_Worker] = []
        self._orders: list[_Order] = []
        self._ordered = asyncio.Event()
        # Of the replays under way in this process: how many services are at each history.
        self._here = Counter[tuple[int, int]]()

    @property
    def pids(self) -> list[int]:
        return [worker.process.pid for worker in self._workers if worker.process]

    async def replay(self, replay: Replay, vault: Vault) -> Json:
        history = id(replay.history), sum(len(commit.events) for commit in replay.history)
        in_hand = sum(events for _, events in {history, *self._here})
        if self._workers or (self._most and in_hand >= EVENTS_WORTH_A_WORKER):
            return await self._order(_Order(replay, vault))
        self._here[history] += 1
        try:
            return await replay.run()
        finally:
            self._here -= Counter([history])

    async def close(self) -> None:
        tasks = [worker.task for worker in self._workers]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _order(self, order: _Order) -> Json:
        self._orders.append(order)
        self._ordered.set()
        if len(self._workers) < self._most:
            self._workers.append(worker := _Worker())
            worker.task = asyncio.create_task(self._work(worker))
        try:
            return await order.answer
        finally:
            if order in self._orders:
                self._orders.remove(order)

    async def _work(self, worker: _Worker) -> None:
        try:
            while order := await self._next_for(worker):
                try:
                    found = await worker.replay(order)
                    if not order.answer.done():
                        order.answer.set_result(found)
                except Exception as error:
                    if not order.answer.done():
                        order.answer.set_exception(error)
                    await worker.stop()
        finally:
            self._workers.remove(worker)
            await worker.stop()

    async def _next_for(self, worker: _Worker) -> _Order | None:
        """One of the history that it holds, or else of one that no other worker has decoded."""
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_S):
                while not self._orders:
                    self._ordered.clear()
                    await self._ordered.wait()

        def cost(order: _Order) -> int:
            holders = [each for each in self._workers if each.history is order.replay.history]
            return -1 if worker in holders else len(holders)

        if order := min(self._orders, key=cost, default=None):
            self._orders.remove(order)
        return order
