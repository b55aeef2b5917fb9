"""Reads one text."""

import re
from dataclasses import dataclass

from noema_core.events.assertions import Assertion, Inquiry, Mention
from noema_perception.decider.reading.claims import claim_of_fact


@dataclass(frozen=True)
class Reading:
    assertions: tuple[Assertion, ...]
    requests: tuple[str, ...]
    inquiries: tuple[Inquiry, ...]
    mentions: tuple[Mention, ...]
    confidence: float


def read(text: str, speaker: str) -> Reading:
    assertions, inquiries = [], []
    for sentence in re.split(r"(?<=[.?!])\s+", text.strip())[:100]:
        words = sentence.rstrip(".?!")[:500]
        if not words:
            continue
        asks = sentence.endswith("?")
        subject, _, value = words.partition(" is ")
        claim = claim_of_fact(subject, "is", value, None) if value and not asks else None
        assertions.append(
            Assertion(
                proposition=words,
                attributed_to=speaker,
                stance="questions" if asks else "asserts",
                confidence=0.5,
                claim=claim,
            )
        )
        if asks:
            inquiries.append(Inquiry(kind="memory", topic=words))
    return Reading(tuple(assertions), (), tuple(inquiries), (), 0.5)
