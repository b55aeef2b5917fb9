"""Fuses what is known of each memory into one score."""

from collections.abc import Sequence
from datetime import datetime

import numpy as np

from noema_cognition.recall import words
from noema_cognition.recall.columns import Scores
from noema_cognition.recall.index import DAY_S, Index, activation

WEIGHTS = {
    "text": 1.0,
    "vector": 1.0,
    "recency": 0.05,
    "activation": 0.05,
    "importance": 0.05,
    "credibility": 0.2,
}


def terms_of(index: Index, query: str, now: datetime) -> dict[str, Scores]:
    text = index.postings.scores(dict.fromkeys(words.terms(query), 1))
    age_s = np.maximum(now.timestamp() - index.occurred_s.values, 0)
    return {
        "text": text / (text.max() or 1),
        "vector": np.zeros_like(text),
        "recency": np.exp2(-age_s / (30 * DAY_S)),
        "activation": activation(index.used_s.values, now),
        "importance": index.importance.values,
        "credibility": index.credibility.values,
    }


def answers(index: Index, query: str, content: str, actor: str) -> bool:
    has, wanted = set(words.terms(f"{actor} {content}")), set(words.terms(query))
    found: Sequence[float] = [index.postings.rarity(term) for term in wanted & has]
    return (
        sum(found) > sum(map(index.postings.rarity, wanted)) / 2
        and has.issuperset(words.names(query))
        and not words.only_asks(content)
    )
