import asyncio
import itertools
import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress

import numpy as np
import structlog

from noema_cognition.recall.columns import Scores
from noema_cognition.recall.model import EmbeddingModel, fetch
from noema_core.base.errors import NoemaError, Unavailable, error_location

_RETRY_AFTER_S = 300
# Searches stop waiting for a download that has taken this long, since it is unlikely to end soon.
_MAX_LOAD_WAIT_S = 60
_BATCH_SIZE = 64
_STOP, _URGENT, _BACKGROUND = range(3)


class Encoder:
    """Loads the embedding model and runs it, on one thread of its own."""

    def __init__(self, name: str) -> None:
        self.name = name
        # Set once the model is loaded. Vectors are comparable only under the same label.
        self.label: str | None = None
        self.note = f"the embedding model {name} is loading"
        self._started_s = 0.0
        self._thread: threading.Thread | None = None
        self._load_ended = asyncio.Event()
        self._closed = False
        self._order = itertools.count()
        self._jobs = queue.PriorityQueue[tuple[int, int, Sequence[str], Future[Scores]]]()
        # Held around the model's native code, which can crash if Python exits under it.
        self._native_lock = threading.Lock()

    def start(self) -> None:
        """Loads the model in the background, unless it is loaded, loading or has just failed."""
        may_retry = time.monotonic() - self._started_s > _RETRY_AFTER_S
        if self._closed or (self._thread and (self._thread.is_alive() or not may_retry)):
            return
        self._started_s = time.monotonic()
        self._load_ended.clear()
        # A daemon, because a download cannot be interrupted and must not hold up an exit.
        self._thread = threading.Thread(
            target=self._run, args=[asyncio.get_running_loop()], name="embedding", daemon=True
        )
        self._thread.start()

    @property
    def worth_waiting_for(self) -> bool:
        return self.label is not None or time.monotonic() - self._started_s < _MAX_LOAD_WAIT_S

    async def loaded(self) -> bool:
        self.start()
        await self._load_ended.wait()
        return self.label is not None

    async def embed(self, text: str, *, urgent: bool = False) -> Scores:
        """Texts run one at a time, so that a query waits for at most one of them."""
        vector: Scores = (await self._queued([text], _URGENT if urgent else _BACKGROUND))[0]
        return vector

    async def embed_all(self, sentences: Sequence[str]) -> Scores:
        """For many short texts. They run in small batches, between which a query may come."""
        starts = range(0, len(sentences), _BATCH_SIZE)
        batches = [await self._queued(sentences[at : at + _BATCH_SIZE], _URGENT) for at in starts]
        return np.concatenate(batches)

    async def _queued(self, texts: Sequence[str], priority: int) -> Scores:
        job: Future[Scores] = Future()
        self._jobs.put((priority, next(self._order), texts, job))
        return await asyncio.wrap_future(job)

    async def close(self) -> None:
        self._closed = True
        self._jobs.put((_STOP, next(self._order), (), Future()))
        if self._thread:
            await asyncio.to_thread(self._native_lock.acquire)
            self._native_lock.release()

    def _run(self, loop: asyncio.AbstractEventLoop) -> None:
        model = self._load()
        # The loop may have closed during a download.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(self._load_ended.set)
        while model:
            _, _, texts, job = self._jobs.get()
            with self._native_lock:
                if self._closed:
                    return
                if job.set_running_or_notify_cancel():
                    try:
                        job.set_result(model.embed(texts))
                    except Exception as error:
                        job.set_exception(Unavailable(f"embedding failed: {error_location(error)}"))

    def _load(self) -> EmbeddingModel | None:
        try:
            files = fetch(self.name)
            with self._native_lock:
                if self._closed:
                    return None
                model = EmbeddingModel(*files)
                model.embed(["A model that cannot run is found out now."])
        except Exception as error:
            kind = "" if isinstance(error, NoemaError) else f"{type(error).__name__}: "
            reason = kind + " ".join(str(error).split())[:300]
            self.note = f"the embedding model {self.name} cannot be loaded ({reason})"
            structlog.get_logger().warning("memories are found by text alone", why=self.note)
            return None
        self.label = f"{self.name}@{model.digest}"
        return model
