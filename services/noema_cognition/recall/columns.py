"""Arrays with a row for each memory, which grow at the end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]


class Column:
    def __init__(self, dtype: DTypeLike) -> None:
        self._room: NDArray[Any] = np.zeros(16, dtype)
        self._length = 0

    @property
    def values(self) -> NDArray[Any]:
        return self._room[: self._length]

    def append(self, value: float) -> None:
        if self._length == len(self._room):
            self._room = np.concatenate([self._room, np.zeros_like(self._room)])
        self._room[self._length] = value
        self._length += 1


def best(scores: Scores, among: Mask, count: int) -> Positions:
    """Highest first, and the later of two that are equal."""
    positions = np.flatnonzero(among)
    if len(positions) > count > 0:
        least = np.partition(scores[positions], -count)[-count]
        positions = positions[scores[positions] >= least]
    return positions[np.argsort(scores[positions], kind="stable")[::-1][:count]]
