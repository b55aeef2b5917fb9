"""Small value types that events, records and mind files are made of."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
)

Json = dict[str, Any]
Fraction = Annotated[float, Field(ge=0, le=1)]
Trust = Literal["operator", "system", "user", "source", "low"]
# Which end of a list comes first.
Order = Literal["oldest", "newest"]
TRUST_ORDER: tuple[Trust, ...] = ("low", "source", "user", "system", "operator")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def dig(value: Any, *path: str) -> Any:
    """The value under these nested keys, or None."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def least_trusted(trusts: Iterable[Trust]) -> Trust:
    return min(trusts, key=TRUST_ORDER.index)


# `but` sets the slots directly, for speed: it is called for most changes of state.
_set_fields = vars(BaseModel)["__dict__"].__set__
_set_given = vars(BaseModel)["__pydantic_fields_set__"].__set__
_set_extra = vars(BaseModel)["__pydantic_extra__"].__set__
_set_private = vars(BaseModel)["__pydantic_private__"].__set__


class Value(BaseModel):
    """An immutable model with no extra or private attributes, which makes it fast to copy."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with these changes, which are not validated."""
        copy = object.__new__(type(self))
        _set_fields(copy, self.__dict__ | changes)
        _set_given(copy, self.__pydantic_fields_set__.union(changes))
        _set_extra(copy, None)
        _set_private(copy, None)
        return copy

    def json_size(self) -> int:
        return len(self.__pydantic_serializer__.to_json(self))

    # Skips pydantic's slow lookup. A type checker would read it as allowing any attribute.
    if not TYPE_CHECKING:
        __getattr__ = object.__getattribute__


class StrictModel(Value):
    """A model of what a person wrote, where an unknown field is reported as a mistake."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=False)


def _in_utc(moment: datetime) -> datetime:
    # The margin lets any duration be added to the moment without overflow.
    if not 1000 <= moment.year <= 9000:
        raise ValueError("the year must be between 1000 and 9000")
    return moment.astimezone(UTC)


Moment = Annotated[AwareDatetime, AfterValidator(_in_utc)]


class WallTimeMarker:
    """Marks a field as wall time. A plain `datetime` in an event or a record is log time."""


WallTime = Annotated[datetime, WallTimeMarker]

_UNIT_MS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_DURATION_PART = r"(\d{1,13}(?:\.\d+)?) ?(ms|[smhdw]) ?"
_MAX_DURATION = timedelta(days=36_500)


def parse_duration(text: object) -> timedelta:
    if isinstance(text, timedelta):
        return text
    if text in (0, "0"):
        return timedelta()
    if not isinstance(text, str) or not re.fullmatch(f"(?:{_DURATION_PART})+", text.strip()):
        raise ValueError("a duration needs a unit, such as 90s, 10m, 1h30m or 7d")
    total_ms = sum(float(n) * _UNIT_MS[unit] for n, unit in re.findall(_DURATION_PART, text))
    if total_ms > _MAX_DURATION.total_seconds() * 1000:
        raise ValueError("a duration is at most 100 years")
    return timedelta(milliseconds=round(total_ms))


def format_duration(duration: timedelta) -> str:
    total_ms = round(duration.total_seconds() * 1000)
    if total_ms == 0:
        return "0s"
    unit = next(unit for unit in ("d", "h", "m", "s", "ms") if total_ms % _UNIT_MS[unit] == 0)
    return f"{total_ms // _UNIT_MS[unit]}{unit}"


Duration = Annotated[
    timedelta,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, when_used="json"),
    WithJsonSchema({"type": "string", "examples": ["90s", "10m", "1h30m", "7d"]}),
]
