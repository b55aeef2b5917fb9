"""Reads the span of time that a question asks about."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta

# Its start and its end. None leaves that side open.
Span = tuple[datetime | None, datetime | None]

_DAY = timedelta(days=1)
_UNITS = {"m": 1, "h": 60, "d": 1440, "w": 10080, "mo": 43200}
_NUMBER_WORDS = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: at for at, word in enumerate(_NUMBER_WORDS.split(), 1)} | {
    "fifteen": 15, "twenty": 20, "thirty": 30, "couple": 3, "few": 5, "several": 7, "half": 0.5,
}  # fmt: skip
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNT = rf"(?:a )?(?P<count>\d{{1,4}}|{'|'.join(_NUMBERS)})(?: of| an?)? ?"
_UNIT = r"(?P<unit>months?|m(?:ins?|inutes?)?|h(?:rs?|ours?)?|d(?:ays?)?|w(?:eeks?)?)\b"
_LAST = re.compile(rf"\b(?:last|past|previous|within(?: an?| the)?) (?:{_COUNT})?{_UNIT}")
_AGO = re.compile(rf"\b(?:{_COUNT}|an? ){_UNIT} ago")
_CLOCK = re.compile(
    r"\b(?P<word>since|after|at|around) (?:(?P<name>noon|midnight)"
    r"|(?P<hour>[01]?\d|2[0-3])(?::(?P<minute>[0-5]\d))? ?(?P<half>[ap]m)?)\b(?![-.]\d)"
)
_DATE = re.compile(r"\b20\d\d-\d\d-\d\d\b")
_EVENING = time(18)


def span_in(sentence: str, now: datetime) -> Span:
    """`now` is in the mind's zone."""
    text = sentence.lower()
    if found := _LAST.search(text):
        # "Last week" may be the last seven days or the week before this one.
        is_vague = found[0] == "last week" and "the last week" not in text
        return now - _length(found) * (2 if is_vague else 1), None
    if found := _AGO.search(text):
        length = _length(found)
        return (now - length, None) if "since" in text else (now - 1.5 * length, now - length / 2)
    start, end = _days_in(text, now)
    if found := _CLOCK.search(text):
        at = _moment(found, start if end and start else now, now)
        around = timedelta(hours=1)
        return (at - around, at + around) if found["word"] in ("at", "around") else (at, None)
    return start, None if "since" in text else end


def _length(found: re.Match[str]) -> timedelta:
    count, unit = found["count"] or "one", found["unit"]
    minutes = _UNITS["mo" if unit.startswith("mo") else unit[0]]
    return timedelta(minutes=minutes * (int(count) if count.isdigit() else _NUMBERS[count]))


def _days_in(text: str, now: datetime) -> Span:
    def start_of(day: date) -> datetime:
        return datetime.combine(day, time(), now.tzinfo)

    today = start_of(now.date())
    for found in _DATE.findall(text):
        with suppress(ValueError):
            return (start := start_of(date.fromisoformat(found))), start + _DAY
    if re.search(r"\b(?:(?:last|the|to|over) ?night)\b", text):
        is_this_evening = "tonight" in text and now.time() >= _EVENING
        return datetime.combine(today - _DAY * (not is_this_evening), _EVENING, now.tzinfo), None
    if "yesterday" in text:
        return today - _DAY, today
    if re.search(r"\b(?:today|this (?:morning|afternoon|evening))\b", text):
        return today, None
    if "this week" in text and "this weekend" not in text:
        return today - _DAY * now.weekday(), None
    for number, name in (*enumerate(_WEEKDAYS), (5, "weekend")):
        if re.search(rf"\b{name}\b", text):
            start = today - _DAY * ((now.weekday() - number) % 7)
            return start, start + _DAY * (2 if name == "weekend" else 1)
    return None, None


def _moment(found: re.Match[str], day: datetime, now: datetime) -> datetime:
    """The last such time on or before that day."""
    hour = int(found["hour"] or (12 if found["name"] == "noon" else 0))
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    at = datetime.combine(day, time(hour, int(found["minute"] or 0)), now.tzinfo)
    return at - _DAY * (at > now)
