from dataclasses import dataclass
from datetime import timedelta

import orjson

from noema_cognition.recall import Found, Recall
from noema_core.base.errors import Refusal
from noema_core.decider.state import ONLY, Profile
from noema_core.domain.definition.mind_file import MindFile
from noema_core.hosting.internal_lists import PROFILES
from noema_core.hosting.queries import Page, Rows
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.views import View, is_in_period, within_a_message
from noema_core.runtime.store import Selection


@dataclass(frozen=True)
class Memories(View):
    """Memories by age, or with `q` best first. Searching changes nothing."""

    recall: Recall

    async def page(self, context: QueryContext, page: Page) -> Rows:
        filters, mind = dict(page.filters), context.mind
        query, status = filters.pop("q", None), filters.pop("status", None)
        half_life = await _half_life(context)
        if query is None:
            found = await super().page(context, page.but(filters=filters))
            items = await self.recall.decorate(mind, found.items, half_life)
            found.items = [item for item in items if status in (None, item["status"])]
            return found
        if status not in (None, "active") or filters.keys() - {"kind"} or page.order == "newest":
            raise Refusal(422, "a search finds active memories, and filters only by kind and time")
        # The cursor of a search is a rank.
        start = page.after[0] if page.after else 0
        hits = await self._search(context, page, query, start + page.limit + 1, half_life)
        wanted = hits.items[start:]
        shown = within_a_message(wanted[: page.limit], lambda item: len(orjson.dumps(item)))
        more = (start + len(shown), "rank") if len(shown) < len(wanted) else None
        return Rows(items=shown, next=more, retrieval=hits.retrieval)

    async def _search(
        self, context: QueryContext, page: Page, query: str, count: int, half_life: timedelta
    ) -> Found:
        """Those from outside the period are left out before ranking, so that pages stay full."""
        kinds = [page.filters["kind"]] if "kind" in page.filters else []
        outside: list[str] = []
        if page.since:
            outside += await _ids(context, Selection(self.resource.kind, None, until=page.since))
        if page.until:
            outside += await _ids(context, Selection(self.resource.kind, None, since=page.until))
        while True:
            hits = await self.recall.search(
                context.mind,
                query,
                count,
                kinds=kinds,
                exclude=outside,
                patient=True,
                half_life=half_life,
            )
            made_meanwhile = [item["id"] for item in hits.items if not is_in_period(item, page)]
            if not made_meanwhile:
                return hits
            outside += made_meanwhile


async def _half_life(context: QueryContext) -> timedelta:
    """Not from the decider's state, since a quarantined mind's memories can still be read."""
    row = await context.loop.model.live_row(context.mind, PROFILES.kind, ONLY)
    definition = Profile.model_validate_json(row.body).definition if row else MindFile()
    return definition.configuration.activation_half_life


async def _ids(context: QueryContext, selection: Selection) -> list[str]:
    return [row.id async for rows in context.pages(selection) for row in rows]
