"""Times as the reader sees them: in their browser's zone, which is always named."""

import re
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from noema_core.base.clock import wall_clock

# The page's script sets it. Without one, times are in UTC.
ZONE_COOKIE = "noema_zone"
_UTC = ZoneInfo("UTC")
# Set for each page, so that macros need not pass it on.
READERS_ZONE = ContextVar("readers_zone", default=_UTC)
# A quotation is matched whole, and so is left as it was said.
_IN_A_SENTENCE = re.compile(
    r"“[^“”]*”|`[^`]*`|\b(?:((?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?(\d{4}-\d\d-\d\d) )?"
    r"(\d\d:\d\d(:\d\d)?) UTC\b"
)
_zone_names = cache(available_timezones)


def zone_named(name: str | None) -> ZoneInfo:
    return ZoneInfo(name) if name and name in _zone_names() else _UTC


def local(moment: str, form: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    shown = datetime.fromisoformat(moment).astimezone(READERS_ZONE.get())
    name = shown.tzname() or ""
    # Many zones have no abbreviation, and give only an offset such as -03.
    return shown.strftime(form.replace("%Z", name if name.isalpha() else f"UTC{name}"))


def is_today(moment: str) -> bool:
    return local(moment, "%F") == local(wall_clock().isoformat(), "%F")


def local_text(text: str, near: str | None = None) -> str:
    """Converts the UTC times in one of Noema's own sentences. `near` dates those with no day."""

    def converted(found: re.Match[str]) -> str:
        weekday, day, clock, seconds = found.groups()
        if not clock:
            return found[0]
        date = "%a " * bool(weekday) + "%Y-%m-%d " * bool(day)
        form = date + "%H:%M" + ":%S" * bool(seconds) + " %Z"
        with suppress(ValueError, OverflowError):
            moment = f"{day}T{clock}Z" if day else _nearest(time.fromisoformat(clock), near)
            return local(moment, form)
        return found[0]

    return _IN_A_SENTENCE.sub(converted, text)


def _nearest(clock: time, near: str | None) -> str:
    around = (datetime.fromisoformat(near) if near else wall_clock()).astimezone(UTC)
    days = (datetime.combine(around.date() + timedelta(n), clock, UTC) for n in (-1, 0, 1))
    return min(days, key=lambda each: abs(each - around)).isoformat()


def _seconds_until(moment: str) -> float:
    return (datetime.fromisoformat(moment) - wall_clock()).total_seconds()


def span(seconds: float) -> str:
    minutes = int(seconds // 60)
    if minutes < 60:
        return f"{minutes} min" if minutes else "under a minute"
    if minutes < 48 * 60:
        return f"{minutes // 60} h {minutes % 60} min".removesuffix(" 0 min")
    return f"{minutes // (24 * 60)} days"


def relative(moment: str) -> str:
    seconds = _seconds_until(moment)
    if seconds > 0:
        return f"in {span(seconds)}"
    return "just now" if seconds > -60 else f"{span(-seconds)} ago"


def time_left(moment: str) -> str:
    seconds = _seconds_until(moment)
    return f"{span(seconds)} left" if seconds > 0 else "no time left"


def lasted(start: str, end: str) -> str:
    return span(_seconds_until(end) - _seconds_until(start))


def tick() -> int:
    """It changes as often as a live page is drawn again, for the sake of its "3 min ago"."""
    return int(wall_clock().timestamp()) // 20


TIME_FILTERS = (lasted, local, local_text, span, relative, time_left)
