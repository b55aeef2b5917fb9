"""Finds the records that one outage consists of, and when Noema itself was down."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from noema_core.api import models
from noema_core.api.models import M, Resource
from noema_core.base.clock import wall_clock
from noema_core.base.errors import Unavailable
from noema_core.base.names import FOLDING_SERVICES, ServiceName
from noema_core.base.normalization import normal_name
from noema_core.events.envelope import Event, event_from_json
from noema_core.hosting import queries
from noema_core.hosting.queries import Page
from noema_gateway.http.calls import Call
from noema_gateway.http.incidents import incident_or_outage

_MAX_INCIDENTS = 500
_MAX_CONTINUATIONS = 50

R = TypeVar("R", bound=models.Record)


@dataclass(frozen=True)
class Reader:
    """Reads whole lists of one mind."""

    call: Call
    mind: str

    async def all(self, resource: Resource[M], **page: Any) -> list[M]:
        return await self.call.every(self.mind, resource, Page(**page))

    async def get(self, resource: Resource[M], id: str | None) -> M | None:
        return await self.call.find(self.mind, resource, id)

    async def get_each(self, resource: Resource[R], ids: Sequence[str]) -> list[R]:
        """Those that exist, in the order of their ids."""
        found = {each.id: each for each in await self.all(resource, ids=ids)} if ids else {}
        return [found[id] for id in ids if id in found]

    async def events(self, **page: Any) -> list[Event[Any]]:
        found = self.call.pages(self.mind, models.EVENTS, Page(**page))
        return [event_from_json(each) async for items in found for each in items]

    async def events_of(self, record_ids: Iterable[str | None]) -> list[Event[Any]]:
        keys = tuple(dict.fromkeys(filter(None, record_ids)))
        return await self.events(keys=keys) if keys else []


@dataclass(frozen=True)
class OutageRecords:
    """An outage, after any that it continues. There is none for an incident with no trigger."""

    outages: list[models.Outage]
    stats: models.OutageStats | None
    incidents: list[models.Incident]
    more_incidents: int = 0

    @cached_property
    def ids(self) -> set[str]:
        merged = (id for each in self.outages for id in each.merged_ids)
        return {*merged, *(e.id for e in self.outages), *(e.id for e in self.incidents)}

    @cached_property
    def subjects(self) -> set[str]:
        causes = (each.cause.subject for each in self.outages if each.cause)
        return {*map(normal_name, (*causes, *(each.subject for each in self.incidents)))}

    @cached_property
    def since(self) -> datetime:
        return min([*(e.since for e in self.outages), *(e.opened_at for e in self.incidents)])

    @cached_property
    def until(self) -> datetime:
        """Now, if it is not over."""
        ends = [each.closed_at for each in self.outages or self.incidents]
        if None in ends or (self.stats and self.stats.status == "open"):
            return wall_clock()
        return max(filter(None, [*ends, self.stats.cleared_at if self.stats else None]))


async def find_records(reader: Reader, id: str) -> OutageRecords:
    found = await incident_or_outage(reader.call, reader.mind, id)
    if isinstance(found, models.Incident):
        if found.outage_id is None:
            return OutageRecords([], None, [found])
        id = found.outage_id
    ids, stats = [id], await reader.get(models.OUTAGE_STATS, id)
    for _ in range(_MAX_CONTINUATIONS):
        if not (stats and stats.continued_in):
            break
        stats = await reader.get(models.OUTAGE_STATS, stats.continued_in)
    if stats:
        ids = [*dict.fromkeys([*ids, *stats.continues]).keys() - {stats.id}, stats.id]
    outages = await reader.get_each(models.OUTAGES, ids)
    outages.sort(key=lambda each: (each.id == ids[-1], each.opened_at, each.id))
    listed = [*dict.fromkeys(id for each in outages for id in each.incident_ids)]
    incidents = await reader.get_each(models.INCIDENTS, listed[:_MAX_INCIDENTS])
    return OutageRecords(outages, stats, incidents, len(listed) - len(incidents))


async def downtimes(call: Call, since: datetime) -> list[models.Downtime]:
    """Oldest first, with those that overlap as one. A service that is down now tells of none."""

    async def of(service: ServiceName) -> list[models.Downtime]:
        with suppress(Unavailable):
            return await call.ask(queries.Downtimes(service=service, since=since))
        return []

    answers = await asyncio.gather(*map(of, FOLDING_SERVICES))
    merged: list[models.Downtime] = []
    for each in sorted((each for found in answers for each in found), key=lambda e: e.began_at):
        if merged and each.began_at <= (last := merged[-1]).ended_at:
            last.ended_at = max(last.ended_at, each.ended_at)
            last.services = sorted({*last.services, *each.services})
        else:
            merged.append(each)
    return merged
