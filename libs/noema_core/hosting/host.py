import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

from faststream.nats import NatsBroker

from noema_core.api.models.postmortems import Downtime
from noema_core.base.clock import log_clock
from noema_core.base.names import random_id
from noema_core.base.retries import retry
from noema_core.config.settings import Settings
from noema_core.hosting.broker import connected, running_app
from noema_core.hosting.queries import Downtimes
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.query_server import QueryServer
from noema_core.hosting.replays import Replayer, replay_here
from noema_core.hosting.replica import Replica
from noema_core.hosting.service import Connections, Service
from noema_core.hosting.telemetry import Telemetry
from noema_core.log.clock_recovery import resume
from noema_core.log.codec import Codec
from noema_core.log.jetstream import JetStreamLog
from noema_core.postgres.database import Database
from noema_core.postgres.key_blocks import codec_for
from noema_core.postgres.leases import Leases
from noema_core.postgres.migrations import Schema, require_migrated
from noema_core.postgres.store import PostgresStore
from noema_core.runtime.log_source import Follower, LogSource, follow
from noema_core.runtime.loop import Loop

_DRAIN_TIMEOUT_S = 10


class Host:
    """Runs the services of one process until told to stop. Connections close with the stack."""

    def __init__(self, settings: Settings, stack: AsyncExitStack) -> None:
        self.settings = settings
        self.stack = stack
        self.telemetry = Telemetry(stack)
        self._codec: Codec | None = None

    async def connect(self, schema: Schema) -> tuple[NatsBroker, Connections]:
        settings, enter, name = self.settings, self.stack.enter_async_context, schema.name
        database = await enter(Database.open(settings.database_url_of(name), name))
        await require_migrated(database, schema)
        broker, client = await enter(connected(settings.nats_url_of(name), name))
        # One for the process, so that a key made by one service needs no lookup by the others.
        self._codec = self._codec or codec_for(database)
        log = await JetStreamLog.open(client)
        return broker, Connections(settings, client, log, database, self._codec)

    async def shared_reader(self) -> JetStreamLog:
        url = self.settings.nats_url_of("reader")
        _, client = await self.stack.enter_async_context(connected(url, "reader"))
        return await JetStreamLog.open(client)

    async def serve(
        self, services: Sequence[Service], stop: asyncio.Event, replayer: Replayer = replay_here
    ) -> None:
        opened = [await self.connect(service.schema) for service in services]
        first = opened[0][1]
        source = LogSource(
            first.log if len(services) == 1 else await self.shared_reader(), first.codec
        )
        await retry(partial(resume, log_clock, source.reader))
        loops: list[Loop[Any]] = []
        others: list[Follower] = []
        replicas: list[Replica] = []
        for service, (broker, connections) in zip(services, opened, strict=True):
            observer = self.telemetry.observer(service.name)
            database, partitions = connections.database, connections.log.partitions
            # Leases get their own pool, or a queue of slow reads would let them lapse.
            pool = Database.open(self.settings.database_url_of(service.name), service.name)
            leases = Leases(await self.stack.enter_async_context(pool), random_id(), partitions)
            loop = Loop(
                service.decider,
                source=source,
                codec=connections.codec,
                store=PostgresStore(database, partitions, leases.replica),
                clock=log_clock,
                appender=connections.log,
                observer=observer,
            )
            adapters = await self.stack.enter_async_context(service.adapters(connections, loop))
            loop.perform_with(observer.performing(adapters.perform), adapters.forget)
            self.stack.push_async_callback(loop.close)
            await self.stack.enter_async_context(running_app(broker))
            downtimes = Downtimes.handled_by(partial(_downtimes, leases))
            adapters = replace(adapters, handlers=[*adapters.handlers, downtimes])
            query_server = QueryServer(broker, service.router(loop, adapters, replayer))
            replicas.append(Replica(loop, leases, connections.nats, query_server))
            self.telemetry.probes.watch(service.name, connections, [loop])
            loops.append(loop)
            others.extend(adapters.followers)
        # All at once, since each may wait for a database that is down.
        self.stack.push_async_callback(lambda: asyncio.gather(*(each.leave() for each in replicas)))
        await asyncio.gather(*(replica.join() for replica in replicas))
        async with asyncio.TaskGroup() as tasks:
            running = [follow(source, [*loops, *others]), *(each.run() for each in replicas)]
            started = [tasks.create_task(each) for each in running]
            await stop.wait()
            with suppress(TimeoutError):
                async with asyncio.timeout(_DRAIN_TIMEOUT_S):
                    await asyncio.gather(*(loop.drain.shut_down() for loop in loops))
            for task in started:
                task.cancel()


async def _downtimes(leases: Leases, context: QueryContext, query: Downtimes) -> list[Downtime]:
    """They come from the leases, so that being up adds nothing to the log."""
    return [
        Downtime(began_at=began_at, ended_at=ended_at, services=[query.service])
        for began_at, ended_at in await leases.downtimes(query.since)
    ]
