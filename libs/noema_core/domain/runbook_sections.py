"""Finds the sections of a runbook by their headings, and the alert that each is for."""

import re
from pathlib import PurePath
from typing import Literal, NamedTuple, Self

from noema_core.base.values import Value

SectionKind = Literal["meaning", "impact", "diagnosis", "mitigation"]
_KINDS: dict[SectionKind, str] = {
    "meaning": "meaning|description|overview|summary|what (?:it|this) means",
    "impact": "impact|consequences",
    "diagnosis": "diagnosis|diagnostics?|troubleshooting|investigation|debugging|triage",
    "mitigation": "mitigations?|remediation|resolution|remedy|recovery|(?:how to |the )?fix(?: it)?"
    "|solutions?|workarounds?|what to do|actions?|steps to (?:fix|resolve|mitigate)",
}
_KIND = re.compile(
    r"(?:\d+[.)] )?[*_]*(?:"
    + "|".join(f"(?P<{kind}>{words})" for kind, words in _KINDS.items())
    + r")(?: steps| and \w+| & \w+)?[:*_]*",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(#{1,6}) +(.{1,200})")
_FENCE = re.compile(r" *(?:```|~~~)")
# An underline, a tag that folds text away, or a placeholder for text that was never written.
_SAYS_NOTHING = re.compile(r"[-=~^*]{3,}|</?details>|<!--.*-->|(?:TODO|TBD|N/A)\.?", re.IGNORECASE)
# As in KubePodCrashLooping and etcdNoLeader.
_ALERT_NAME = re.compile(r"\b[A-Za-z][A-Za-z0-9]*[a-z0-9][A-Z]\w*")
_FILLER = re.compile(r"\b(?:runbook|playbook|alert|for|the)\b")
# A heading with no `#`, as in text that came from HTML or PDF, is below all others.
_BARE = 7
_MAX_KEY_CHARS = 120
_MAX_PER_PART = 20


class Section(NamedTuple):
    """What one part of a document has of one section."""

    # The alert's name, as `key_of` gives it.
    alert: str
    kind: SectionKind
    heading: str
    text: str


def key_of(name: str) -> str:
    """The same for "KubePodCrashLooping" and "Runbook: Kube Pod Crash Looping"."""
    return re.sub(r"[\W_]+", "", _FILLER.sub("", name.lower()))[:_MAX_KEY_CHARS]


def _kind_of(heading: str) -> SectionKind | None:
    found = _KIND.fullmatch(heading.strip())
    return next((kind for kind in _KINDS if found and found[kind]), None)


class Position(Value):
    """How far a document has been read, since a section may go on in its next part."""

    title: str
    # The alert that its title, file name or first line names.
    own_name: str
    # The headings above the next line, each with its level.
    above: tuple[tuple[int, str], ...] = ()
    in_code: bool = False

    @classmethod
    def at_start(cls, title: str, source: str, text: str) -> Self:
        stem = PurePath(source).stem
        names = map(_ALERT_NAME.search, (title, stem, text.partition("\n")[0]))
        return cls(title=title or stem, own_name=next((each[0] for each in names if each), ""))


def sections_in(part: str, start: Position) -> tuple[list[Section], Position]:
    """The sections, or pieces of them, in one part of a document, and where it leaves off."""
    above, in_code = list(start.above), start.in_code
    place = _place(above, start.own_name, start.title)
    found: dict[tuple[str, SectionKind, str], list[str]] = {}
    for line in part.splitlines():
        if _FENCE.match(line):
            in_code = not in_code
        elif not in_code and (heading := _heading_in(line)):
            nested = heading[0] == _BARE and any(_kind_of(t) for n, t in above if n < _BARE)
            if not nested:
                above = [*(each for each in above if each[0] < heading[0]), heading]
            place = _place(above, start.own_name, start.title)
            # A heading within a section is part of its text.
            if place and place[2] != heading[1]:
                found.setdefault(place, []).append(heading[1])
        elif place and line and (in_code or not _SAYS_NOTHING.fullmatch(line)):
            found.setdefault(place, []).append(line)
    sections = [Section(*place, "\n".join(lines)) for place, lines in found.items()]
    return sections[:_MAX_PER_PART], start.but(above=tuple(above), in_code=in_code)


def _heading_in(line: str) -> tuple[int, str] | None:
    if found := _HEADING.fullmatch(line):
        return len(found[1]), found[2].strip(" #")
    return (_BARE, line.strip(" *_:")) if _kind_of(line) else None


def _place(
    above: list[tuple[int, str]], own_name: str, title: str
) -> tuple[str, SectionKind, str] | None:
    """The alert, kind and heading of the section that these headings lead to, if any."""
    for at, (_, heading) in enumerate(above):
        if kind := _kind_of(heading):
            outer = [text for _, text in reversed(above[:at])]
            named = (found[0] for each in outer if (found := _ALERT_NAME.search(each)))
            key = key_of(next(named, own_name) or next(iter(outer), title))
            return (key, kind, heading) if key else None
    return None
