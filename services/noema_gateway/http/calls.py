"""The dependencies through which a route queries the services and writes to a mind."""

import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import orjson
from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response

from noema_core.api import models
from noema_core.api.models import Resource
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import (
    FOLDING_SERVICES,
    GLOBAL_MIND,
    SLUG_PATTERN,
    ServiceName,
    derive_id,
)
from noema_core.base.values import Json
from noema_core.events.envelope import Command
from noema_core.events.minds import Caller
from noema_core.hosting import queries
from noema_core.hosting.queries import Page
from noema_gateway.auth.access import Credential
from noema_gateway.backend.command_writer import Outcome
from noema_gateway.backend.deliveries import Delivery, write_deliveries
from noema_gateway.backend.idempotency import Idempotency
from noema_gateway.backend.rpc import parse_answer
from noema_gateway.gateway import Gateway
from noema_gateway.http.guard import GuardedRoute
from noema_gateway.limits import MOST_ITEMS

Mind = Annotated[str, Path(pattern=SLUG_PATTERN)]
Id = Annotated[str, Path(max_length=256)]
IdempotencyKey = Annotated[str | None, Header(max_length=256)]
M = "/minds/{mind}"

_QUICK_TIMEOUT_S = 2.0

T = TypeVar("T")
R = TypeVar("R", bound=models.Model)
# The record that a command was about, or only the command's id while its owner is away.
OrPending: TypeAlias = R | models.Acknowledgement


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/api/v1", tags=[tag], route_class=GuardedRoute)


@dataclass(frozen=True)
class Call:
    """An authenticated request, which can query the services."""

    gateway: Gateway
    credential: Credential

    @property
    def by(self) -> Caller:
        return self.credential.caller

    async def ask(self, query: queries.Query[T], mind: str = "") -> T:
        if mind:
            await self.gateway.minds.require(mind, query.recipient)
        return await self.gateway.services.ask(query, mind)

    async def ask_at_head(self, query: queries.Query[T], mind: str = "") -> T:
        """Asks as of the log's head, so that it sees other replicas' writes."""
        if mind:
            await self.gateway.minds.require(mind, query.recipient)
        head = await self.gateway.log.head()
        return await self.gateway.services.ask(query, mind, position=head)

    async def ask_as_job(self, query: queries.Query[T], mind: str) -> T:
        """Asks a slow query that reads the mind's whole history, as of the log's head."""
        await self.gateway.minds.require(mind, query.recipient)
        head = await self.gateway.log.head()
        return await self.gateway.services.ask_as_job(query, mind, head)

    async def listed(
        self, mind: str, resource: Resource[R], page: Page, wanted: Callable[[Json], bool] = bool
    ) -> models.Page[R]:
        """With no mind, it lists across all that the caller may see."""
        page, items = page.of(resource).but(minds=self.credential.minds), list[Json]()
        while True:
            rows = await self.ask(page, mind)
            found = list(filter(wanted, rows.items))
            items += found
            cursor, room = rows.next, page.limit - len(found)
            if not cursor or not room or rows.final:
                whole = {"items": items, "next": cursor and f"{cursor[0]}.{cursor[1]}"}
                ranking = {"retrieval": rows.retrieval} if rows.retrieval else {}
                return parse_answer(resource.page_model, whole | ranking)
            page = page.but(after=cursor, limit=room)

    async def pages(
        self, mind: str, resource: Resource[Any], only: Page | None = None
    ) -> AsyncIterator[list[Json]]:
        """The whole list, or all that `only` selects, exactly as the service gives it."""
        page = (only or Page()).but(limit=MOST_ITEMS).of(resource)
        while True:
            rows = await self.ask(page, mind)
            yield rows.items
            if not rows.next:
                return
            page = page.but(after=rows.next)

    async def every(self, mind: str, resource: Resource[R], only: Page | None = None) -> list[R]:
        found = self.pages(mind, resource, only)
        return [parse_answer(resource.model, item) async for items in found for item in items]

    async def find(self, mind: str, resource: Resource[R], id: str | None) -> R | None:
        return next(iter(await self.every(mind, resource, Page(id=id))), None) if id else None

    async def one_as_json(self, mind: str, resource: Resource[Any], id: str) -> Json:
        for item in (await self.ask(Page(id=id).of(resource), mind)).items:
            return item
        raise Refusal(404, f"{mind} has nothing with that id among its {resource.name}")

    async def one(self, mind: str, resource: Resource[R], id: str) -> R:
        return parse_answer(resource.model, await self.one_as_json(mind, resource, id))


