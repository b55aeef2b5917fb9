"""Says what pydantic found wrong, in the terms of the file or form that a person filled in."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from noema_core.base.english import counted, series

# By the start of an error's type. The first that fits is used.
_MESSAGES = {
    "missing": "it is missing",
    "extra_forbidden": "no such field",
    "greater_than_equal": "it must be at least {ge}",
    "greater_than": "it must be more than {gt}",
    "less_than_equal": "it must be at most {le}",
    "less_than": "it must be less than {lt}",
    "literal_error": "it must be {expected}",
    "enum": "it must be {expected}",
    "union_tag_invalid": "it must be one of {expected_tags}",
    "json_invalid": "it is not valid JSON",
    "timezone_aware": "it needs a time zone, as in 2030-01-07T09:00Z",
    "date": "it must be a date and time, such as 2030-01-07T09:00Z",
    "time_delta": "it must be a duration, such as 90s or 10m",
    "url": "it must be an address, such as https://example.com",
    "int_": "it must be a whole number",
    ("float_", "finite_number"): "it must be a number",
    "bool_": "it must be true or false",
    ("string_", "bytes_", "invalid_key"): "it must be text",
    ("list_", "tuple_", "set_", "frozen_set_"): "it must be a list, such as [a, b]",
    ("dict_", "model_", "mapping_", "dataclass_"): "it must be a mapping, such as {{name: value}}",
}
# Pydantic puts the member of a union that it tried among the names of fields.
_NO_FIELD = re.compile(r"\[key]|(function-\w+|tuple|list|dict|literal)\[.*|constrained-\w+")
_SCALARS = ("str", "int", "float", "bool")
_ONE_CLASS = re.compile(r"\^(?P<first>\[[^]]+])?\[(?P<rest>[^]]+)](\{\d,(?P<most>\d+)}|[*+])\$")
_RANGES = {
    "A-Za-z": "letters",
    "a-z": "lower-case letters",
    "A-Z": "capitals",
    "0-9": "digits",
    "\\w": "letters, digits, _",
    "!-~": "ASCII characters other than a space",
}


def place_of(location: Iterable[str | int]) -> str:
    """As "policies, item 2, effect": people count from 1."""
    place, separator = "", ""
    for part in location:
        if isinstance(part, int):
            place, separator = f"{place}{', ' * bool(place)}item {part + 1}", ", "
        elif not (_NO_FIELD.fullmatch(part) or (place and part in _SCALARS)):
            place, separator = f"{place}{separator}{part[:80]}", "."
    return place


def message_of(error: Mapping[str, Any]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "string_pattern_mismatch":
        return _allowed_by(context["pattern"])
    if kind.endswith(("too_short", "too_long")):
        unit = "item" if kind.startswith("too_") else "character"
        if "max_length" in context:
            return f"it may have at most {counted(context['max_length'], unit)}"
        least = context["min_length"]
        return "it must not be empty" if least == 1 else f"it needs at least {least} {unit}s"
    for start, message in _MESSAGES.items():
        if kind.startswith(start):
            return message.format_map({name: _plain(each) for name, each in context.items()})
    return str(error["msg"]).removeprefix("Value error, ")


def _plain(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).replace("'", "")


def _allowed_by(pattern: str) -> str:
    if not (found := _ONE_CLASS.fullmatch(pattern)):
        return "it is not in the expected form"
    text = f"use only {series(_characters(found['rest']))}"
    if found["most"]:
        text += f" (at most {int(found['most']) + bool(found['first'])})"
    if found["first"]:
        text += f", starting with {series(_characters(found['first'][1:-1]), 'or')}"
    return text


def _characters(choice: str) -> list[str]:
    parts = re.findall("|".join([*map(re.escape, _RANGES), "."]), choice)
    return [_RANGES.get(part, "hyphens" if part == "-" else part) for part in parts]
