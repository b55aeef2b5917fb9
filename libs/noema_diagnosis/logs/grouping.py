"""Groups log lines by the statement that wrote them.

Words that look like variables are masked first. Templates that then differ in a single word are
merged, if that word takes enough values or stands where a value is expected.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import itemgetter

from noema_core.base.grouping import grouped
from noema_diagnosis.logs.tokens import VARIABLE, mask_shape, shape_of, split_line

# A word is a variable if it takes this many values while the rest of the line stays the same.
_MIN_VALUES = 5
# The rest must say enough to tell that the lines are of one statement.
_MIN_FIXED_WORDS = 3
_MAX_PASSES = 3
_NAMES_A_VALUE = frozenset(("user", "username", "for", "host", "from", "account", "name"))
_LEVELS = frozenset(("trace", "debug", "info", "notice", "warn", "warning", "error", "fatal"))
_RUN_OF_VARIABLES = re.compile(r"<\*>(?:[ :,#]{1,3}<\*>)+")

_Words = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Pattern:
    """A template, with `<*>` for each variable, and the 1-based numbers of its lines."""

    template: str
    lines: list[int]

    @property
    def count(self) -> int:
        return len(self.lines)


@dataclass(slots=True)
class _Group:
    # One line's separators and words, and where in them each word of the group's key is.
    parts: list[str]
    places: list[int]
    lines: list[int]


def group_lines(lines: Iterable[str]) -> list[Pattern]:
    """Each line is in exactly one pattern. The commonest pattern is first."""
    by_shape: defaultdict[bytes, list[int]] = defaultdict(list)
    for number, line in enumerate(lines, 1):
        by_shape[shape_of(line)].append(number)
    by_text: defaultdict[str, list[int]] = defaultdict(list)
    for shape, numbers in by_shape.items():
        by_text[mask_shape(shape)] += numbers
    groups: dict[_Words, _Group] = {}
    for text, numbers in by_text.items():
        parts = split_line(text)
        # A run of variables is one variable, such as a date or a list.
        places = [
            place
            for place in range(1, len(parts), 2)
            if place == 1 or parts[place] != VARIABLE or parts[place - 2] != VARIABLE
        ]
        _add(groups, tuple(map(parts.__getitem__, places)), _Group(parts, places, numbers))
    for _ in range(_MAX_PASSES):
        if not _merge(groups):
            break
    patterns = (Pattern(_template(each), sorted(each.lines)) for each in groups.values())
    return sorted(patterns, key=lambda each: (-each.count, each.lines[0]))


def _add(groups: dict[_Words, _Group], words: _Words, group: _Group) -> None:
    """The shortest line stands for a group, whatever the order of the lines."""
    known = groups.setdefault(words, group)
    if known is not group:
        known.lines += group.lines
        if (len(group.parts), group.parts) < (len(known.parts), known.parts):
            known.parts, known.places = group.parts, group.places


def _merge(groups: dict[_Words, _Group]) -> bool:
    """Makes one more word of each template a variable, where it can. False if it could nowhere."""
    variables: defaultdict[_Words, list[int]] = defaultdict(list)
    for index, siblings in _siblings(groups):
        if _is_variable(index, siblings):
            for words in siblings:
                if words[index] != VARIABLE:
                    variables[words].append(index)
    moved = [(indexes, groups.pop(words)) for words, indexes in variables.items()]
    for indexes, group in moved:
        for index in indexes:
            group.parts[group.places[index]] = VARIABLE
        _add(groups, tuple(map(group.parts.__getitem__, group.places)), group)
    return bool(moved)


def _siblings(templates: Iterable[_Words]) -> Iterable[tuple[int, list[_Words]]]:
    """Sets of templates that differ only in the word at one index.

    Such templates agree on the half that lacks the index, so halving finds them without
    comparing each pair, and drops most templates at the first step.
    """
    by_length = grouped(templates, len)
    stack = [(0, length, alike) for length, alike in by_length.items() if len(alike) > 1]
    while stack:
        start, end, alike = stack.pop()
        if end - start == 1:
            yield start, alike
            continue
        middle = (start + end) // 2
        for same, rest in (
            (slice(start, middle), (middle, end)),
            (slice(middle, end), (start, middle)),
        ):
            halves = grouped(alike, itemgetter(same))
            stack += [(*rest, each) for each in halves.values() if len(each) > 1]


def _is_variable(index: int, siblings: list[_Words]) -> bool:
    first = siblings[0]
    fixed = len(first) - first.count(VARIABLE) - (first[index] != VARIABLE)
    values = {words[index] for words in siblings}
    if fixed < 2 or 2 * sum(value.lower() in _LEVELS for value in values) > len(values):
        return False
    is_named = index > 0 and first[index - 1].lower() in _NAMES_A_VALUE
    if VARIABLE in values and (is_named or (index and fixed > _MIN_FIXED_WORDS)):
        return True
    if is_named:
        return len(values) > 2
    is_telling = index > 0 and fixed >= _MIN_FIXED_WORDS
    return len(values) >= (_MIN_VALUES if is_telling else 3 * _MIN_VALUES)


def _template(group: _Group) -> str:
    return _RUN_OF_VARIABLES.sub(VARIABLE, "".join(group.parts))
