"""Plurals and articles, for the sentences that Noema makes."""

import re
from collections.abc import Iterable

# Words whose first letter misleads: "an hour", but "a user".
_VOWEL_SOUND = re.compile(r"(?!uni[^mn]|us[aeu]|ut|eu|on[ce]e?\b)[aeiou]|hour|honest", re.I)


def counted(count: int, noun: str, plural: str = "") -> str:
    """As "1 memory" or "1,200 memories". A verb needs both forms: "alert is", "alerts are"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or re.sub(r'(?<=[^aeiou])y$', 'ie', noun) + 's'}"


def with_article(noun: str) -> str:
    return f"{'an' if _VOWEL_SOUND.match(noun) else 'a'} {noun}"


def definite(phrase: str) -> str:
    """With "the" before it, unless it has a determiner already."""
    return phrase if re.match(r"(the|an?|its|this|no) ", phrase) else f"the {phrase}"


def series(items: Iterable[str], conjunction: str = "and", limit: int | None = None) -> str:
    """As "a, b and c", or past the limit "a, b and 7 more"."""
    shown = [*items]
    if limit is not None and len(shown) > limit:
        shown[limit:] = [f"{len(shown) - limit:,} more"]
    *first, last = shown or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last
