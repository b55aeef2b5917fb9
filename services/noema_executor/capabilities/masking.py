"""Masks addresses, and values that look like secrets, in a line of someone else's log."""

import re
from collections.abc import Callable
from ipaddress import ip_address

from noema_executor.capabilities.secrets import HIDDEN

_NAMES = (
    r"pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|signature|session[_-]?id"
    r"|(?:api|access|private|secret|signing)[_-]?key"
)
_ASSIGNED = r"""\\?["']?\s{0,3}(?:=>|[=:])\s{0,3}"""
_VALUE = r"""(?:\\".*?\\"|"(?:\\.|[^"\\])*"|'[^']*'|[^\s&]+)"""


def _if_address(found: re.Match[str]) -> str:
    candidate = found[0].rstrip(":.")
    try:
        ip_address(candidate)
    except ValueError:
        return found[0]
    return "[address]" + found[0][len(candidate) :]


def _if_random(found: re.Match[str]) -> str:
    """Mixed case with digits. A hash or a UUID is an identifier, and helps in a diagnosis."""
    mixed = all(len(re.findall(kind, found[0])) >= 2 for kind in ("[a-z]", "[A-Z]", "[0-9]"))
    return HIDDEN if mixed else found[0]


_MASKS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    # Colour codes would part a name from its value.
    (r"[\x1b\u241b]\[[0-9;]*m", ""),
    (r"(?<=://)[^\s/@]*:[^\s/]*(?=@)", HIDDEN),
    (rf"(?i)((?:authorization|cookie){_ASSIGNED})(?:\"[^\"]*\"|.+)", rf"\1{HIDDEN}"),
    (r"(?i)(\bbearer )[\w.~+/=-]{8,}", rf"\1{HIDDEN}"),
    (rf"(?i)((?:{_NAMES}){_ASSIGNED}|--(?:{_NAMES}) ){_VALUE}", rf"\1{HIDDEN}"),
    (r"\beyJ[\w-]+\.[\w-]+\.[\w-]*", HIDDEN),
    (r"\b(?:A[KS]IA[0-9A-Z]{16}|(?:gh[pousr]_|glpat-|xox[a-z]-|[sr]k[-_])[\w-]{16,})", HIDDEN),
    (r"(?<!\S)[A-Za-z0-9+/]{60,}={0,2}$|[A-Za-z0-9+_-]{32,}={0,2}", _if_random),
    (r"(?<![\w.+%-])[\w.+%-]+(?:@|%40)(?:[\w-]+\.)+(?!service\b)[^\W\d_]{2,}", "[email]"),
    (r"(?<![\w:])[0-9A-Fa-f]{0,4}:[0-9A-Fa-f:.]{2,44}(?!\w)", _if_address),
    (r"(?<![\d.])\d{1,3}(?:\.\d{1,3}){3}(?!\.?\d)", _if_address),
]


def masked(line: str) -> str:
    for pattern, replacement in _MASKS:
        line = re.sub(pattern, replacement, line)
    return line
