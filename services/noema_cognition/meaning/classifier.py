"""Labels a sentence by kernel ridge regression over the examples' vectors and spelling."""

import math
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise

import numpy as np

from noema_cognition.recall.columns import Scores

NONE = "none"
# What stands for a name.
MASK = "x"
# These were chosen by leaving out each example in turn.
_SHARE_OF_MEANING = 0.7
_SHARPNESS = 2
_RIDGE = 0.1
_MIN_SCORE, _MIN_SCORE_BY_SPELLING = 0.3, 0.5
_COMMON_FROM = 3
_WORD = re.compile(r"\w+(?:['-]\w+)*")


def words_of(sentence: str) -> list[str]:
    return _WORD.findall(sentence.lower().replace("\u2019", "'"))


def plain(sentence: str) -> str:
    """People leave out capitals and question marks, so neither counts."""
    return " ".join(words_of(sentence))


def _features(sentence: str) -> set[str]:
    """Its words, pairs of words, and runs of three letters, which survive a typing error."""
    words = sentence.replace("'", "").split()
    runs = (f"#{f'<{word}>'[at : at + 3]}" for word in words for at in range(len(word)))
    return {*words, *map(" ".join, pairwise(["^", *words, "$"])), *runs}


def _triples(sentence: str) -> Iterator[tuple[str, str, str]]:
    words = ["^", *(each for each in sentence.split() if each != "service"), "$"]
    return zip(words, words[1:], words[2:], strict=False)


class Examples:
    """The labelled sentences, indexed by their spelling."""

    def __init__(self, labels: dict[str, str]) -> None:
        self.labels = labels
        self.sentences = list(labels)
        # Near misses are left out, since they have many words that could be names.
        self.counts = Counter(
            word for each in labels if labels[each] != NONE for word in set(each.split())
        )
        # By label: the words on either side of each name, and all the words.
        self._slots = defaultdict[str, set[tuple[str, str]]](set)
        self._words = defaultdict[str, set[str]](set)
        for sentence, label in labels.items():
            self._slots[label] |= {(a, c) for a, word, c in _triples(sentence) if word == MASK}
            self._words[label] |= set(sentence.split())
        # Between two words, as in "is X down", a name stands whatever is asked.
        inner = {s for slots in self._slots.values() for s in slots if not {"^", "$"} & set(s)}
        for slots in filter(None, self._slots.values()):
            slots |= inner
        having = defaultdict[str, list[int]](list)
        for at, sentence in enumerate(labels):
            for feature in sorted(_features(sentence)):
                having[feature].append(at)
        self._having = {feature: np.array(places) for feature, places in having.items()}
        self._lengths = np.array([self._length(_features(each)) for each in labels])

    def is_common(self, word: str) -> bool:
        return self.counts[word] >= _COMMON_FROM

    def guess_names(self, sentence: str, label: str) -> tuple[str, ...]:
        """The rare words that stand where one of the label's examples has a name."""
        return tuple(
            word
            for before, word, after in _triples(sentence)
            if (before, after) in self._slots[label]
            if not (self.is_common(word) or word in self._words[label] or word.endswith("ly"))
        )

    def _weight(self, feature: str) -> float:
        return math.log(len(self.labels) / len(self._having.get(feature, [0])))

    def _length(self, features: set[str]) -> float:
        return math.sqrt(math.fsum(map(self._weight, features)))

    def likeness(self, sentence: str) -> Scores:
        """The cosine with each example, in which rare features weigh most."""
        shared, features = np.zeros(len(self.labels), np.float32), _features(sentence)
        for feature in sorted(features & self._having.keys()):
            shared[self._having[feature]] += self._weight(feature)
        shared /= self._lengths * self._length(features)
        return shared


@cache
def examples() -> Examples:
    folder = files(__package__) / "examples"
    tables = (tomllib.loads(each.read_text("utf-8")) for each in sorted(folder.iterdir(), key=str))
    return Examples(
        {plain(each): label for table in tables for label in table for each in table[label]}
    )


class Classifier:
    """Fitted to the examples, and to their vectors if there is an embedding model."""

    def __init__(self, vectors: Scores | None = None) -> None:
        self._examples, self._vectors = examples(), vectors
        labels = list(self._examples.labels.values())
        self._labels = sorted(set(labels))
        kernel = self._kernel(self._examples.sentences, vectors)
        kernel[np.diag_indices_from(kernel)] += _RIDGE
        self._weights = np.linalg.solve(kernel, np.equal.outer(labels, self._labels))

    def _kernel(self, sentences: list[str], vectors: Scores | None) -> Scores:
        kernel = np.array([self._examples.likeness(each) for each in sentences])
        if vectors is not None and self._vectors is not None:
            by_meaning = np.exp(_SHARPNESS * (vectors @ self._vectors.T - 1))
            kernel += _SHARE_OF_MEANING * (by_meaning - kernel)
        return kernel

    def classify(self, sentence: str, vector: Scores | None = None) -> tuple[str, float]:
        """The label and its score. `vector` is that of the sentence's plain form."""
        if label := self._examples.labels.get(sentence := plain(sentence)):
            return label, 1.0
        [scores] = (
            self._kernel([sentence], vector if vector is None else vector[None]) @ self._weights
        )
        score = round(min(float(scores.max()), 1), 3)
        least = _MIN_SCORE_BY_SPELLING if vector is None else _MIN_SCORE
        return self._labels[scores.argmax()] if score >= least else NONE, score
