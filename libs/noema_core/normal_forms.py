"""The normal forms under which names and values are compared."""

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
