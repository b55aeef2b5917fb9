"""Arrays with a row for each memory, which grow at the end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

_BLOCK = 1024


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


class Matrix:
    """Vectors by position, in blocks so that growing copies nothing. A missing one is zero."""

    def __init__(self) -> None:
        self.count = 0
        self.bytes = 0
        self._blocks: list[Scores] = []

    def put(self, position: int, vector: Scores) -> None:
        block, row = divmod(position, _BLOCK)
        while block >= len(self._blocks):
            self._blocks.append(np.zeros((_BLOCK, len(vector)), np.float32))
        self._blocks[block][row] = vector
        self.count = max(self.count, position + 1)
        self.bytes += self._blocks[block][row].nbytes

    def cosines(self, vector: Scores) -> Scores:
        """With each of the first `count`."""
        return np.concatenate([block @ vector for block in self._blocks])[: self.count]

    def at(self, positions: Positions) -> Scores:
        return np.array([self._blocks[at // _BLOCK][at % _BLOCK] for at in positions])


def best(scores: Scores, among: Mask, count: int) -> Positions:
    """Highest first, and the later of two that are equal."""
    positions = np.flatnonzero(among)
    if len(positions) > count > 0:
        least = np.partition(scores[positions], -count)[-count]
        positions = positions[scores[positions] >= least]
    return positions[np.argsort(scores[positions], kind="stable")[::-1][:count]]
