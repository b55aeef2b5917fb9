"""Which memories are like each other, for consolidation and dreaming."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from noema_cognition.recall import words
from noema_cognition.recall.columns import Scores
from noema_cognition.recall.sense import sense_of

_SIMILAR, _ALIKE, _NEARLY_THE_SAME = 0.25, 0.6, 0.85
# Unrelated sentences' vectors have a cosine of up to about this.
_CHANCE_COSINE = 0.25


def between(texts: Sequence[str], vectors: Scores) -> Scores:
    """From 0 to 1, by words or by meaning. The first texts have vectors, if any do."""
    likeness = _by_words(texts)
    if len(vectors):
        embedded = likeness[: len(vectors), : len(vectors)]
        by_meaning = (vectors @ vectors.T - _CHANCE_COSINE) / (1 - _CHANCE_COSINE)
        np.clip(by_meaning, embedded, 1, out=embedded)
    # Rounded, so that equal texts tie.
    return likeness.round(4)


def _by_words(texts: Sequence[str]) -> Scores:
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


def least_by_words(texts: Sequence[str]) -> float:
    """How like the first text the least like it is. At 1, all have the same terms."""
    return float(_by_words(texts)[0].min().round(4))


def groups(likeness: Scores, texts: Sequence[str], smallest: int) -> list[list[int]]:
    """Each is a centre and then all that are like it, so unlike things are never chained."""
    numbers: dict[object, int] = {}
    senses = np.array([numbers.setdefault(sense_of(text), len(numbers)) for text in texts])
    links = np.where((likeness >= _ALIKE) & np.equal.outer(senses, senses), likeness, 0)
    found = []
    while (sizes := np.count_nonzero(links, axis=1)).max(initial=0) >= smallest:
        centre = int(np.argmax(np.where(sizes >= smallest, links.sum(axis=1), 0)))
        members = np.flatnonzero(links[centre])
        found.append(sorted(members.tolist(), key=lambda at: (at != centre, -likeness[centre, at])))
        links[members, :] = links[:, members] = 0
    return found


def pairs(likeness: Scores, threads: Sequence[str]) -> list[tuple[int, int]]:
    """Most alike first, with nothing in two pairs."""
    within = np.argwhere(
        np.triu((likeness >= _SIMILAR) & (likeness <= _NEARLY_THE_SAME), 1)
    ).tolist()
    found: list[tuple[int, int]] = []
    taken: set[int] = set()
    for first, second in sorted(within, key=lambda pair: -likeness[pair[0], pair[1]]):
        if taken.isdisjoint((first, second)) and threads[first] != threads[second]:
            found.append((first, second))
            taken |= {first, second}
    return found
