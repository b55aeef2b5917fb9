import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import orjson
from pydantic import Field

from noema_core.base.errors import Refusal, error_location
from noema_core.base.values import Json
from noema_core.config.settings import Environment
from noema_core.hosting.queries import Replay, ReplayPart
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.replays import replay_here

# Fewer commits are replayed in less time than a worker takes to start.
COMMITS_WORTH_A_WORKER = 2000
IDLE_S = 30.0
_MAX_REPLY_BYTES = 2**24

# A mind, and the position up to which it is read.
_History = tuple[str, int]


class ReplaySettings(Environment):
    """How many replay workers there may be."""

    replay_workers: int | None = Field(default=None, ge=0, le=64)
    """Processes for long replays, or 0. By default `noema up` has one a core, up to four."""

    def workers_for(self, services: int) -> int:
        if self.replay_workers is not None:
            return self.replay_workers
        cores = os.cpu_count() or 1
        # Of the two processes of `noema up`, only the one with most of the replaying has workers.
        return min(cores, 4) if cores > 1 and services > 2 else 0


@dataclass(eq=False)
class _Request:
    service: str
    history: _History
    after: int
    reply: asyncio.Future[Json] = field(default_factory=asyncio.Future)


@dataclass(eq=False)
class _Worker:
    task: asyncio.Task[None] = field(init=False)
    process: Process | None = None
    # The last history that it read, which it has cached.
    history: _History | None = None

    async def reply(self, request: _Request) -> Json:
        self.history = request.history
        try:
            return await self._exchange([request.service, *request.history, request.after])
        except Exception as error:
            await self.stop()
            cause = error if isinstance(error, EOFError | OSError) else error_location(error)
            advice = "if memory is short, lower NOEMA_REPLAY_WORKERS"
            return {"status": 500, "detail": f"a replay's worker failed ({cause}); {advice}"}

    async def _exchange(self, request: list[str | int]) -> Json:
        if self.process is None or self.process.returncode is not None:
            self.process = await _started()
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(orjson.dumps(request) + b"\n")
        if not (line := await self.process.stdout.readline()).endswith(b"\n"):
            raise EOFError(f"it ended with status {await self.process.wait()}")
        return dict(orjson.loads(line))

    async def stop(self) -> None:
        if self.process:
            with suppress(ProcessLookupError):
                self.process.kill()
            await self.process.wait()


async def _started() -> Process:
    command = sys.executable, "-P", "-m", "noema_app.replay_workers"
    # In a session of its own, which Ctrl-C does not reach.
    return await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, limit=_MAX_REPLY_BYTES, start_new_session=True
    )


class WorkerPool:
    """Shares replays among worker processes, which start for long replays and end when idle."""

    def __init__(self, most: int) -> None:
        self._max_workers = most
        self._workers: list[_Worker] = []
        # Includes the tasks of workers that are stopping.
        self._tasks: set[asyncio.Task[None]] = set()
        self._queue: list[_Request] = []
        self._queued = asyncio.Event()
        # How many replays are running in this process, by mind and its number of commits.
        self._in_process = Counter[tuple[str, int]]()

    async def replay(self, context: QueryContext, query: Replay) -> ReplayPart:
        if not self._max_workers:
            return await replay_here(context, query)
        sized = context.mind, await context.loop.source.reader.commits_of(context.mind)
        commits = sum(dict([*self._in_process, sized]).values())
        if self._workers or commits >= COMMITS_WORTH_A_WORKER:
            history = context.mind, query.through
            return await self._answer(_Request(query.service, history, query.after))
        self._in_process[sized] += 1
        try:
            return await replay_here(context, query)
        finally:
            self._in_process -= Counter([sized])

    async def close(self) -> None:
        for worker in self._workers:
            worker.task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _answer(self, request: _Request) -> ReplayPart:
        self._queue.append(request)
        self._queued.set()
        if len(self._workers) < self._max_workers:
            self._workers.append(worker := _Worker())
            worker.task = asyncio.create_task(self._work(worker))
            self._tasks.add(worker.task)
            worker.task.add_done_callback(self._tasks.discard)
        try:
            reply = await request.reply
        finally:
            if request in self._queue:
                self._queue.remove(request)
        if "answer" not in reply:
            raise Refusal(reply["status"], reply["detail"])
        return ReplayPart(**reply["answer"])

    async def _work(self, worker: _Worker) -> None:
        try:
            while request := await self._next_for(worker):
                reply = await worker.reply(request)
                if not request.reply.cancelled():
                    request.reply.set_result(reply)
        finally:
            self._workers.remove(worker)
            await worker.stop()

    async def _next_for(self, worker: _Worker) -> _Request | None:
        """Prefers a request for the worker's cached history, then one that no worker has read."""
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_S):
                while not self._queue:
                    self._queued.clear()
                    await self._queued.wait()

        def cost(request: _Request) -> int:
            holders = [each for each in self._workers if each.history == request.history]
            return -1 if worker in holders else len(holders)

        if request := min(self._queue, key=cost, default=None):
            self._queue.remove(request)
        return request
