import re
import unicodedata
from dataclasses import dataclass

from noema_cognition.recall import periods, words
from noema_cognition.recall.index import Index

_MAX_CHARS = 2000
_WORD = re.compile(r"(\w[\w-]*)(?:['\u2019]s\b)?")
_WHAT_THEY_SAID = re.compile(r"(?i)\W*what (did|has|have)\s+(say|said|(tell|told) (you|us))\W*")
# The share of the query's terms, weighted by rarity, that an answer must contain.
_MIN_COVERAGE = 0.5
_MIN_COSINE = 0.5
# To an engineer these are one, and to a general embedding model they are far apart.
_SYNONYMS = [set(words.terms("deploy deployment release ship rollout"))]
# "What do we use Redis for?" is answered by a sentence with any other verb.
_ASKS_WHAT_FOR = re.compile(r"(?i)\bused?\b.* for\W*$")
_WAYS_TO_ASK_WHEN = set(words.terms("day date time week weekday happen go out usually normally"))


@dataclass(frozen=True)
class ParsedQuery:
    """A search query, split into the speakers that it names and its topic."""

    text: str
    speakers: list[int]
    # The text without the speakers' names, since people seldom mention their own.
    topic: str

    @classmethod
    def read(cls, query: str, index: Index) -> "ParsedQuery":
        text = unicodedata.normalize("NFC", query[:_MAX_CHARS])
        speakers: list[int] = []

        def without_name(word: re.Match[str]) -> str:
            named = index.speakers_by_name.get(words.fold(word[1]), [])
            speakers.extend(named)
            return "" if named else word[0]

        topic = _WORD.sub(without_name, text)
        return cls(text, speakers, "" if speakers and _WHAT_THEY_SAID.fullmatch(topic) else topic)

    def is_answered_by(self, content: str, actor: str, cosine: float, index: Index) -> bool:
        """Whether a memory can be quoted in answer. Unlike a score, this ignores other matches."""
        has, wanted = set(words.terms(f"{actor} {content}")), set(words.terms(self.text))
        if self.speakers and not self.topic:
            return not wanted.isdisjoint(words.terms(actor)) and not words.only_asks(content)
        # "Postgres" is PostgreSQL, but db-1 is not db-10.
        missing = (name for name in words.names(self.text) if name not in has)
        is_named = all(
            n.isalpha() and len(n) > 5 and any(t.startswith(n) for t in has) for n in missing
        )
        if words.only_asks(content) or not is_named:
            return False
        has |= {term for group in _SYNONYMS if group & has for term in group}
        if periods.asks_when(self.text) and periods.says_when(content):
            wanted -= _WAYS_TO_ASK_WHEN
        if _ASKS_WHAT_FOR.search(self.text):
            wanted -= set(words.terms("use"))
        rarity = index.postings.rarity
        covered, missed = sum(map(rarity, wanted & has)), sum(map(rarity, wanted - has))
        return covered > _MIN_COVERAGE * (covered + missed) or cosine >= _MIN_COSINE
