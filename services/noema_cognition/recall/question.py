"""What a query asks for, and whether a memory is good enough to be quoted in answer."""

import re
import unicodedata
from dataclasses import dataclass

from noema_cognition.recall import words
from noema_cognition.recall.index import Index

_MOST_CHARACTERS = 2000
_WORD = re.compile(r"(\w[\w-]*)(?:['\u2019]s\b)?")
_WHAT_THEY_SAID = re.compile(r"(?i)\W*what (did|has|have)\s+(say|said|(tell|told) (you|us))\W*")
# Of the query's terms, weighed by rarity.
_ENOUGH_COVERAGE = 0.5
_ENOUGH_COSINE = 0.6


@dataclass(frozen=True)
class Question:
    text: str
    speakers: list[int]
    # The text without those speakers' names, which they seldom use of themselves.
    topic: str

    @classmethod
    def read(cls, query: str, index: Index) -> "Question":
        text = unicodedata.normalize("NFC", query[:_MOST_CHARACTERS])
        speakers: list[int] = []

        def without_name(word: re.Match[str]) -> str:
            named = index.speakers_by_name.get(words.fold(word[1]), [])
            speakers.extend(named)
            return "" if named else word[0]

        topic = _WORD.sub(without_name, text)
        return cls(text, speakers, "" if speakers and _WHAT_THEY_SAID.fullmatch(topic) else topic)

    def is_answered_by(self, content: str, actor: str, cosine: float, index: Index) -> bool:
        """Unlike a score, this does not depend on what else matched."""
        has, wanted = set(words.terms(f"{actor} {content}")), set(words.terms(self.text))
        if self.speakers and not self.topic:
            return not wanted.isdisjoint(words.terms(actor)) and not words.only_asks(content)
        if words.only_asks(content) or not has.issuperset(words.names(self.text)):
            return False
        rarity = index.postings.rarity
        covered, missed = sum(map(rarity, wanted & has)), sum(map(rarity, wanted - has))
        return covered > _ENOUGH_COVERAGE * (covered + missed) or cosine >= _ENOUGH_COSINE
