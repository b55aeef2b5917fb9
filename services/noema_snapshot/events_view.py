from collections.abc import Iterator
from dataclasses import replace

from pydantic import BaseModel

from noema_core.base.clock_steps import ClockSteps
from noema_core.base.errors import Refusal
from noema_core.base.normalization import normal_value
from noema_core.base.values import Json
from noema_core.events.envelope import event_from_json, lag_in
from noema_core.hosting.queries import Page, Rows
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.views import View, within_a_message
from noema_core.log.wall_times import in_wall_time
from noema_core.runtime.store import Selection, StoredRow

# The events that one request reads. Its `next` goes on from there.
MAX_SEARCHED = 5000
_BATCH = 250
_MAX_WORDS = 20


class Events(View):
    """The timeline, with extra filters: `q`, `parent`, and an input's `channel` and `trust`."""

    async def page(self, context: QueryContext, page: Page) -> Rows:
        """A search reads the rows that a list serves, so it finds nothing that was redacted."""
        filters = dict(page.filters)
        if not (words := normal_value(filters.pop("q", "")).split()):
            return await super().page(context, page.but(filters=filters))
        if len(words) > _MAX_WORDS:
            raise Refusal(422, f"q: a search has at most {_MAX_WORDS} words")
        wanted = self.selection(page.but(filters=filters), None)
        batch, found = replace(wanted, fields={}, members={}, limit=_BATCH), list[StoredRow]()
        for _ in range(MAX_SEARCHED // _BATCH):
            rows = await context.select(batch)
            found += (r for r in rows if wanted.has_fields(r.body) and self._has(r, words))
            cursor = (rows[-1].seq, rows[-1].id) if len(rows) == _BATCH else None
            if not cursor or len(found) > page.limit:
                break
            batch = replace(batch, after=cursor)
        shown = within_a_message(found[: page.limit], lambda row: len(row.body.encode()))
        if len(shown) < len(found):
            cursor = (shown[-1].seq, shown[-1].id)
        return Rows(items=[self.item(row) for row in shown], next=cursor, final=True)

    def _has(self, row: StoredRow, words: list[str]) -> bool:
        event = self.item(row)
        text = normal_value(" ".join(_texts([event["id"], event["summary"], event["payload"]])))
        return all(word in text for word in words)

    def selection(self, page: Page, minds: tuple[str, ...] | None) -> Selection:
        filters = dict(page.filters)
        parent = filters.pop("parent", None)
        of_payload: dict[tuple[str, ...], str] = {
            ("event", "payload", name): filters.pop(name)
            for name in ("channel", "trust")
            if name in filters
        }
        selection = super().selection(page.but(filters=filters), minds)
        selection = replace(selection, fields={**selection.fields, **of_payload})
        return replace(selection, members={("event", "parents"): parent}) if parent else selection

    def in_wall_time(self, item: Json, stored: type[BaseModel], steps: ClockSteps) -> Json:
        if not (steps or lag_in(item)):
            return item
        return in_wall_time(event_from_json(item), steps).as_json()


def _texts(value: object) -> Iterator[str]:
    """The values, and not the names of fields, which every event of a type has."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _texts(each)
