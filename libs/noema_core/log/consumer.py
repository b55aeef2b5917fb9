"""Reads the log's stream in order.

nats-py's ordered consumer hides the broker's heartbeats, and only they say how far a reader with a
filter has been taken past the messages that it did not ask for.
"""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress

import nats.errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js.api import AckPolicy, ConsumerConfig, DeliverPolicy, Header

from noema_core.base.compression import decompressed
from noema_core.base.errors import Unavailable
from noema_core.base.names import LOG_STREAM
from noema_core.base.retries import heed_cancellation
from noema_core.log.commit import Message

COMMIT_HEADER = "Noema-Attempt"
TRACE_HEADER = "Noema-Trace"
_BATCH_MESSAGES = 256
# Decoding and folding a batch keeps all of a process's minds waiting.
_BATCH_BYTES = 300_000
_HEARTBEAT_S = 1.0
# The shortest that the broker allows. A skipped message is reported within two of these.
_SKIPPING_HEARTBEAT_S = 0.1
_SILENCE_S = 2.5
_RETRY_DELAY_S = 0.5


async def read(
    client: Client, subjects: Sequence[str], after: int, *, report_skipped: bool = False
) -> AsyncGenerator[list[Message]]:
    """Each later message once. Only a broker that is away at the start is an error.

    With `report_skipped`, an empty message stands for those on other subjects up to its position.
    """
    began = False
    while True:
        try:
            async with _consumer(client, subjects, after, report_skipped) as consumer:
                began = True
                async with aclosing(consumer.batches()) as batches:
                    async for batch in batches:
                        after = batch[-1].seq
                        yield batch
        except nats.errors.Error as error:
            if not began:
                raise Unavailable(f"the log cannot be read ({error})") from error
            heed_cancellation()
            await asyncio.sleep(_RETRY_DELAY_S)


class _Consumer:
    """What one of the broker's consumers sends, until a message is lost or it falls silent."""

    def __init__(self, client: Client, after: int, report_skipped: bool) -> None:
        self._client = client
        self._position = after
        self._report_skipped = report_skipped
        self._delivered = 0
        self._is_broken = False
        # Flow control bounds it, since the broker is answered only as this is taken.
        self._arrived: deque[Msg] = deque()
        self._has_more = asyncio.Event()

    async def receive(self, msg: Msg) -> None:
        # A heartbeat, the only message with no reply subject, outdates the one before it.
        if not msg.reply and self._arrived and not self._arrived[-1].reply:
            self._arrived.pop()
        self._arrived.append(msg)
        self._has_more.set()

    async def batches(self) -> AsyncGenerator[list[Message]]:
        while not self._is_broken and await self._hears():
            if batch := await self._take():
                yield batch

    async def _hears(self) -> bool:
        heed_cancellation()
        if not self._arrived:
            self._has_more.clear()
            timer = asyncio.get_running_loop().call_later(_SILENCE_S, self._has_more.set)
            try:
                await self._has_more.wait()
            finally:
                timer.cancel()
        return bool(self._arrived)

    async def _take(self) -> list[Message]:
        batch: list[Message] = []
        size = 0
        while self._arrived and len(batch) < _BATCH_MESSAGES and size < _BATCH_BYTES:
            msg = self._arrived.popleft()
            if msg.reply.startswith("$JS.FC."):
                await self._client.publish(msg.reply)
                continue
            message = self._stored(msg) if msg.reply else await self._skipped(msg)
            if self._is_broken:
                break
            # A node that lags starts a consumer at its own end, which is before the position.
            if message and message.seq > self._position:
                self._position = message.seq
                batch.append(message)
                size += len(message.data)
        return batch

    def _stored(self, msg: Msg) -> Message:
        sequence, headers = msg.metadata.sequence, msg.headers or {}
        self._delivered += 1
        self._is_broken = sequence.consumer != self._delivered
        attempt, trace = headers.get(COMMIT_HEADER), headers.get(TRACE_HEADER)
        return Message(sequence.stream, msg.subject, attempt, decompressed(msg.data), trace)

    async def _skipped(self, heartbeat: Msg) -> Message | None:
        headers = heartbeat.headers or {}
        self._is_broken = headers.get(Header.LAST_CONSUMER) != str(self._delivered)
        if self._is_broken:
            return None
        if stalled := headers.get(Header.CONSUMER_STALLED):
            await self._client.publish(stalled)
        position = int(headers[Header.LAST_STREAM])
        return Message(position, "", None, b"") if self._report_skipped else None


@asynccontextmanager
async def _consumer(
    client: Client, subjects: Sequence[str], after: int, report_skipped: bool
) -> AsyncIterator[_Consumer]:
    """The broker deletes it once nobody listens."""
    consumer, inbox = _Consumer(client, after, report_skipped), client.new_inbox()
    config = ConsumerConfig(
        deliver_subject=inbox,
        filter_subjects=list(subjects),
        deliver_policy=DeliverPolicy.BY_START_SEQUENCE,
        opt_start_seq=after + 1,
        ack_policy=AckPolicy.NONE,
        max_deliver=1,
        flow_control=True,
        idle_heartbeat=_SKIPPING_HEARTBEAT_S if report_skipped else _HEARTBEAT_S,
        num_replicas=1,
        mem_storage=True,
    )
    # A limit here would drop messages.
    subscription = await client.subscribe(
        inbox, cb=consumer.receive, pending_msgs_limit=0, pending_bytes_limit=0
    )
    try:
        await client.jsm().add_consumer(LOG_STREAM, config)
        yield consumer
    finally:
        with suppress(nats.errors.Error):
            await subscription.unsubscribe()
