"""The normal forms under which names and values are compared."""

import re
import unicodedata

_OUTER_PUNCTUATION = " .,;:!?\"'`*()[]{}<>@\u2018\u201c\u201d\u00ab\u00bb\u2026\u2014\u00bf\u00a1"
_ARTICLES = ("the", "a", "an", "")


def normal_value(text: str) -> str:
    folded = unicodedata.normalize("NFD", text).casefold()
    return " ".join(unicodedata.normalize("NFC", folded).split())


def normal_name(text: str) -> str:
    """Case-folded and composed, without a leading article or outer punctuation."""
    value = normal_value(text).replace("\u2019", "'")
    words = value.rstrip(_OUTER_PUNCTUATION).split()
    start = 0
    while start < len(words) - 1 and words[start].strip(_OUTER_PUNCTUATION) in _ARTICLES:
        start += 1
    name = " ".join(words[start:]).strip(_OUTER_PUNCTUATION)
    # The bracket that ends "checkout (eu)" is part of the name.
    return name + ")" * (name.rfind("(") > name.rfind(")")) or value


def is_identifier(word: str) -> bool:
    """Whether a lower-case word is spelled as machines are named: db-1, web03, api.example.org."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._:-]{2,252}", word):
        return False
    if re.fullmatch(r"\d{1,3}(\.\d{1,3}){3}(:\d+)?", word):
        return True
    if not word[0].isalpha() or re.fullmatch(r"[a-z][\d.]+", word):
        return False
    return bool(re.search(r"\d|[a-z]{2}\.[a-z]{2}", word))