@dataclass(frozen=True)
class WritingCall(Call):
    """A request that can also write, with its Idempotency-Key and its `wait` option."""

    response: Response
    idempotency: Idempotency | None
    # None unless the caller waits for the mind to settle.
    settle_within_s: float | None

    async def write(self, mind: str, commands: Sequence[Command], *, new: bool = False) -> Outcome:
        """`new` is for the command that makes the mind."""
        if not new:
            owner = commands[0].owner if commands else "snapshot"
            await self.gateway.minds.require_or_check_log(mind, owner)
        outcome = await self.gateway.writer.write(mind, commands, self.idempotency)
        return await self._written(mind, outcome)

    async def made(self, mind: str, resource: Resource[R], command: Command) -> OrPending[R]:
        """Writes the command, and returns the record that it made."""
        outcome = await self.write(mind, [command])
        if outcome.answer:
            with suppress(Unavailable):
                return await self.one(mind, resource, outcome.answer["id"])
            self.unfinished()
        return models.Acknowledgement(command_id=outcome.event_ids[0])

    async def changed(
        self, mind: str, resource: Resource[R], id: str, command: Command
    ) -> OrPending[R]:
        """The record after the command. While its owner is away: as it was, if that is known."""
        before = None
        # This only keeps a mistaken id out of the log. The owner would refuse it in any case.
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_QUICK_TIMEOUT_S):
                before = await self.one(mind, resource, id)
        try:
            outcome = await self.write(mind, [command])
        except Refusal as refusal:
            if before is None and refusal.status == 409:
                # The service gives 409 for ended and unknown records alike. Raise 404 if unknown.
                with suppress(Unavailable):
                    await self.one(mind, resource, id)
            raise
        if outcome.confirmed:
            with suppress(Unavailable):
                return await self.one(mind, resource, id)
            self.unfinished()
        return before or models.Acknowledgement(command_id=outcome.event_ids[0])

    async def amend(self, mind: str, version: int, commands: Sequence[Command]) -> None:
        """Writes a definition that was made from this version, unless another has come since."""

        async def is_current() -> bool:
            return (await self.gateway.minds.existing(mind, "volition")).version == version

        write = self.gateway.writer.write
        await self._written(mind, await write(mind, commands, self.idempotency, only_if=is_current))

    async def write_for_all(self, command: Command) -> Outcome:
        """Writes a command that concerns all minds."""
        outcome = await self.gateway.writer.write(GLOBAL_MIND, [command], self.idempotency)
        if not outcome.confirmed:
            self.unfinished()
        return outcome

    async def is_repeat(self, mind: str, service: ServiceName, kind: type[Command]) -> bool:
        """Whether the log has this request already, in which case skip its preconditions."""
        return await self.gateway.writer.is_repeat(mind, service, kind, self.idempotency)

    async def keep_key(self, mind: str, kind: type[Command], note: Json) -> None:
        """Stores the key of a request that logs nothing, or whose answer cannot be rebuilt."""
        if self.idempotency:
            await self.gateway.request_keys.keep(mind, kind.event_type, self.idempotency, note)

    async def kept_note(self, mind: str, kind: type[Command]) -> Json | None:
        if self.idempotency is None:
            return None
        return await self.gateway.request_keys.find(mind, kind.event_type, self.idempotency)

    async def was_put(self, mind: str, kind: type[Command]) -> bool:
        """Whether this is a repeat of a PUT, even of one that changed nothing."""
        if await self.kept_note(mind, kind) is not None:
            return True
        # A quarantined mind gives no receipts, and still takes a new file.
        with suppress(Unavailable):
            return await self.is_repeat(mind, kind.owner, kind)
        return False

    async def begin(self, mind: str, commands: Sequence[Command]) -> None:
        """Creates a fork or an import, and waits until every service has folded it."""
        gateway = self.gateway
        await gateway.writer.write(mind, commands, self.idempotency, first=True)
        for service in FOLDING_SERVICES:
            await gateway.services.until_folded(service, mind)
        await self.settle(mind)

    async def deliver(self, mind: str, deliveries: Sequence[Delivery]) -> Outcome:
        """Deduplicates by the sender's ids. An Idempotency-Key must come with the same ids."""
        if not any(delivery.id for delivery in deliveries):
            return await self.write(mind, [delivery.observation for delivery in deliveries])
        await self.gateway.minds.require(mind, "perception")
        if self.idempotency:
            ids = derive_id([(each.observation.channel, each.id) for each in deliveries])
            held = replace(self.idempotency, fingerprint=ids)
            # A database that is down must not block input.
            with suppress(Unavailable):
                await self.gateway.request_keys.keep(mind, "delivery", held, {})
        outcome = await write_deliveries(self.gateway.writer, mind, deliveries, self.idempotency)
        return await self._written(mind, outcome)

    async def _written(self, mind: str, outcome: Outcome) -> Outcome:
        if not outcome.confirmed:
            self.unfinished()
        await self.settle(mind)
        return outcome

    async def settle(self, mind: str) -> None:
        if self.settle_within_s:
            try:
                await self.gateway.services.settle(mind, self.settle_within_s)
            except (TimeoutError, Unavailable):
                self.unfinished()

    def unfinished(self) -> None:
        """Answers 202: the write is in the log, but what the caller waits for is not done."""
        self.response.status_code = 202


async def _reading(request: Request) -> Call:
    return Call(request.app.state.gateway, request.state.credential)


async def _idempotency(
    request: Request, idempotency_key: IdempotencyKey = None
) -> Idempotency | None:
    if not idempotency_key:
        return None
    parsed = await request.json()
    body = hashlib.sha256(await request.body()).hexdigest() if parsed is None else parsed
    said = [request.method, request.url.path, body]
    return Idempotency(
        derive_id(request.state.credential.caller.id, idempotency_key),
        hashlib.sha256(orjson.dumps(said, option=orjson.OPT_SORT_KEYS)).hexdigest(),
    )


Keyed = Annotated[Idempotency | None, Depends(_idempotency)]


async def _writing(
    request: Request,
    response: Response,
    idempotency: Keyed,
    wait: Annotated[Literal["settled"] | None, Query()] = None,
    timeout: Annotated[float, Query(gt=0, le=600, description="Seconds, for `wait`.")] = 120,
) -> WritingCall:
    gateway, credential = request.app.state.gateway, request.state.credential
    return WritingCall(gateway, credential, response, idempotency, timeout if wait else None)


Reading = Annotated[Call, Depends(_reading)]
Writing = Annotated[WritingCall, Depends(_writing)]
