"""Sends queries to the services, and retries while one is restarting."""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import cache
from typing import Any, TypeVar, cast

import nats.errors
import orjson
import structlog
from nats.aio.client import Client
from pydantic import TypeAdapter, ValidationError

from noema_core.base import names
from noema_core.base.backoff import backoff
from noema_core.base.errors import Refusal, Unavailable, explain
from noema_core.base.values import Json
from noema_core.hosting.queries import Query, QueryMessage, Ready, Settled
from noema_core.hosting.replica import is_listened_to

TIMEOUT_S = 10.0
LONG_TIMEOUT_S = 600.0
_RETRY_DELAY_S = 0.05

T = TypeVar("T")
_adapter = cache(TypeAdapter[Any])


def parse_answer(kind: type[T], answer: Any) -> T:
    """A service's answer of the wrong shape is not the caller's fault, so it is no 422."""
    try:
        return cast(T, _adapter(cast(Any, kind)).validate_python(answer))
    except ValidationError as error:
        structlog.get_logger().error("an answer has the wrong shape", cause=explain(error.errors()))
        raise Refusal(500, "a service's answer cannot be read; the gateway's log has why") from None


async def all_of(queries: Iterable[Awaitable[T]]) -> list[T]:
    """Raises the first failure only once every query has ended, so that none is left running."""
    answers = await asyncio.gather(*queries, return_exceptions=True)
    for answer in answers:
        if isinstance(answer, BaseException):
            raise answer
    return cast(list[T], answers)


class Services:
    """The gateway's client for querying the other services."""

    def __init__(self, client: Client, partitions: int = names.DEFAULT_PARTITIONS) -> None:
        self._client = client
        self._partitions = partitions
        # The position of this gateway's latest write. Every later answer reflects it.
        self.position = 0

    async def ask(
        self,
        query: Query[T],
        mind: str = "",
        *,
        position: int = 0,
        timeout_s: float = TIMEOUT_S,
        job: str | None = None,
    ) -> T:
        partition = names.partition_number(mind, self._partitions)
        message = self._message(query, partition, position).but(mind=mind, job=job)
        reply = await self._send_with_retries(query.recipient, message, timeout_s)
        return cast(T, parse_answer(query.answer_type, reply["answer"]))

    async def ask_as_job(self, query: Query[T], mind: str, position: int) -> T:
        # Fail early if the service is not running, instead of after the long timeout.
        await self.ask(Ready(service=query.recipient), mind)
        job = names.random_id()
        return await self.ask(query, mind, position=position, timeout_s=LONG_TIMEOUT_S, job=job)

    async def ask_all(
        self, query: Query[T], *, position: int = 0, timeout_s: float = TIMEOUT_S
    ) -> list[T]:
        """The answers of enough replicas to cover every partition."""
        answers, uncovered = [], set(range(self._partitions))
        while uncovered:
            message = self._message(query, min(uncovered), position)
            reply = await self._send_with_retries(query.recipient, message, timeout_s)
            answers.append(parse_answer(query.answer_type, reply["answer"]))
            uncovered.difference_update(reply["partitions"])
        return answers

    def _message(self, query: Query[Any], partition: int, position: int) -> QueryMessage:
        return QueryMessage(
            name=query.wire_name,
            partition=partition,
            arguments=query.arguments(),
            position=max(position, self.position),
        )

    async def _send_with_retries(self, service: str, message: QueryMessage, for_s: float) -> Json:
        clock = asyncio.get_running_loop().time
        # A query is lost if its service dies, so the first tries have short timeouts.
        deadline, try_timeouts = clock() + for_s, backoff(first_s=2, max_s=TIMEOUT_S)
        try_s = next(try_timeouts)
        while True:
            try:
                left_s = deadline - clock()
                return await self._send(service, message.but(timeout_s=min(try_s, left_s)))
            except nats.errors.NoRespondersError:
                failure = Unavailable(f"the {service} service is not running")
            except nats.errors.Error:
                failure = Unavailable(f"the {service} service did not answer")
                try_s = next(try_timeouts)
            except Unavailable as error:
                failure, try_s = error, next(try_timeouts)
            if clock() + 2 * _RETRY_DELAY_S >= deadline:
                raise failure
            await asyncio.sleep(_RETRY_DELAY_S)

    async def _send(self, service: str, message: QueryMessage) -> Json:
        subject, data = names.query_subject(service, message.partition), message.model_dump_json()
        answer = await self._client.request(subject, data.encode(), message.timeout_s + 0.2)
        reply: Json = orjson.loads(answer.data)
        if "answer" in reply:
            return reply
        if reply["status"] == 503:
            raise Unavailable(reply["detail"])
        raise Refusal(reply["status"], reply["detail"])

    async def is_running(self, service: str) -> bool:
        return await is_listened_to(self._client, names.replica_subject(service, names.ANY_REPLICA))

    async def until_folded(self, service: names.ServiceName, mind: str = "") -> None:
        """Waits for the service to catch up, unless it is not running."""
        if await self.is_running(service):
            await self.ask(Ready(service=service), mind, timeout_s=LONG_TIMEOUT_S)

    async def settle(self, mind: str, timeout_s: float) -> None:
        """Returns when no service has work left, and each has seen the others' last commits."""
        position = self.position
        async with asyncio.timeout(timeout_s):
            while True:
                asked = (
                    self.ask(Settled(service=each), mind, position=position, timeout_s=timeout_s)
                    for each in names.FOLDING_SERVICES
                )
                last_commits = await all_of(asked)
                if max(last_commits) <= position:
                    return
                position = max(last_commits)
