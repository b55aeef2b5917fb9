"""The normal forms under which names and values are compared."""

import unicodedata

_OUTER_PUNCTUATION = " .,;:!?\"'`*()[]{}<>@\u2018\u2019\u201c\u201d\u2026"


def normal_value(text: str) -> str:
    folded = unicodedata.normalize("NFD", text).casefold()
    return " ".join(unicodedata.normalize("NFC", folded).split())


def normal_name(text: str) -> str:
    """Case-folded and composed, without a leading article or outer punctuation."""
    value = normal_value(text).replace("\u2019", "'")
    words = value.split()
    start = 0
    while start < len(words) - 1 and words[start].strip(_OUTER_PUNCTUATION) in (
        "the",
        "a",
        "an",
        "",
    ):
        start += 1
    return " ".join(words[start:]).strip(_OUTER_PUNCTUATION) or value
