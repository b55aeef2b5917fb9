"""Errors whose message is written for the person who runs Noema."""

import traceback
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import PurePath
from typing import Any

from noema_core.base.validation_wording import message_of, place_of

# The start of a refusal that callers tell from others, so as to offer a take-over.
ALREADY_ACKNOWLEDGED = "someone else has acknowledged it"


class NoemaError(Exception):
    """Its message is shown as it is, with no traceback."""


class Unavailable(NoemaError):
    """A server did not answer. A write may have landed all the same."""


class Refusal(NoemaError):
    """A request that cannot be met, with the HTTP status that says why."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status
        self.detail = detail


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Validation errors as one line that names each field and leaves out its content."""
    lines: list[str] = []
    for error in islice(errors, 10):
        place, message = place_of(error["loc"]), message_of(error)
        # A list whose items were refused also counts as too short.
        if error["type"] != "too_short" or not (lines and lines[-1].startswith(f"{place}, item")):
            lines.append(f"{place}: {message}" if place else message)
    return "; ".join(dict.fromkeys(lines))


def first_of(error: BaseException) -> BaseException:
    """The error itself, or the first that a group holds at any depth."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def error_location(error: BaseException) -> str:
    """An error's type and place. Its message is left out, as it may quote what people wrote."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = (f"{PurePath(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {' > '.join(places)}"
