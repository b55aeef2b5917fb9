"""Which memories are like each other, for consolidation and dreaming."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from noema_cognition.recall import words
from noema_cognition.recall.columns import Scores

_SMALLEST_GROUP = 3


def by_words(texts: Sequence[str]) -> Scores:
    """The cosine between each two texts' sets of terms."""
    sets = [set(words.terms(text)) for text in texts]
    having = Counter(term for terms in sets for term in terms)
    shared = {term: at for at, term in enumerate(t for t, count in having.items() if count > 1)}
    marks = np.zeros((len(texts), len(shared)), np.float32)
    for row, terms in zip(marks, sets, strict=True):
        row[[shared[term] for term in terms if term in shared]] = 1
    sizes = np.sqrt([max(len(terms), 1) for terms in sets])
    likeness: Scores = marks @ marks.T / np.outer(sizes, sizes)
    np.fill_diagonal(likeness, 1)
    return likeness


def groups(likeness: Scores, least: float) -> list[list[int]]:
    """Each is a centre and then all that are like it, so unlike things are never chained."""
    links = np.where(likeness >= least, likeness, 0)
    found = []
    while (sizes := np.count_nonzero(links, axis=1)).max(initial=0) >= _SMALLEST_GROUP:
        centre = int(np.argmax(np.where(sizes >= _SMALLEST_GROUP, links.sum(axis=1), 0)))
        members = np.flatnonzero(links[centre])
        found.append(sorted(members.tolist(), key=lambda at: (at != centre, -likeness[centre, at])))
        links[members, :] = links[:, members] = 0
    return found


def pairs(
    likeness: Scores, least: float, most: float, apart: Callable[[int, int], bool]
) -> list[tuple[int, int]]:
    """Most alike first, with nothing in two pairs."""
    within = np.argwhere(np.triu((likeness >= least) & (likeness <= most), 1)).tolist()
    found: list[tuple[int, int]] = []
    taken: set[int] = set()
    for first, second in sorted(within, key=lambda pair: -likeness[pair[0], pair[1]]):
        if taken.isdisjoint((first, second)) and apart(first, second):
            found.append((first, second))
            taken |= {first, second}
    return found
