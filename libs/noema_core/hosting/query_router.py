"""Gives each query to its handler. The handlers that only read the loop's state are here too."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import structlog

from noema_core.base.errors import Refusal, Unavailable, error_location
from noema_core.base.names import GLOBAL_MIND
from noema_core.base.values import Json
from noema_core.hosting import queries
from noema_core.hosting.jobs import Jobs
from noema_core.hosting.queries import CommandReceipt, Handler, QueryMessage
from noema_core.log.commit import Commit
from noema_core.runtime.history import KEPT_BYTES, History
from noema_core.runtime.log_source import LogSource
from noema_core.runtime.loop import Loop
from noema_core.runtime.replay import GlobalStateHistory
from noema_core.runtime.store import Selection, StoredRow


@dataclass(frozen=True)
class Past:
    """A mind's commits, which refuse a reader at one that is unreadable, and the global states."""

    history: History
    global_history: GlobalStateHistory

    async def __aiter__(self) -> AsyncIterator[Commit]:
        async for commit in self.history:
            if commit.fault:
                raise Refusal(409, f"the commit at position {commit.seq} is {commit.fault}")
            yield commit


async def past_of(source: LogSource, mind: str, through: int, keep: int = KEPT_BYTES) -> Past:
    global_commits = [commit async for commit in source.recorded(GLOBAL_MIND, through)]
    return Past(source.recorded(mind, through, keep=keep), GlobalStateHistory(global_commits))


@dataclass(frozen=True)
class QueryContext:
    """What a handler works with. Its methods reach the queried mind's records and no other's."""

    loop: Loop[Any]
    mind: str = ""
    position: int = 0

    async def select(self, selection: Selection) -> list[StoredRow]:
        return await self.loop.model.select(replace(selection, minds=[self.mind]))

    async def pages(self, selection: Selection) -> AsyncIterator[list[StoredRow]]:
        while rows := await self.select(selection):
            yield rows
            selection = replace(selection, after=(rows[-1].seq, rows[-1].id))

    async def state(self, condition: Callable[[Any], bool] = lambda state: True) -> Any:
        """The mind's state, once it meets the condition. Read-only, and stale after a wait."""
        loop, mind = self.loop, self.mind

        def holds() -> bool:
            state = loop.model.states.get(mind)
            if state is None and loop.holds(mind) and not loop.fault(mind):
                loop.wake(mind)
            return bool(loop.fault(mind)) or (state is not None and condition(state))

        await loop.until(self.position, holds)
        self.refuse_if_quarantined()
        return loop.model.states[mind]

    async def past(self, through: int) -> Past:
        return await past_of(self.loop.source, self.mind, through)

    def refuse_if_quarantined(self) -> None:
        mind, service = self.mind, self.loop.decider.service
        if fault := self.loop.fault(mind):
            advice = f"run `noema resume {mind}`"
            raise Refusal(423, f"{mind} is quarantined in {service} {fault}; {advice}")


class QueryRouter:
    """Answers the queries that reach one replica of a service."""

    def __init__(self, loop: Loop[Any], handlers: Iterable[Handler]) -> None:
        self.loop = loop
        self._handlers = {kind.wire_name: (kind, answer) for kind, answer in (*_COMMON, *handlers)}
        self._jobs = Jobs()

    async def reply(self, message: QueryMessage) -> Json:
        service = self.loop.decider.service
        try:
            async with asyncio.timeout(message.timeout_s):
                held, answer = self.loop.model.share.cursors, await self.ask(message)
            throughout = [] if message.mind else held.keys() & self.loop.model.share.cursors
            return {"answer": answer, "partitions": list(throughout)}
        except Refusal as refusal:
            return {"status": refusal.status, "detail": refusal.detail}
        except TimeoutError:
            return {"status": 503, "detail": f"the {service} service is still catching up"}
        except Unavailable as error:
            return {"status": 503, "detail": f"in the {service} service, {error}"}
        except Exception as error:
            structlog.get_logger().error("a query failed", error=error_location(error))
            return {"status": 500, "detail": f"the {service} service could not answer"}

    async def ask(self, message: QueryMessage) -> Any:
        """The encoded answer."""
        await self.loop.until(message.position, partial(self._can_answer, message))
        kind, answer = self._handlers[message.name]
        own = {"service": self.loop.decider.service} if "service" in kind.model_fields else {}
        query = kind.model_validate(message.arguments | own)
        work = partial(answer, QueryContext(self.loop, message.mind, message.position), query)
        if message.job:
            read_slot = self.loop.source.history_reads.about(message.mind)
            return query.encode(await self._jobs.result(message.job, work, read_slot))
        return query.encode(await work())

    def _can_answer(self, message: QueryMessage) -> bool:
        loop, mind = self.loop, message.mind
        if not mind:
            return message.partition in loop.model.share.cursors
        return loop.holds(mind) and mind not in loop.model.refolding


async def _ready(context: QueryContext, query: queries.Ready) -> queries.Progress:
    model = context.loop.model
    faults = [(mind, status.fault) for mind, status in model.statuses.items() if status.fault]
    return queries.Progress(position=model.position, quarantined=dict(faults[:100]))


async def _registered(context: QueryContext, query: queries.Registered) -> queries.Registry:
    global_state = context.loop.global_state
    known = list(global_state.known_capabilities.values())
    return queries.Registry(offered=list(global_state.capabilities), known=known)


async def _settled(context: QueryContext, query: queries.Settled) -> int:
    state = await context.state(lambda state: context.loop.is_settled(state.mind))
    return int(state.head.last_commit)


async def _backlog(context: QueryContext, query: queries.Backlog) -> tuple[int, int]:
    state, states = await context.state(), context.loop.model.states

    def waiting(each: Any) -> int:
        return context.loop.decider.workable(each) if query.workable_only else len(each.pending)

    return waiting(state), sum(map(waiting, states.values()))


async def _receipts(context: QueryContext, query: queries.Receipts) -> list[CommandReceipt | None]:
    def is_known(state: Any) -> bool:
        found = map(state.receipts.get, query.ids)
        return not query.answered or all(each.answer for each in found if each)

    is_global = context.mind == GLOBAL_MIND
    holder = context.loop.global_state if is_global else await context.state(is_known)
    return [
        CommandReceipt(**each.model_dump(mode="json")) if each else None
        for each in map(holder.receipts.get, query.ids)
    ]


_COMMON = (
    queries.Ready.handled_by(_ready),
    queries.Registered.handled_by(_registered),
    queries.Settled.handled_by(_settled),
    queries.Backlog.handled_by(_backlog),
    queries.Receipts.handled_by(_receipts),
)
