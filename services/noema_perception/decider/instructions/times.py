"""Finds phrases such as "tonight" and "until Monday 9am", and works out when they end."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

_NUMBERS = {
    **dict.fromkeys(("a", "an", "another", "one"), 1.0),
    **dict.fromkeys(("two", "a couple of", "a couple", "couple of", "couple"), 2.0),
    "three": 3,
    "four": 4,
    "five": 5,
    # The most that these are likely to mean, since a hold that ends early does more harm.
    **dict.fromkeys(("a few", "few", "several"), 6.0),
    "six": 6,
    "seven": 7,
    "eight": 8,
    "nine": 9,
    "ten": 10,
    "eleven": 11,
    "twelve": 12,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "twenty-four": 24,
    "forty-five": 45,
    "forty-eight": 48,
    "sixty": 60,
    "ninety": 90,
    **dict.fromkeys(("half a", "half an", "a half", "half"), 0.5),
}
_MINUTES = {"mo": 31 * 1440, "m": 1, "h": 60, "d": 1440, "w": 7 * 1440}
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# A night, and a wait until some day, end when people are back, and not while they sleep.
_MORNING = time(8)
_STARTS = {"morning": _MORNING, "afternoon": time(12), "evening": time(18), "night": time(22)}
_ENDS = {"morning": time(12), "afternoon": time(18)}
_DAY = timedelta(days=1)
_LONGEST = 400 * _DAY

_NUMBER = rf"\d{{1,4}}(?:\.\d+)?|(?:{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})(?= )"
_UNIT = r"(?:months?|min(?:ute)?s?|h(?:ou)?rs?|days?|weeks?|(?<=[\d ])[mhdw])(?![a-z])"
_AMOUNT = rf"({_NUMBER})( and a half)?[ -]?(?:more )?({_UNIT})( and a half)?"
_AMOUNTS = rf"{_AMOUNT}(?:(?: and | )?{_AMOUNT})?"
_DURATION = (
    rf"(?:for|during|over|within|by) (?:at least |about |around |another )*{_AMOUNTS}"
    rf"|(?:(?:for|during|over|within|in) )?(?:at least )?(?:the )?(?:next|coming) {_AMOUNTS}"
    r"|(?:for|during|over|within|in) the (?:next|coming) (?:hour|day|week|month)"
    rf"|(?:\d{{1,4}}[mhd]){{1,2}}|(?:(?<=wait )|^){_AMOUNTS}"
)
_WEEKDAY = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"\d{{4}}-\d\d-\d\d|(?:{_MONTH} {_NTH}|{_NTH} (?:of )?{_MONTH})(?: \d{{4}})?"
_PART = "morning|afternoon|evening|night"
_ZONE = "utc|gmt|[cew]es?t|[ecmp][sd]?t|bst|ist|jst|ae[sd]t"
_CLOCK = (
    r"(?:(\d\d?)(?:[:.](\d\d))? ?(am|pm|o'clock)?|(noon|midday|midnight))"
    rf"(?: ({_ZONE}))?(?![\w-])"
)
_NAMED_DAY = rf"(?:today|tonight|tomorrow|(?:this |next )?{_WEEKDAY}|{_DATE})(?: (?:{_PART}))?"
_PERIOD = rf"(?:the|this|next) (?:whole |entire )?(?:{_PART}|day|weekend|week|month)"
_POINT = (
    rf"{_NAMED_DAY}(?: (?:at )?{_CLOCK})?|{_CLOCK}(?: (?:on |in )?(?:{_NAMED_DAY}|{_PERIOD}))?"
    rf"|{_PERIOD}|{_PART}|eod|day|week"
)
_UNTIL = "untill?|till?|before|up (?:to|until)|between now and|from now (?:to|through)"
_SHORTHAND = re.compile(
    r"(?<![\w-])(?:(?P<tomorrow>tmrw|tmr|tomm?orr?ow|2morrow)|(?P<tonight>tonite|2nite|2night)"
    r"|(?P<today>2day)|(?P<before>b4)|(?P<overnight>over[ -]night)"
    r"|(?P<weekend>week-end|wknd))(?![\w-])"
)
TIME = (
    rf"(?:{_DURATION}|{_AMOUNTS}(?= (?:hold|freeze|ban)\b)"
    rf"|(?:{_UNTIL}|through|thru) (?:at least )?(?:after |(?:the )?end of )?(?:{_POINT})"
    "(?: is over)?"
    r"|(?:for|during|over|throughout|on) (?:(?:the )?(?:rest|remainder|whole) of |all of )?"
    rf"(?:{_NAMED_DAY}|{_PERIOD})"
    rf"|(?:today|tonight|tomorrow|(?:this |next )?{_WEEKDAY}(?<=day))(?: (?:{_PART}))?"
    rf"|(?:this|next) (?:{_PART}|weekend|week|month)|all (?:day|night|weekend|week)|overnight"
    r")(?: only)?(?![\w'-])"
)


def spelt_out(text: str) -> str:
    return _SHORTHAND.sub(lambda found: found.lastgroup or "", text)


def end_of(phrase: str, now: datetime) -> datetime | None:
    """In UTC, for a phrase that `TIME` matched. None if that is past, or years away."""
    phrase = phrase.removesuffix(" only")
    with suppress(ValueError, OverflowError):
        # A duration is added in UTC, or a change to summer time would add or take an hour.
        is_duration = re.fullmatch(_DURATION, phrase)
        end = now.astimezone(UTC) + _duration(phrase) if is_duration else _end(phrase, now)
        return end.astimezone(UTC) if end and now < end <= now + _LONGEST else None
    return None


def _duration(phrase: str) -> timedelta:
    minutes, amounts = 0.0, re.findall(rf"(?<![a-z]{{2}}){_AMOUNT}", phrase)
    for number, half, unit, later_half in amounts or [("1", "", phrase.split()[-1], "")]:
        count = (_NUMBERS.get(number) or float(number)) + 0.5 * bool(half or later_half)
        minutes += count * (_MINUTES.get(unit[:2]) or _MINUTES[unit[0]])
    return timedelta(minutes=minutes)


def _end(phrase: str, now: datetime) -> datetime | None:
    words = set(phrase.split())
    # "Until Monday" ends as Monday begins. "On Monday" and "through Monday" end with it.
    to_its_start = re.match(_UNTIL, phrase) and not words & {"after", "end", "over"}
    day = _day(phrase, now, skips_today=bool(to_its_start))
    part = re.search(_PART, phrase)
    is_night = part and part[0] == "night"
    if clock := re.search(rf"\b{_CLOCK}", re.sub(_DATE, "", phrase)):
        # "Until 10 tonight" is before midnight, and "until 2 tonight" is after it.
        is_early = int(clock[1] or 0) % 12 <= 6 if is_night else part and part[0] == "morning"
        day = day and day + _DAY * bool(is_night and is_early and clock[1] and clock[3] != "pm")
        return _at_clock(clock, day, now, implied=("am" if is_early else "pm") if part else "")

    def at(day: date, hour: time = time()) -> datetime:
        return datetime.combine(day, hour, now.tzinfo)

    today = now.date()
    if words & {"weekend", "week"}:
        monday = today + (7 - today.weekday()) * _DAY
        if to_its_start and "weekend" in words:
            return at(monday - 2 * _DAY)
        return at(monday + 7 * _DAY * ("next" in words and not to_its_start), _MORNING)
    if "month" in words:
        months = 1 + ("next" in words and not to_its_start)
        return at((today.replace(day=1) + 31 * months * _DAY).replace(day=1))
    if part and to_its_start:
        start = at(day or today, _STARTS.get(part[0], _STARTS["night"]))
        return start if day or start > now else start + _DAY
    if is_night:
        # In the small hours, "tonight" is the night that is under way.
        return at((day or today) + _DAY * (day is not None or now.hour >= 6), _MORNING)
    if part and part[0] in _ENDS:
        return at(day or today, _ENDS[part[0]])
    return at(day, _MORNING) if day and to_its_start else at((day or today) + _DAY)


def _day(phrase: str, now: datetime, *, skips_today: bool) -> date | None:
    today = now.date()
    if written := re.search(_DATE, phrase):
        if not (month := re.search("[a-z]{3,}", written[0])):
            return date.fromisoformat(written[0])
        nth, *year = map(int, re.findall(r"\d+", written[0]))
        day = date(year[0] if year else today.year, _MONTHS.index(month[0][:3]) + 1, nth)
        return day if year or day >= today else day.replace(year=today.year + 1)
    if weekday := re.search(rf"\b{_WEEKDAY}\b", phrase):
        ahead = (_WEEKDAYS.index(weekday[0][:3]) - today.weekday()) % 7
        is_past = "next" in phrase or (skips_today and now.time() >= _MORNING)
        return today + (ahead or 7 * is_past) * _DAY
    return today + _DAY if "tomorrow" in phrase else None


def _at_clock(
    clock: re.Match[str], day: date | None, now: datetime, *, implied: str
) -> datetime | None:
    digits, minute, half, named, zone = clock.groups()
    if zone in ("utc", "gmt"):
        now = now.astimezone(UTC)
    elif zone and zone != str(now.tzname()).lower():
        # Several zones share most abbreviations.
        return None
    if named:
        hours = [24 if named == "midnight" else 12]
    elif (hour := int(digits)) > 24:
        return None
    elif half in ("am", "pm"):
        hours = [hour % 12 + 12 * (half == "pm")]
    elif implied and hour <= 12:
        hours = [hour % 12 + 12 * (implied == "pm")]
    else:
        # "Until 6" is the next time that a clock shows 6.
        hours = [hour] if minute or digits[0] == "0" or hour > 12 else [hour, hour + 12]
    first = datetime.combine(day or now.date(), time(0, int(minute or 0)), now.tzinfo)
    days = (first,) if day else (first, first + _DAY)
    ends = (each + timedelta(hours=hour) for each in days for hour in hours)
    return next((each for each in ends if each > now), None)
