"""What a restore asks of NATS."""

from contextlib import suppress

import nats.errors
from nats.aio.client import Client
from nats.js.errors import NotFoundError

from noema_core.errors import NoemaError
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.hosting.queries import Query
from noema_core.log.commit import Message
from noema_core.log.jetstream import COMMIT_HEADER, PARTITIONS_KEY, RESTORING_KEY
from noema_core.log.streams import INBOX_SUBJECTS
from noema_core.names import FEED_STREAM, FOLDING_SERVICES, LOG_STREAM, WORLD, query_subject
from noema_snapshot.feed import SEQ_HEADER

_PATIENCE_S = 60
_UNACKNOWLEDGED = 64


async def require_no_service(client: Client) -> None:
    subjects = {str(name): query_subject(name) for name in FOLDING_SERVICES}
    subjects["gateway"] = INBOX_SUBJECTS.replace("*", WORLD)
    question = Query(name="ready").model_dump_json().encode()
    for name, subject in subjects.items():
        with suppress(nats.errors.NoRespondersError):
            # The broker says at once if nobody listens, so silence too means that someone does.
            with suppress(nats.errors.TimeoutError):
                await client.request(subject, question, timeout=1)
            raise NoemaError(f"the {name} service is running; stop every service before a restore")


class Streams:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._js = client.jetstream(timeout=_PATIENCE_S)

    async def standing(self) -> tuple[int, str | None]:
        """The log's head, and what an unfinished restore was from."""
        try:
            info = await self._js.stream_info(LOG_STREAM)
        except NotFoundError:
            return 0, None
        return info.state.last_seq, (info.config.metadata or {}).get(RESTORING_KEY)

    async def mark(self, partitions: int, restoring_from: str | None) -> None:
        """No service opens a log that is marked as being restored."""
        config = (await self._js.stream_info(LOG_STREAM)).config
        metadata = {**(config.metadata or {}), PARTITIONS_KEY: str(partitions)}
        metadata.pop(RESTORING_KEY, None)
        if restoring_from:
            metadata[RESTORING_KEY] = restoring_from
        await self._js.update_stream(config, metadata=metadata)

    async def put_back(self, message: Message, last: int) -> None:
        # Each expects the one before it, so one acknowledgement vouches for them all.
        headers = {"Nats-Expected-Last-Sequence": str(message.seq - 1)}
        if message.attempt is not None:
            headers[COMMIT_HEADER] = message.attempt
        if message.seq == last or not message.seq % _UNACKNOWLEDGED:
            await self._js.publish(message.subject, message.data, headers=headers)
        else:
            await self._client.publish(message.subject, message.data, headers=headers)

    async def empty_feed_if_past(self, position: int) -> None:
        """It would pass over the commits that take the lost ones' numbers. Its consumers stay."""
        state = (await self._js.stream_info(FEED_STREAM)).state
        if state.messages:
            last = await self._js.get_msg(FEED_STREAM, state.last_seq)
            if int((last.headers or {}).get(SEQ_HEADER, 0)) // EVENTS_PER_COMMIT > position:
                await self._js.purge_stream(FEED_STREAM)
