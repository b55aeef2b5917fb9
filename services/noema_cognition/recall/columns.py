"""Arrays with a row for each memory, which grow at the end."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]

_BLOCK = 1024
# Past this many, reading every vector is most of what a search costs.
_MOST_READ_WHOLE = 20_000
_SHORTLIST = 3000
_WORD_BITS = 64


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
        # The sign of each number in each vector, a row for each 64 of them.
        self._signs: NDArray[np.uint64] = np.zeros((0, 0), np.uint64)

    def put(self, position: int, vector: Scores) -> None:
        block, row = divmod(position, _BLOCK)
        while block >= len(self._blocks):
            self._blocks.append(np.zeros((_BLOCK, len(vector)), np.float32))
        self._blocks[block][row] = vector
        signs = _signs(vector)
        if position >= self._signs.shape[1]:
            rows, columns = self._signs.shape
            self._signs = np.pad(
                self._signs, ((0, len(signs) - rows), (0, 2 * position + 1 - columns))
            )
        self._signs[:, position] = signs
        self.count = max(self.count, position + 1)
        self.bytes += self._blocks[block][row].nbytes

    def cosines(self, vector: Scores) -> Scores:
        """With each of the first `count`. Among very many, all but the closest are estimates."""
        if self.count <= _MOST_READ_WHOLE:
            return np.concatenate([block @ vector for block in self._blocks])[: self.count]
        differing = np.zeros(self.count, np.int16)
        for held, own in zip(self._signs, _signs(vector), strict=True):
            differing += np.bitwise_count(held[: self.count] ^ own)
        # The share of signs that differ is near the angle between two vectors, in half turns.
        cosines: Scores = np.cos(differing.astype(np.float32) * (np.pi / len(vector)))
        closest = np.sort(np.argpartition(differing, _SHORTLIST)[:_SHORTLIST])
        starts = np.searchsorted(closest, np.arange(1, len(self._blocks)) * _BLOCK)
        rows = zip(self._blocks, np.split(closest % _BLOCK, starts), strict=True)
        exact = np.concatenate([block[at] @ vector for block, at in rows])
        # An estimate must not outrank what was worked out.
        capped = np.minimum(cosines, np.median(exact))
        capped[closest] = exact
        return capped

    def at(self, positions: Positions) -> Scores:
        return np.array([self._blocks[at // _BLOCK][at % _BLOCK] for at in positions])


def _signs(vector: Scores) -> NDArray[np.uint64]:
    positive = np.zeros(-(-len(vector) // _WORD_BITS) * _WORD_BITS, np.bool_)
    positive[: len(vector)] = vector > 0
    return np.packbits(positive).view(np.uint64)


def best(scores: Scores, among: Mask, count: int) -> Positions:
    """Highest first, and the later of two that are equal."""
    positions = np.flatnonzero(among)
    if len(positions) > count > 0:
        least = np.partition(scores[positions], -count)[-count]
        positions = positions[scores[positions] >= least]
    return positions[np.argsort(scores[positions], kind="stable")[::-1][:count]]
