"""Where globs and windows meet, for showing a policy to people. No decision rests on this."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from noema_core.authority.matching import Window, minutes_of, service_name
from noema_core.authority.policy import Rule

_CHOICE = re.compile(r"\[(!?)(.)[^]]*\]")
# In no glob, so that only a wildcard matches it.
_ANY = "\0"
_WEEK = timedelta(days=7)


def typical_match(glob: str) -> str:
    """A target that the glob matches, and as few other globs as possible."""
    wild = service_name(glob).replace("*", _ANY * 16).replace("?", _ANY)
    return _CHOICE.sub(lambda choice: _ANY if choice[1] else choice[2], wild)


def turning_points(windows: Sequence[Window], now: datetime) -> list[datetime]:
    """Now, and each moment of the coming week at which one of the windows may open or close."""
    found = {now}
    for window in windows:
        zone = ZoneInfo(window.timezone)
        midnight = datetime.combine(now.astimezone(zone).date(), time(), zone)
        for minute in (0, *(minutes_of(window.hours) if window.hours else ())):
            local = (midnight + timedelta(days=day, minutes=minute) for day in range(8))
            found.update(each.astimezone(UTC) for each in local)
    return sorted(moment for moment in found if now <= moment <= now + _WEEK)


def _globs_meet(one: str, other: str) -> bool:
    """Whether some text matches both. A choice in brackets counts as any character."""
    one, other = (_CHOICE.sub("?", glob.lower()) for glob in (one, other))
    reached, frontier = set(), [(0, 0)]
    while frontier:
        i, j = place = frontier.pop()
        if place in reached or i > len(one) or j > len(other):
            continue
        reached.add(place)
        next_two = one[i : i + 1], other[j : j + 1]
        if "*" in next_two:
            frontier += [(i + 1, j), (i, j + 1)]
        elif "?" in next_two or next_two[0] == next_two[1]:
            frontier.append((i + 1, j + 1))
    return (len(one), len(other)) in reached


def _targets_meet(one: str, other: str) -> bool:
    one, other = service_name(one), service_name(other)
    if ("/" in one) != ("/" in other):
        one, other = one.rpartition("/")[2], other.rpartition("/")[2]
    return any(
        _globs_meet(*pair) for pair in ((one, other), (f"{one}:*", other), (one, f"{other}:*"))
    )


def _rules_meet(one: Rule, other: Rule, now: datetime) -> bool:
    return (
        len({one.mind, other.mind} - {None}) < 2
        and len({one.access, other.access} - {None}) < 2
        and _globs_meet(one.capability, other.capability)
        and _targets_meet(one.target, other.target)
        and any(one.holds_at(at) and other.holds_at(at) for at in turning_points([one, other], now))
    )


def outranked_denials(rules: Sequence[Rule], now: datetime) -> Iterator[tuple[Rule, Rule]]:
    """Each ALLOW with each DENY that it beats for some action."""
    denials = [rule for rule in rules if rule.effect == "DENY" and not rule.final]
    for allowing in (rule for rule in rules if rule.effect == "ALLOW"):
        for denial in denials:
            if allowing.specificity > denial.specificity and _rules_meet(allowing, denial, now):
                yield allowing, denial
