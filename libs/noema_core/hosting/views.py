"""Serves a service's records as the pages of a list."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate
from typing import Any, TypeVar

import orjson
from pydantic import BaseModel

from noema_core.api.models import RESOURCES, Resource
from noema_core.base.clock_steps import ClockSteps
from noema_core.base.values import Json
from noema_core.decider.decider import Decider
from noema_core.decider.state import ONLY, Origin, Profile
from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.hosting import queries
from noema_core.hosting.internal_lists import PROFILES, MindProfile
from noema_core.hosting.queries import Page, Rows
from noema_core.hosting.query_router import QueryContext
from noema_core.log.wall_times import shown_record
from noema_core.runtime.loop import Loop
from noema_core.runtime.store import Selection, StoredRow

# An answer is one NATS message. The gateway asks again for the rest of a longer page.
_MAX_PAGE_BYTES = 400_000

T = TypeVar("T")


@dataclass(frozen=True)
class View:
    """Reads one resource's items from the read model. Subclass it for a list that needs more."""

    resource: Resource[Any]

    def selection(self, page: Page, minds: tuple[str, ...] | None) -> Selection:
        resource, filters = self.resource, dict(page.filters)
        key = filters.pop(resource.key_filter or "", None)
        words = filters.pop("q", "").lower().split() if resource.searched else []
        inside = (resource.inner,) if resource.inner else ()
        return Selection(
            resource.kind,
            minds,
            ids=page.ids if page.id is None else [page.id],
            keys=page.keys if key is None else [key],
            live_only=(resource.live_by_default and "status" not in filters and page.id is None)
            or filters.get("status") in resource.live_statuses,
            fields={(*inside, name): text for name, text in filters.items()},
            after=page.after,
            since=page.since,
            until=page.until,
            limit=page.limit + 1,
            order=page.order,
            words=words,
            searched=resource.searched,
            outlined=resource.outlined,
        )

    def item(self, row: StoredRow) -> Json:
        """With all stored fields. Those that the model lacks are dropped as the page leaves."""
        record: Json = orjson.loads(row.body)
        inner = self.resource.inner
        if inner:
            return dict(record[inner])
        return record | {"id": row.id, "mind": row.mind, "created_at": row.at, "row_seq": row.seq}

    def in_wall_time(self, item: Json, stored: type[BaseModel], steps: ClockSteps) -> Json:
        if not steps:
            return item
        inner = self.resource.inner
        model: Any = stored.model_fields[inner].annotation if inner else stored
        return shown_record(model, item, steps)

    async def page(self, context: QueryContext, page: Page) -> Rows:
        mind = context.mind
        selection = self.selection(page, (mind,) if mind else page.minds)
        # A fork's rows have the positions and ids of its parent's, so across minds the cursor
        # ends in the mind's name, which has no underscore.
        if not mind and page.after and "_" in page.after[1]:
            id, _, last_mind = page.after[1].rpartition("_")
            selection = replace(selection, after=(page.after[0], id, last_mind))
        rows = await context.loop.model.select(selection)
        shown = within_a_message(rows[: page.limit], lambda row: len(row.body.encode()))
        more = None
        if len(shown) < len(rows):
            last = shown[-1]
            more = (last.seq, last.id if mind else f"{last.id}_{last.mind}")
        if not self.resource.across_minds:
            return Rows(items=[self.item(row) for row in shown], next=more)
        origins = await _origins(context.loop, {row.mind for row in shown})
        items = [
            self.item(row) | {"mind_origin": origin and str(origin)}
            for row in shown
            for origin in [origins.get(row.mind)]
            # A new fork's profile is stored after the closed records that it inherits.
            if mind or (row.mind in origins and _is_own(row, origin))
        ]
        return Rows(items=items, next=more)


def _is_own(row: StoredRow, origin: Origin | None) -> bool:
    """Whether a mind made the record itself, and is no sandbox."""
    return origin is None or (origin.adopted and row.seq // EVENTS_PER_COMMIT >= origin.position)


async def _origins(loop: Loop[Any], minds: set[str]) -> dict[str, Origin | None]:
    selection = Selection(PROFILES.kind, sorted(minds), live_only=True, limit=len(minds))
    rows = await loop.model.store.select(selection) if minds else []
    origins = {row.mind: orjson.loads(row.body)["origin"] for row in rows}
    return {mind: origin and Origin.model_validate(origin) for mind, origin in origins.items()}


def within_a_message(items: list[T], size_of: Callable[[T], int]) -> list[T]:
    sizes = accumulate(map(size_of, items))
    return items[: max(1, sum(size <= _MAX_PAGE_BYTES for size in sizes))]


class Views:
    """Serves every resource that names a service, by its special view or else the plain one."""

    def __init__(self, decider: Decider[Any], special: Iterable[View]) -> None:
        own = [View(each) for each in RESOURCES.values() if each.service == decider.service]
        self._views = {view.resource.name: view for view in (*own, *special)}
        self._stored = {kind: table.model for kind, table in decider.new_state("").tables.items()}

    async def page(self, context: QueryContext, page: Page) -> Rows:
        view, steps = self._views[page.view], context.loop.global_state.clock_steps
        rows = await view.page(context, _in_log_time(page, steps))
        stored, declared = self._stored[view.resource.kind], view.resource.model.model_fields
        items = [view.in_wall_time(item, stored, steps) for item in rows.items]
        if steps and (page.since or page.until):
            items = [item for item in items if is_in_period(item, page)]
        rows.items = [{name: item[name] for name in item if name in declared} for item in items]
        return rows


def _in_log_time(page: Page, steps: ClockSteps) -> Page:
    """If the wall clock showed a time twice, the period covers both occurrences."""
    since, until = page.since, page.until
    return page.but(
        since=since and steps.occurrences(since)[0], until=until and steps.occurrences(until)[-1]
    )


def is_in_period(item: Json, page: Page) -> bool:
    if not (made := item.get("created_at") or item.get("at")):
        return True
    at = datetime.fromisoformat(made) if isinstance(made, str) else made
    return not ((page.since and at < page.since) or (page.until and at >= page.until))


async def profile(context: QueryContext, query: queries.Profile) -> MindProfile | None:
    row = await context.loop.model.live_row(context.mind, PROFILES.kind, ONLY)
    if row is None:
        return None
    view, steps = View(PROFILES), context.loop.global_state.clock_steps
    return MindProfile.model_validate(view.in_wall_time(view.item(row), Profile, steps))
