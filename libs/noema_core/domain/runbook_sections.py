"""Finds the sections of a runbook by their headings, and the alert that each is for."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Literal

from noema_core.base.sealing import SealedText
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
_UNDERLINE = re.compile(r"[-=~^*]{3,}")
_ALERT_NAME = re.compile(r"\b[A-Z][A-Za-z0-9]*[a-z0-9][A-Z]\w*")
_FILLER = re.compile(r"\b(?:runbook|playbook|alert|for|the)\b")
# A heading with no `#`, as in text that came from HTML or PDF, is below all others.
_BARE = 7
_MAX_KEY_CHARS = 120
_MAX_PER_PART = 20


class Section(Value):
    """What one part of a document has of one section."""

    # The alert's name, as `key_of` gives it.
    alert: SealedText
    kind: SectionKind
    heading: SealedText
    text: SealedText


def key_of(name: str) -> str:
    """The same for "KubePodCrashLooping" and "Runbook: Kube Pod Crash Looping"."""
    return re.sub(r"[\W_]+", "", _FILLER.sub("", name.lower()))[:_MAX_KEY_CHARS]


def _kind_of(heading: str) -> SectionKind | None:
    found = _KIND.fullmatch(heading.strip())
    return next((kind for kind in _KINDS if found and found[kind]), None)


def sections_in(parts: Sequence[str], title: str, source: str) -> Iterator[tuple[Section, ...]]:
    """For each of a document's parts, the sections or pieces of them that it holds."""
    first_line = parts[0].partition("\n")[0] if parts else ""
    stem = PurePath(source).stem
    named = (name[0] for each in (title, stem, first_line) if (name := _ALERT_NAME.search(each)))
    own_name = next(named, "")
    # The headings above the current line, each with its level.
    above: list[tuple[int, str]] = []
    in_code, place = False, None
    for part in parts:
        found: dict[tuple[str, SectionKind, str], list[str]] = {}
        for line in part.splitlines():
            if _FENCE.match(line):
                in_code = not in_code
            elif not in_code and (heading := _heading_in(line)):
                nested = heading[0] == _BARE and any(_kind_of(t) for n, t in above if n < _BARE)
                if not nested:
                    above = [*(each for each in above if each[0] < heading[0]), heading]
                place = _place(above, own_name, title or stem)
                # A heading within a section is part of its text.
                if place and place[2] != heading[1]:
                    found.setdefault(place, []).append(heading[1])
            elif place and line and not _UNDERLINE.fullmatch(line):
                found.setdefault(place, []).append(line)
        yield tuple(
            Section(alert=alert, kind=kind, heading=heading, text="\n".join(lines))
            for (alert, kind, heading), lines in list(found.items())[:_MAX_PER_PART]
        )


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
