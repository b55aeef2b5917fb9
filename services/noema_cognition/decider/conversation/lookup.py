"""Finds the beliefs that a question is about."""

import re
from dataclasses import dataclass
from typing import Any

from noema_cognition.decider.beliefs.records import Belief
from noema_cognition.decider.conversation.records import Heard
from noema_cognition.decider.state import Cognition
from noema_core.normal_forms import normal_name, normal_value

_LONGEST_NAME_WORDS = 5
_MOST_WORDS = 40
_LATEST_FOR_A_NAME = 500
_FIRST_PERSON = {"i", "me", "my", "mine"}
# Words that say nothing of which belief is meant.
_EMPTY = frozenset(
    [
        "a",
        "about",
        "am",
        "an",
        "and",
        "any",
        "anything",
        "are",
        "as",
        "at",
        "be",
        "by",
        "can",
        "current",
        "currently",
        "did",
        "do",
        "does",
        "doing",
        "for",
        "going",
        "happening",
        "has",
        "have",
        "how",
        "in",
        "is",
        "it",
        "its",
        "like",
        "now",
        "of",
        "on",
        "or",
        "right",
        "s",
        "status",
        "state",
        "still",
        "that",
        "the",
        "there",
        "this",
        "to",
        "today",
        "was",
        "we",
        "were",
        "what",
        "whats",
        "when",
        "where",
        "whether",
        "which",
        "who",
        "whom",
        "why",
        "with",
        "yet",
        "you",
        "your",
    ]
)


@dataclass(frozen=True, slots=True)
class Lookup:
    # Best first.
    answering: list[Belief]
    # About something that the question names, but not what it asks.
    nearby: list[Belief]


def stems(text: str) -> set[str]:
    """Rough enough that `owns`, `owned` and `owner` meet."""
    words = set(re.findall(r"\w+", normal_value(text))) - _EMPTY - _FIRST_PERSON
    return {re.sub(r"(?<=\w{3})(ing|ers?|ed|es|s|e)$", "", word) for word in words}


def _names_in(topic: str, asker: str) -> set[str]:
    words = [normal_name(word) for word in topic.split()[:_MOST_WORDS]]
    words = [normal_name(asker) if word in _FIRST_PERSON else word for word in words]
    phrases = {
        " ".join(words[start : start + length])
        for start in range(len(words))
        for length in range(1, _LONGEST_NAME_WORDS + 1)
    }
    return (phrases | {phrase.removesuffix("'s") for phrase in phrases}) - _EMPTY


def look_up(state: Cognition, heard: Heard, topic: str) -> Lookup:
    asked = [b for claim in heard.asked_claims for b in state.group_of(claim, None)]
    wanted = stems(topic)
    ranked: dict[str, tuple[Any, ...]] = {}
    for name in sorted(_names_in(topic, heard.observation.actor)):
        named = state.beliefs_about(name), state.beliefs.find(("value", name))
        for is_value, beliefs in enumerate(named):
            for belief in beliefs[-_LATEST_FOR_A_NAME:]:
                rest, own = wanted - stems(name), stems(f"{belief.proposition} {belief.predicate}")
                share = len(rest & own) / len(rest) if rest else 1.0
                # "Is billing down?" is not answered by checkout being down.
                answers = share == 1 if is_value else share > 0.5
                if answers or not is_value:
                    rank = (answers, share, belief.trust != "low", belief.updated_at, belief.score)
                    ranked[belief.id] = max(rank, ranked.get(belief.id, rank))
    order = sorted(ranked, key=ranked.__getitem__, reverse=True)
    answering = asked + [state.beliefs[id] for id in order if ranked[id][0]]
    nearby = [state.beliefs[id] for id in order if not ranked[id][0]]
    return Lookup(list({belief.id: belief for belief in answering}.values()), nearby)
