"""Parses single fields of another system's JSON. A bad or oversized field is dropped or cut."""

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from noema_core.base.names import derive_id
from noema_core.base.normalization import in_form
from noema_core.base.storable import storable_text
from noema_core.base.values import Json, Moment

T = TypeVar("T")

# A digest of the labels, added when some are dropped so that different series stay distinct.
_OTHER_LABELS = "other_labels"
_MAX_LABELS = 64
_MAX_LABEL_CHARACTERS = 512
_TIME: TypeAdapter[datetime] = TypeAdapter(Moment)
# As Go, Ruby and SQL print a zone: `+0100 CET`, ` +01:00`, `+01` or ` UTC`.
_ZONE = re.compile(r"(:\d\d(?:[.,]\d+)?) ?(?:UTC|GMT|([+-]\d\d):?(\d\d)?(?: \w+)?)$")
_EPOCH = re.compile(r"(\d{10})(\d{6}|\d{9})")
_NAME = re.compile(r"[\w./:#+-]{1,200}")


def objects(sent: Any) -> list[Json]:
    return [each for each in sent if isinstance(each, dict)] if isinstance(sent, list) else []


def as_text(sent: Any) -> str:
    """A string, number or boolean as storable text. Anything else gives the empty string."""
    if isinstance(sent, bool):
        return str(sent).lower()
    return in_form("NFC", storable_text(str(sent))) if isinstance(sent, str | int | float) else ""


def one_line(sent: Any, max_characters: int = 200) -> str:
    return " ".join(as_text(sent)[:max_characters].split())


def operational_name(sent: Any) -> str:
    """The text, if it could name a service or a kind of event. Prose and addresses could not."""
    text = as_text(sent).strip()
    return text if _NAME.fullmatch(text) else ""


def parse_time(sent: Any) -> datetime | None:
    """Parses a time with a zone, or a Unix time. Anything else, zero and the year 1 give None."""
    if isinstance(sent, float) and sent > 1e15:
        sent = f"{sent:.0f}"
    text = sent.isoformat() if isinstance(sent, datetime) else one_line(sent)
    if epoch := _EPOCH.fullmatch(text):
        text = f"{epoch[1]}.{epoch[2][:6]}"
    text = _ZONE.sub(lambda zone: f"{zone[1]}{zone[2] or '+00'}:{zone[3] or '00'}", text)
    try:
        found = _TIME.validate_python(text)
    except (ValidationError, OverflowError):
        return None
    return found if found.year > 1970 else None


def shorten(text: str) -> str:
    """Cuts a long text and appends its digest, so that two with the same start stay distinct."""
    if len(text) <= _MAX_LABEL_CHARACTERS:
        return text
    return f"{text[: _MAX_LABEL_CHARACTERS - 21]}…{derive_id(text)}"


def fit_entries(entries: Mapping[str, T], max_bytes: int, max_entries: int = 200) -> dict[str, T]:
    """The entries that fit, taken in order."""
    kept: dict[str, T] = {}
    for name, value in entries.items():
        if len(kept) == max_entries:
            break
        size = len(orjson.dumps({name: value}))
        if size <= max_bytes:
            kept[name], max_bytes = value, max_bytes - size
    return kept


def limit_labels(
    labels: Mapping[str, str], first: tuple[str, ...], max_bytes: int
) -> dict[str, str]:
    """Limits the labels' number and size. Those named in `first` are dropped last."""
    names = sorted(labels, key=lambda name: (name not in first, name))
    short = {shorten(name): shorten(labels[name]) for name in names}
    kept = fit_entries(short, max_bytes, _MAX_LABELS)
    if len(kept) < len(short):
        kept[_OTHER_LABELS] = derive_id(*short.items())
    return kept
