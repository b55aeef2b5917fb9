import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import datetime, timedelta

import nats.errors
import orjson
from nats.aio.client import Client
from nats.js.api import StreamInfo
from nats.js.errors import APIError, NotFoundError

from noema_core.base.compression import compressed
from noema_core.base.errors import NoemaError, Unavailable
from noema_core.base.names import (
    LOG_STREAM,
    LOG_SUBJECTS,
    WORLD_PARTITION,
    log_subject,
    partition_of,
)
from noema_core.base.trace_context import SENDERS_TRACE
from noema_core.log.commit import Conflict, Message, Partitions
from noema_core.log.consumer import COMMIT_HEADER, TRACE_HEADER, read
from noema_core.log.metrics import counted_append

PARTITIONS_KEY = "noema.partitions"
# Set on the stream from the start of a restore to its end.
RESTORING_KEY = "noema.restoring"
# The first comes from a single server, the second from a cluster.
CONFLICT_CODES = (10071, 10164)
_APPEND_TIMEOUT_S = 3
_TAIL_TIMEOUT_S = 5
_LAG_DELAYS_S = (0, 0.01, 0.05, 0.2, 0.5, 1, 2)


class JetStreamLog:
    """The log on NATS JetStream."""

    def __init__(self, client: Client, partitions: int) -> None:
        self._client = client
        self._js = client.jetstream()
        self.partitions = partitions

    @classmethod
    async def open(cls, client: Client, *, restoring: bool = False) -> "JetStreamLog":
        metadata = (await _info(client)).config.metadata or {}
        if RESTORING_KEY in metadata and not restoring:
            raise NoemaError("a restore has not finished; run the same `noema restore` again")
        return cls(client, int(metadata[PARTITIONS_KEY]))

    def subject(self, mind: str, service: str) -> str:
        return log_subject(partition_of(mind, self.partitions), mind, service)

    async def append(
        self, mind: str, service: str, data: bytes, attempt: str, expected: int | None
    ) -> int:
        headers = {COMMIT_HEADER: attempt}
        if expected is None:
            headers["Nats-Msg-Id"] = attempt
        else:
            headers["Nats-Expected-Last-Subject-Sequence"] = str(expected)
        if trace := SENDERS_TRACE.get():
            headers[TRACE_HEADER] = trace
        with counted_append(service):
            return await self._publish(self.subject(mind, service), compressed(data), headers)

    async def _publish(self, subject: str, data: bytes, headers: dict[str, str]) -> int:
        try:
            ack = await self._js.publish(subject, data, timeout=_APPEND_TIMEOUT_S, headers=headers)
        except nats.errors.Error as error:
            if isinstance(error, APIError) and error.err_code in CONFLICT_CODES:
                last = (error.description or "").rpartition(": ")[2]
                raise Conflict(int(last) if last.isdecimal() else None) from None
            raise Unavailable(f"the log did not acknowledge a write ({error})") from error
        return ack.seq

    async def head(self) -> int:
        return (await _info(self._client)).state.last_seq

    async def count(self) -> int:
        """How many messages the stream holds: fewer than its head only if some are lost."""
        return (await _info(self._client)).state.messages

    async def commits_of(self, mind: str) -> int:
        info = await _info(self._client, self.subject(mind, "*"))
        return sum((info.state.subjects or {}).values())

    async def tail(self, count: int) -> tuple[list[Message], timedelta]:
        try:
            # nats-py's `stream_info` drops the times from the answer.
            subject = f"$JS.API.STREAM.INFO.{LOG_STREAM}"
            info = orjson.loads((await self._client.request(subject, timeout=_TAIL_TIMEOUT_S)).data)
        except nats.errors.Error as error:
            raise Unavailable(f"the log cannot be reached ({error})") from error
        if not (state := info.get("state")):
            raise Unavailable(f"the log cannot be reached ({info.get('error')})")
        messages: list[Message] = []
        if not state["messages"]:
            return messages, timedelta()
        reading = self._read(LOG_SUBJECTS, max(0, state["last_seq"] - count))
        # The broker may have lost the last one.
        with suppress(TimeoutError):
            async with asyncio.timeout(_TAIL_TIMEOUT_S), aclosing(reading) as batches:
                async for batch in batches:
                    messages += (each for each in batch if each.seq <= state["last_seq"])
                    if batch[-1].seq >= state["last_seq"]:
                        break
        age = datetime.fromisoformat(info["ts"]) - datetime.fromisoformat(state["last_ts"])
        return messages, age

    def follow(self, after: int, partitions: Partitions = None) -> AsyncGenerator[list[Message]]:
        if partitions is None:
            return self._read(LOG_SUBJECTS, after)
        subjects = [log_subject(str(each), "*", "*") for each in (WORLD_PARTITION, *partitions)]
        return read(self._client, subjects, after, report_skipped=True)

    async def history(
        self, mind: str, through: int, after: int = 0
    ) -> AsyncGenerator[list[Message]]:
        subjects = self.subject(mind, "*")
        remaining = await self._count_once_at(subjects, through)
        if not remaining or after >= through:
            return
        async with aclosing(self._read(subjects, after)) as batches:
            async for batch in batches:
                yield [message for message in batch if message.seq <= through]
                remaining -= len(batch)
                if remaining <= 0 or batch[-1].seq >= through:
                    return

    async def _count_once_at(self, subjects: str, position: int) -> int:
        """In a cluster, the node that counts can lag the one that delivered that position."""
        for delay_s in _LAG_DELAYS_S:
            await asyncio.sleep(delay_s)
            state = (await _info(self._client, subjects)).state
            if state.last_seq >= position:
                return sum((state.subjects or {}).values())
        raise Unavailable(f"the log's server has come to {state.last_seq}, and not to {position}")

    def _read(self, subjects: str, after: int) -> AsyncGenerator[list[Message]]:
        return read(self._client, [subjects], after)


async def _info(client: Client, subjects: str | None = None) -> StreamInfo:
    try:
        return await client.jetstream().stream_info(LOG_STREAM, subjects_filter=subjects)
    except NotFoundError:
        raise NoemaError(
            f"NATS has no stream {LOG_STREAM}; run `noema migrate`, or `noema restore` if it "
            "was lost"
        ) from None
    except nats.errors.Error as error:
        raise Unavailable(f"the log cannot be reached ({error})") from error
