"""Globs and time windows, as rules and commitments use them."""

import re
from contextlib import suppress
from datetime import datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from glob import escape
from ipaddress import IPv4Address, IPv6Address
from socket import inet_aton
from typing import Annotated, Literal, get_args
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, StringConstraints

from noema_core.domain.section import Section

Glob = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=256)]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS: tuple[Day, ...] = get_args(Day)
_DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PORT = re.compile(r":\d+$")
_IPV6_HOST = re.compile(r"\[[0-9a-f]*:[0-9a-f:]+](:\d+)?", re.IGNORECASE)
_WHOLE_HOST = re.compile(
    r"(?P<scheme>https?://)?(?P<host>\[[^]]*:[^]]*]|[^/:]+)(?P<port>:\d+)?(?(scheme)(/\*?)?)"
)
_HOURS = re.compile(r"(\d{1,2})(?::([0-5]\d))? ?[-\u2013] ?(\d{1,2})(?::([0-5]\d))?")


def glob_matches(glob: str, text: str) -> bool:
    return glob == "*" or fnmatchcase(text.lower(), glob.lower())


def service_name(given: str) -> str:
    """In lower case and without `.service`, so that policy judges the name that a backend uses."""
    return re.sub(r"(\.service)+$", "", given.lower())


def host_name(given: str) -> str:
    """One spelling for all names that resolve alike. Raises ValueError for an invalid name."""
    if ":" in given:
        address = IPv6Address(given)
        return str(address.ipv4_mapped or address)
    # Encoding turns other scripts' dots, digits and punctuation into these.
    host = given.rstrip(".").encode("idna").decode().rstrip(".").lower()
    if re.search(r"[\s/?#@:\[\]]|\.\.|^\.", host):
        raise ValueError("not a host's name")
    with suppress(OSError):
        return str(IPv4Address(inet_aton(host)))
    return host


def target_matches(glob: str, target: str) -> bool:
    """A glob that gives no namespace or no port matches whichever the target has."""
    if glob == "*":
        return True
    return _matches_literally(service_name(glob), target) or _matches_as_a_host(glob, target)


def glob_of(target: str) -> str:
    """Escapes a target for `target_matches`, which takes an IPv6 address's brackets literally."""
    return target if _IPV6_HOST.fullmatch(target) else escape(target) or "*"


def _matches_literally(glob: str, target: str) -> bool:
    if target.startswith("[") and glob.startswith("["):
        # The brackets of an IPv6 address, and not a choice of characters.
        glob = "[[]" + glob[1:]
    if "/" not in glob:
        target = target.rpartition("/")[2]
    return glob_matches(glob, target) or glob_matches(glob, _PORT.sub("", target))


def _matches_as_a_host(glob: str, target: str) -> bool:
    host, port = _host_and_port(glob)
    if not host or "/" in target:
        return False
    # A target leaves its scheme's default port out.
    if port in (":80", ":443"):
        return not _PORT.search(target) and _matches_literally(host, target)
    return _matches_literally(host + port, target)


@lru_cache(maxsize=1024)
def _host_and_port(glob: str) -> tuple[str, str]:
    """Spelt as in a URL's target. Both are empty unless the glob names a host and no path."""
    parts = _WHOLE_HOST.fullmatch(glob.lower())
    if parts is None:
        return "", ""
    bracketed, port = parts["host"].startswith("["), parts["port"] or ""
    with suppress(ValueError):
        host = host_name(parts["host"][1:-1] if bracketed else parts["host"])
        # A host of only wildcards would match services too.
        if host.strip("*."):
            return f"[{host}]" if ":" in host else host, port
    return "", ""


def host_of(glob: str) -> str:
    """The glob's host. Empty if the glob has a path, since no URL's target has one."""
    return _host_and_port(glob)[0]


def minutes_of(hours: str) -> tuple[int, int]:
    if found := _HOURS.fullmatch(hours.strip()):
        from_hour, from_minute, to_hour, to_minute = (int(part or 0) for part in found.groups())
        start, end = from_hour * 60 + from_minute, to_hour * 60 + to_minute
        if start < 1440 and end <= 1440 and start != end:
            return start, end
    raise ValueError("hours are two different times of day, such as 22-06 or 09:30-17:00")


def _checked_hours(hours: str) -> str:
    minutes_of(hours)
    return hours


def _checked_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("unknown time zone; use a name such as Europe/Berlin") from None
    return name


Zone = Annotated[str, AfterValidator(_checked_zone)]


def _short_day(day: object) -> object:
    name = str(day).strip().lower()
    return name[:3] if name in _DAY_NAMES else name


class Window(Section):
    """The hours and days in which something applies. With neither, it always applies."""

    hours: Annotated[str, AfterValidator(_checked_hours)] | None = None
    """A range such as `22-06` or `09:30-17:00`. It may wrap midnight, and excludes its end."""
    days: tuple[Annotated[Day, BeforeValidator(_short_day)], ...] = ()
    """Calendar days, such as `[sat, sun]`."""
    timezone: Zone = "UTC"
    """The time zone of `hours` and `days`, such as `Europe/Berlin`."""

    @property
    def is_limited(self) -> bool:
        return bool(self.hours or self.days)

    @property
    def period(self) -> str:
        return " ".join(filter(None, (",".join(self.days), self.hours, self.timezone)))

    def holds_at(self, moment: datetime) -> bool:
        if not self.is_limited:
            return True
        local = moment.astimezone(ZoneInfo(self.timezone))
        if self.days and _DAYS[local.weekday()] not in self.days:
            return False
        if not self.hours:
            return True
        start, end = minutes_of(self.hours)
        minute = local.hour * 60 + local.minute
        return start <= minute < end if start < end else minute >= start or minute < end
