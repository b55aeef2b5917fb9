"""Finds a term in text, as whole words, however either was typed or encoded."""

import re
from collections.abc import Callable, Iterable
from html import unescape
from urllib.parse import unquote

from noema_core.normal_forms import in_form

# Latin, Greek and Cyrillic. Other scripts may have no spaces between words.
_LETTER = "[a-z0-9\u00df-\u00f6\u00f8-\u024f\u0300-\u052f\u1e00-\u1fff]"
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_JSON_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")


def folded(text: str) -> str:
    composed = in_form("NFKC", _INVISIBLE.sub("", text))
    return " ".join(composed.casefold().replace("\u2019", "'").split())


def holds_any(terms: Iterable[str]) -> Callable[[str], bool]:
    """Whole words only, since "ann" must not take "planning" with it."""
    pattern = re.compile("|".join(map(_whole, filter(None, map(folded, terms)))) or "(?!)")
    return lambda text: any(pattern.search(folded(form)) for form in {text, _decoded(text)})


def _whole(term: str) -> str:
    before = f"(?<!{_LETTER})" if re.match(_LETTER, term[0]) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, term[-1]) else ""
    return before + re.escape(term) + after


def _decoded(text: str) -> str:
    """A tool's output or a link often holds words as JSON, HTML or a URL writes them."""
    text = _JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), text)
    # Python refuses to read a number that has thousands of digits.
    return unescape(re.sub(r"&#\d{8,}", " ", unquote(text)))
