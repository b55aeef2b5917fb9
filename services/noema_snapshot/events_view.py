"""The timeline as a list."""

from dataclasses import replace

from noema_core.hosting.queries import Page, View
from noema_core.loop.store import Selection


class Events(View):
    """With `parent`, those that rest on that record."""

    def selection(self, page: Page, minds: tuple[str, ...] | None) -> Selection:
        filters = dict(page.filters)
        parent = filters.pop("parent", None)
        selection = super().selection(page.but(filters=filters), minds)
        return replace(selection, members={("event", "parents"): parent}) if parent else selection
