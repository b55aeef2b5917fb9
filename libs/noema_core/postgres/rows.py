"""A record as a row of the table `packed_records`."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from typing import Any

import orjson

from noema_core.base.compression import compressed, decompressed
from noema_core.base.values import Json
from noema_core.runtime.store import StoredRow

COLUMNS = "mind, kind, id, seq, at, live, key, packed"
# By kind, a record's outline: what the gauges read in SQL, and what the inbox is ordered by.
PLAIN_FIELDS = {
    "approval": (
        *("capability", "rule", "risk"),
        *("facts.incident_id", "facts.severity", "facts.priority"),
    ),
    "breaker": ("open_until",),
    "calibration": ("bands",),
    "execution": ("status", "settled_by"),
    "incident": ("status", "acknowledged_at", "severity", "priority", "outage_id"),
    "profile": ("paused", "paused_with_all", "origin", "definition.status"),
    "outage_stats": (
        *("status", "escalated_at", "fixed_unattended", "alerts"),
        *("seconds_to_acknowledge", "seconds_to_recover"),
    ),
}
# Any other kind has them only while it is live.
_READ_WHEN_CLOSED = ("outage_stats",)


def _outline(record: Json, names: Sequence[str]) -> Json:
    """To save room, a null or false field is left out."""
    outline: Json = {}
    for name in names:
        outer, _, inner = name.partition(".")
        if (value := record.get(outer)) is not None and value is not False:
            outline[outer] = outline.get(outer, {}) | {inner: value[inner]} if inner else value
    return outline


def to_columns(row: StoredRow) -> tuple[Any, ...]:
    """In the table's order."""
    plain = None
    if (row.live or row.kind in _READ_WHEN_CLOSED) and (names := PLAIN_FIELDS.get(row.kind)):
        plain = orjson.dumps(_outline(orjson.loads(row.body), names)).decode()
    return *row[:-1], plain, compressed(abridged(row))


def from_columns(columns: Sequence[Any]) -> StoredRow:
    """From a row of `COLUMNS`."""
    row = StoredRow(*columns)
    body = decompressed(columns[-1]).decode(errors="replace")
    for text, mark in _marks(row):
        body = body.replace(mark, text)
    return StoredRow(*row[:-1], body)


def abridged(row: StoredRow) -> bytes:
    """Without the values that have columns of their own, which are random and do not compress."""
    body = row.body
    for text, mark in _marks(row):
        body = body.replace(text, mark)
    return body.encode()


def _marks(row: StoredRow) -> Iterator[tuple[str, str]]:
    """JSON holds no raw control character, so these can stand for whole values."""
    for value, mark in ((row.id, "\x01"), (row.key, "\x02"), (row.mind, "\x03")):
        if value and value.isprintable():
            yield f'"{value}"', mark
    yield f'"seq":{row.seq}', "\x04"
    # To the microsecond, and then to the second.
    at = row.at.astimezone(UTC).isoformat()
    yield at.removesuffix("+00:00"), "\x05"
    yield at[:19], "\x06"
