"""Shares the event loop during long work."""

import asyncio
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


async def map_in_turns(convert: Callable[[T], R], items: Sequence[T], per_turn: int) -> list[R]:
    """Lets other tasks run after every `per_turn` items."""
    converted = [*map(convert, items[:per_turn])]
    for start in range(per_turn, len(items), per_turn):
        await asyncio.sleep(0)
        converted += map(convert, items[start : start + per_turn])
    return converted
