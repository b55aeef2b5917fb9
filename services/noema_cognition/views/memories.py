from dataclasses import dataclass, field

import orjson

from noema_cognition.recall import Recall
from noema_core.errors import Refusal
from noema_core.hosting.queries import Asked, Page, View, within_a_message
from noema_core.values import Json


@dataclass(frozen=True)
class Memories(View):
    """By age, or with `q` best first. Searching changes nothing."""

    recall: Recall = field(kw_only=True)

    async def page(self, asked: Asked, page: Page) -> Json:
        filters, mind = dict(page.filters), asked.query.mind
        query, status = filters.pop("q", None), filters.pop("status", None)
        half_life = (await asked.state()).configuration.activation_half_life
        if query is None:
            found = await super().page(asked, page.but(filters=filters))
            items = await self.recall.decorate(mind, found["items"], half_life)
            return found | {"items": [item for item in items if status in (None, item["status"])]}
        by_time = page.since or page.until or page.order == "newest"
        if status not in (None, "active") or filters.keys() - {"kind"} or by_time:
            raise Refusal(422, "a search finds active memories, and takes only kind and limit")
        # The cursor of a search is a rank.
        start = page.after[0] if page.after else 0
        hits = await self.recall.search(
            mind,
            query,
            start + page.limit + 1,
            kinds=list(filters.values()),
            patient=True,
            half_life=half_life,
        )
        wanted = hits.items[start:]
        shown = within_a_message(wanted[: page.limit], lambda item: len(orjson.dumps(item)))
        more = (start + len(shown), "rank") if len(shown) < len(wanted) else None
        return {"items": shown, "next": more, "retrieval": hits.retrieval}
