"""Writes Markdown in which what people and alerts wrote stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from noema_core import briefing
from noema_core.base.printable import printable
from noema_core.domain.alerts.links import is_link

# A colon before a digit and an underscore within a word mean nothing to Markdown.
_MARKUP = re.compile(
    r"[\\`*\[\]<>|&~#!@$]|:(?![\d ])|(?<![a-z0-9])_|_(?![a-z0-9])|(?<=\bwww)\.", re.IGNORECASE
)


def escape(words: object) -> str:
    """One line that cannot become a link, a tag or a table cell. Do not begin a line with it."""
    return _MARKUP.sub(r"\\\g<0>", printable(" ".join(str(words).split())))


def fact(line: briefing.Line) -> str:
    heading, text = line
    if is_link(*line):
        return f"- {heading}: <{text}>"
    return f"- {heading}{':' * (heading != 'Tried')} {escape(text)}"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    yield f"| {' | '.join(headings)} |"
    yield f"|{'---|' * len(headings)}"
    yield from (f"| {' | '.join(map(escape, row))} |" for row in rows)


def section(title: str, lines: Iterable[str]) -> list[str]:
    """Nothing, if it has no lines."""
    return [f"## {title}", "", *body, ""] if (body := list(lines)) else []
