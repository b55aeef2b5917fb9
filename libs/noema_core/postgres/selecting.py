"""Answers a `Selection` from the table `packed_records`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from noema_core.postgres.database import Database
from noema_core.postgres.rows import COLUMNS, from_columns
from noema_core.runtime.store import Selection, StoredRow

_ORDER = ("seq", "id", "mind")
_LARGEST_PAGE = 10_000
_ROWS_BETWEEN_YIELDS = 500
# These must match the index expressions in 011_packed_records.sql.
_BUCKET = 256_000
_LIST_HASH = "hashtextextended({mind} || ' ' || {kind}, 0)"
KEY_HASH = "hashtextextended({mind} || ' ' || {kind} || ' ' || {key}, 0)"


async def select(database: Database, selection: Selection) -> list[StoredRow]:
    """SQL finds rows by hashes and cannot see into their bodies, so each is checked here."""
    minds, keys = set(selection.minds or ()), set(selection.keys or ())
    found: list[StoredRow] = []
    page = selection
    while len(found) < selection.limit:
        rows = await database.fetch(*_query(page))
        for count, columns in enumerate(rows, 1):
            row, whole = _read(columns, selection)
            if (
                row.kind == selection.kind
                and (selection.minds is None or row.mind in minds)
                and (selection.keys is None or row.key in keys)
                and selection.has_fields(whole)
            ):
                found.append(row)
            if len(found) == selection.limit:
                return found
            if not count % _ROWS_BETWEEN_YIELDS:
                await asyncio.sleep(0)
        if len(rows) < page.limit:
            break
        # Pages grow, because across minds each one costs a sort of all the rows.
        limit = min(8 * page.limit, _LARGEST_PAGE)
        page = replace(page, after=(row.seq, row.id, row.mind), limit=limit)
    return found


def _columns(selection: Selection) -> str:
    if not selection.outlined:
        return COLUMNS
    return COLUMNS.replace("packed", "coalesce(body::text, '{}')") + ", packed" * bool(
        selection.words
    )


def _read(columns: Sequence[Any], selection: Selection) -> tuple[StoredRow, str]:
    """The row, and the JSON that it is matched by. An outline is unpacked only for a search."""
    if not selection.outlined:
        row = from_columns(columns)
        return row, row.body
    row = StoredRow(*columns[: len(StoredRow._fields)])
    return row, from_columns((*row[:-1], columns[-1])).body if selection.words else row.body


class _Arguments(list[Any]):
    def bind(self, value: Any) -> str:
        self.append(value)
        return f"${len(self)}"


def _query(selection: Selection) -> tuple[Any, ...]:
    arguments = _Arguments()
    bind, conditions = arguments.bind, [_indexed_condition(selection, arguments)]
    if selection.live_only:
        conditions.append("live")
    beyond, direction = ("<", "DESC") if selection.order == "newest" else (">", "ASC")
    if selection.after:
        last = [bind(each) for each in selection.after]
        columns = ", ".join(_ORDER[: len(last)])
        conditions.append(f"seq / {_BUCKET} {beyond}= {last[0]}::bigint / {_BUCKET}")
        conditions.append(f"({columns}) {beyond} ({', '.join(last)})")
    if selection.through is not None:
        through = f"{bind(selection.through)}::bigint"
        conditions.append(f"seq / {_BUCKET} <= {through} / {_BUCKET} AND seq <= {through}")
    if selection.since:
        conditions.append(f"at >= {bind(selection.since)}")
    if selection.until:
        conditions.append(f"at < {bind(selection.until)}")
    order = ", ".join(f"{column} {direction}" for column in (f"seq / {_BUCKET}", *_ORDER))
    query = (
        f"SELECT {_columns(selection)} FROM packed_records WHERE {' AND '.join(conditions)} "
        f"ORDER BY {order} LIMIT {bind(selection.limit)}"
    )
    return query, *arguments


def _indexed_condition(selection: Selection, arguments: _Arguments) -> str:
    """Written so that one index fits it, whatever the planner knows of the table."""
    bind, minds = arguments.bind, selection.minds
    kind = f"{bind(selection.kind)}::text"
    is_by_column = selection.ids is not None or (selection.live_only and selection.keys is None)
    own = {"mind": "mind", "kind": "kind", "key": "key"}
    if minds and len(minds) == 1 and not is_by_column and selection.keys is None:
        # Plain equality lets the index give the rows in order.
        sought = _LIST_HASH.format(mind=f"{bind(minds[0])}::text", kind=kind)
        return f"{_LIST_HASH.format(**own)} = {sought}"
    source = "minds m" if minds is None else f"unnest({bind(minds)}::text[]) m (mind)"
    if is_by_column:
        ids = "" if selection.ids is None else f" AND id = ANY({bind(selection.ids)})"
        return f"mind = ANY(ARRAY(SELECT m.mind FROM {source})) AND kind = {kind}{ids}"
    hashed = _LIST_HASH
    if selection.keys is not None:
        hashed, source = KEY_HASH, f"{source}, unnest({bind(selection.keys)}::text[]) k (key)"
    sought = hashed.format(mind="m.mind", kind=kind, key="k.key")
    return f"{hashed.format(**own)} = ANY(ARRAY(SELECT {sought} FROM {source}))"
