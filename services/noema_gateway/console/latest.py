"""A list's latest items. The API reads only forwards, so this searches for where to start."""

from dataclasses import dataclass

from noema_core.events.envelope import EVENTS_PER_COMMIT
from noema_core.values import Json
from noema_gateway.console.visits import Visit

_FIRST_STRIDE, _STRIDE_GROWTH = 32, 8


@dataclass(frozen=True)
class Window:
    # Newest first.
    items: list[Json]
    # The position that the next older window ends before, if there is more.
    older: int | None


async def latest(
    visit: Visit,
    path: str,
    before: int | None = None,
    filters: Json | None = None,
    *,
    fewest: int = 25,
) -> Window:
    """The items of whole commits before a position: as a rule `fewest` to four times as many."""

    async def page(after: int | str | None, limit: int = 4 * fewest) -> Json:
        return await visit.api.get(path, after=after, limit=limit, **filters or {})

    following = (await page(_cursor(before), 1))["items"] if before else []

    async def read(start: int, *, whole: bool = False) -> list[Json] | None:
        """None if there is more than a page."""
        items: list[Json] = []
        after: int | str | None = _cursor(start)
        while True:
            found = await page(after)
            for item in found["items"]:
                if following and item["id"] == following[0]["id"]:
                    return items
                items.append(item)
            if not (after := found["next"]):
                return items
            if not whole:
                return None

    if (items := await read(0)) is not None:
        return Window(items[::-1], None)
    too_early, too_late = 0, before or await visit.gateway.log.head() + 1
    stride = _FIRST_STRIDE
    while too_late - too_early > 1:
        start = max(too_late - stride, (too_early + too_late) // 2)
        if (items := await read(start)) is None:
            too_early = start
        elif len(items) >= fewest:
            return Window(items[::-1], start)
        else:
            too_late, stride = start, stride * _STRIDE_GROWTH
    # One commit holds more than a page.
    return Window((await read(too_early, whole=True) or [])[::-1], too_early or None)


def _cursor(position: int) -> int | None:
    return position * EVENTS_PER_COMMIT - 1 if position else None
