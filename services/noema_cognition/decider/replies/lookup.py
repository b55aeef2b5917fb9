"""Finds the beliefs that a question is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.conversation import InboxItem
from noema_cognition.decider.state import Cognition
from noema_core.base.normalization import normal_name, normal_value

_MAX_NAME_WORDS = 5
_MAX_WORDS = 40
_MAX_PER_NAME = 500
_FIRST_PERSON = {"i", "me", "my", "mine"}
# These do not help to identify a belief.
_STOP_WORD_TEXT = """
a about again am an and any anything are as at be by can current currently did do does doing done
earlier for going happening has have how in is it its just last lately like now of on or recently
right s so status state still that the there this to today was we were what whats when where whether
which who whom why with yesterday yet you your
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())
# The answer to "which host" or "who told you" need not have those words in it.
_QUESTION_PREFIX = re.compile(r"(?i)^\W*(which \w+|who (told|said|says|mentioned|reported)\b)")
# Splits alerts' names, such as DiskFull.
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_WORD = re.compile(r"\w+")
_SUFFIX = re.compile(r"(?<=\w{3})(ing|ers?|ed|es|s|e)\b")


@dataclass(frozen=True, slots=True)
class Lookup:
    """The beliefs found for a question."""

    # Best first.
    answering: list[Belief]
    # About something that the question names, but not what it asks.
    nearby: list[Belief]


def stems(text: str) -> set[str]:
    """Crude stemming, enough for `owns`, `owned` and `owner` to match."""
    spaced = _CAMEL_CASE.sub(" ", text)
    both = text if spaced == text else f"{text} {spaced}"
    words = set(_WORD.findall(normal_value(both))) - _STOP_WORDS - _FIRST_PERSON
    return set(_SUFFIX.sub("", " ".join(words)).split())


def spellings(name: str) -> tuple[str, str]:
    """People say "billing" and "the billing service" for one thing."""
    plain = name.removesuffix(" service")
    return plain, f"{plain} service"


def _names_in(topic: str, asker: str) -> set[str]:
    words = [normal_name(word) for word in topic.split()[:_MAX_WORDS]]
    words = [normal_name(asker) if word in _FIRST_PERSON else word for word in words]
    phrases = {
        " ".join(words[start : start + length])
        for start in range(len(words))
        for length in range(1, _MAX_NAME_WORDS + 1)
    }
    phrases = (phrases | {phrase.removesuffix("'s") for phrase in phrases}) - _STOP_WORDS
    return {each for phrase in phrases for each in spellings(phrase)}


def _overlap(wanted: set[str], belief: Belief) -> float:
    own = stems(f"{belief.proposition} {belief.predicate}")
    # "Postgres" is PostgreSQL.
    longer = {
        word for word in wanted - own if len(word) > 5 and any(o.startswith(word) for o in own)
    }
    return len(wanted & own | longer) / len(wanted) if wanted else 1.0


def _matches(state: Cognition, item: InboxItem, topic: str) -> Iterator[tuple[Belief, bool, float]]:
    """Yields each belief, whether it answers, and the share of the question's words that it has."""
    wanted = stems(_QUESTION_PREFIX.sub("", topic))
    names, named = _names_in(topic, item.observation.actor), False
    for name in sorted(names):
        rest = wanted - stems(f"{name} service")
        for belief in state.beliefs_about(name)[-_MAX_PER_NAME:]:
            yield belief, (share := _overlap(rest, belief)) > 0.5, share
            named |= share > 0.5
        for belief in state.beliefs.latest(("value", name), _MAX_PER_NAME):
            # "Is billing down?" is not answered by checkout being down.
            if _overlap(rest, belief) == 1:
                yield belief, True, 1.0
    # "The primary" finds "the primary database", and the primary of orders.
    tags = [("word", word) for word in sorted(names)]
    rarest = min(filter(state.beliefs.count, tags), key=state.beliefs.count, default=None)
    is_open = rarest and wanted and not named
    for belief in state.beliefs.latest(rarest, _MAX_PER_NAME) if is_open else ():
        if _overlap(wanted, belief) == 1:
            yield belief, True, 1.0
    # People name alerts and hypotheses in their own way, so these are matched by words alone.
    for tag in (("value", "firing"), "hypothesis") if wanted else ():
        for belief in state.beliefs.latest(tag, _MAX_PER_NAME):
            if _overlap(wanted - {"alert"}, belief) == 1:
                yield belief, True, 1.0


def look_up(state: Cognition, item: InboxItem, topic: str, *, with_wrong: bool = False) -> Lookup:
    asked = [belief for claim in item.asked_claims for belief in state.group_of(claim)]
    # A tool has a predicate of its own for what people call a status.
    subjects = (claim.subject for claim in item.asked_claims if claim.predicate == "status")
    asked += [b for name in subjects for b in state.beliefs_about(name) if b.latest_reading]
    ranked = sorted(
        _matches(state, item, topic),
        key=lambda match: (*match[1:], match[0].trust != "low", match[0].updated_at),
        reverse=True,
    )
    # What was marked wrong or taken back is given only to someone who asks about that very claim.
    ranked = [m for m in ranked if not m[0].is_taken_back and (with_wrong or not m[0].pinned)]
    asked = [each for each in asked if each.standing or not each.is_taken_back]
    answering = {each.id: each for each in asked + [b for b, answers, _ in ranked if answers]}
    nearby = {belief.id: belief for belief, _, _ in ranked if belief.id not in answering}
    return Lookup(list(answering.values()), list(nearby.values()))
