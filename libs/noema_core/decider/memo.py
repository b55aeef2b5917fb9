from collections.abc import Callable, Hashable, Sized
from operator import is_
from typing import Any, TypeVar, TypeVarTuple

MOST_RESULTS = 128

Arguments = TypeVarTuple("Arguments")
T = TypeVar("T")


class Memo:
    """Caches results across rounds and decisions.

    It is part of one mind's state, so that the refold after a redaction leaves no text in it.
    """

    def __init__(self, pending: Sized) -> None:
        # In a pause each decision asks about all that is pending. With no room for it all, each
        # result would be dropped just before its next use.
        self._pending = pending
        self._results: dict[Hashable, tuple[tuple[object, ...], Any]] = {}

    def call(self, id: str, pure: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Reuses the last result for this record, if the arguments are the very same objects."""
        results, key = self._results, (id, pure)
        known = results.pop(key, None)
        if known is None or not all(map(is_, known[0], arguments)):
            known = arguments, pure(*arguments)
        results[key] = known
        while len(results) > MOST_RESULTS + len(self._pending):
            del results[next(iter(results))]
        result: T = known[1]
        return result
