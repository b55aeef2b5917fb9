"""Reads for the inbox. A service that does not answer costs only its own part, and is named."""

import asyncio
import math
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

from noema_core.api.models import M, Resource
from noema_core.base.errors import Unavailable
from noema_core.base.names import ServiceName
from noema_core.base.values import Json
from noema_core.hosting import internal_lists
from noema_core.hosting.queries import Page, Ready
from noema_gateway.backend.rpc import all_of, parse_answer
from noema_gateway.http.calls import Call
from noema_gateway.inbox.matters import Outlines

# A decision needs only policy, so no other service may hold the page up for long.
_TIMEOUT_S = 4
# About as many as fit in one message.
_OUTLINES_A_PAGE = 2000
_OUTLINES = (
    internal_lists.INCIDENT_OUTLINES,
    internal_lists.APPROVAL_OUTLINES,
    internal_lists.GRANT_REQUEST_OUTLINES,
    internal_lists.PROPOSAL_OUTLINES,
)

Records = dict[tuple[str, str], M]


@dataclass
class InboxReader:
    """Reads one mind, or with none all that the caller may see."""

    call: Call
    mind: str
    silent: set[ServiceName] = field(default_factory=set)
    quarantined: set[str] = field(default_factory=set)
    # The lists that were longer than their reader allowed.
    cut_short: set[str] = field(default_factory=set)

    @property
    def unread(self) -> list[str]:
        return [
            *(f"the {name} service is not answering" for name in sorted(self.silent)),
            *(f"{name} is quarantined" for name in sorted(self.quarantined)),
            *(f"there are too many {name} to read them all" for name in sorted(self.cut_short)),
        ]

    @asynccontextmanager
    async def _waiting_for(self, service: ServiceName) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(_TIMEOUT_S):
                yield
        except (Unavailable, TimeoutError):
            self.silent.add(service)

    async def rows(
        self, resource: Resource[Any], page: Page, *, most: float = math.inf
    ) -> list[Json]:
        page = page.of(resource).but(minds=page.minds or self.call.credential.minds)
        found: list[Json] = []
        while resource.service not in self.silent:
            async with self._waiting_for(resource.service):
                rows = await self.call.ask(page, self.mind)
                found += rows.items
                if rows.next and len(found) >= most:
                    self.cut_short.add(resource.name)
                if not rows.next or len(found) >= most:
                    break
                page = page.but(after=rows.next)
        return found

    async def outlines_of(self, resource: Resource[Any], q: str = "") -> list[Json]:
        return await self.rows(
            resource, Page(limit=_OUTLINES_A_PAGE, filters={"q": q} if q else {})
        )

    async def outlines(self, q: str = "") -> Outlines:
        return Outlines(*await all_of(self.outlines_of(each, q) for each in _OUTLINES))

    async def whole(
        self, resource: Resource[M], outlines: Iterable[Json], id: str = "id"
    ) -> Records[M]:
        """By mind and id, the records that the outlines name in the field `id`."""
        wanted = {(each["mind"], each[id]) for each in outlines if each.get(id)}
        if not wanted:
            return {}
        minds, ids = (tuple(set(column)) for column in zip(*wanted, strict=True))
        rows = await self.rows(resource, Page(minds=minds, ids=ids, limit=len(wanted)))
        return {(each["mind"], each["id"]): parse_answer(resource.model, each) for each in rows}

    async def check(self, service: ServiceName) -> None:
        """Notes it if the service is away, or has stopped following one of the minds."""
        minds = (self.mind,) if self.mind else self.call.credential.minds
        async with self._waiting_for(service):
            for each in await self.call.gateway.services.ask_all(Ready(service=service)):
                self.quarantined.update(m for m in each.quarantined if minds is None or m in minds)
