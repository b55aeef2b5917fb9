"""The parts of a page that it can do without, so that one slow service holds up no decision."""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

from noema_core.base.errors import Refusal
from noema_gateway.console.page_context import PageContext

T = TypeVar("T")

# A page that is already on the screen can wait longer, and so fills in what it first lacked.
_FIRST_TIMEOUT_S, _LATER_TIMEOUT_S = 3, 15


class OptionalParts:
    """Reads them, and keeps the names of those that could not be read."""

    def __init__(self, visit: PageContext) -> None:
        self._timeout_s = _LATER_TIMEOUT_S if visit.by_htmx else _FIRST_TIMEOUT_S
        self.unread: set[str] = set()

    async def read(self, name: str, part: Awaitable[T]) -> T | None:
        """None if there is no such thing, too."""
        try:
            async with asyncio.timeout(self._timeout_s):
                return await part
        except (Refusal, TimeoutError) as error:
            if not (isinstance(error, Refusal) and error.status == 404):
                self.unread.add(name)
        return None
