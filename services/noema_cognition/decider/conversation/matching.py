"""Has a message's sentences matched with labelled examples. The result is logged, for replay."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from noema_cognition.decider.records.conversation import InboxItem
from noema_cognition.decider.state import Cognition
from noema_core.decider.global_state import GlobalState
from noema_core.decider.records import by_age
from noema_core.decider.rules import Effect, Rules
from noema_core.events.perception import ObservationReceived

_MAX_AT_ONCE = 16
_MAX_SENTENCES = 10
_MAX_WORDS = 40
_MAX_CHARS = 400
_MAX_NAME_WORDS = 3
# Longer text from anyone but an operator is matched only where it has a question mark.
_SHORT_MESSAGE = 120
_BETWEEN_SENTENCES = re.compile(r"(?<=[.!?;])\s+|\n")
_WORD = re.compile(r"\w+(?:[-./]\w+)*")

rules = Rules[Cognition](__name__, decides_after="exchanges")


@dataclass(frozen=True, slots=True)
class Matching:
    """The sentences of one message to match."""

    observation_id: str
    sentences: tuple[str, ...]
    # The names in them that the mind knows, by how they are spelt there.
    known: dict[str, str]


def sentences_to_match(message: ObservationReceived) -> tuple[str, ...]:
    every_one = message.trust == "operator" or len(message.text) <= _SHORT_MESSAGE
    sentences = (each.strip() for each in _BETWEEN_SENTENCES.split(message.text))
    fit = (
        each
        for each in sentences
        if len(each) <= _MAX_CHARS and 0 < len(_WORD.findall(each)) <= _MAX_WORDS
        if every_one or each.endswith("?")
    )
    return tuple(islice(fit, _MAX_SENTENCES))


def _known_names(state: Cognition, sentence: str) -> Iterator[tuple[str, str]]:
    words = _WORD.findall(sentence.lower())
    for start in range(len(words)):
        for end in range(start + 1, min(start + _MAX_NAME_WORDS, len(words)) + 1):
            # "Ledger db" is ledger-db.
            for name in (" ".join(words[start:end]), "-".join(words[start:end])):
                if state.knows_of(name):
                    yield " ".join(words[start:end]), name


def _job(state: Cognition, item: InboxItem) -> Matching:
    sentences = sentences_to_match(item.observation)
    known = dict(pair for each in sentences for pair in _known_names(state, each))
    return Matching(item.id, sentences, known)


@rules.effects
def _matchings(state: Cognition, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    for item in islice(state.inbox.in_order(by_age, "unmatched"), _MAX_AT_ONCE):
        job = _job(state, item)
        yield Effect(f"match-{item.id}", job, item.cause, parents=(item.id,), lane="matching")
