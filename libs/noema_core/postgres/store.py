from collections.abc import Collection, Sequence

from noema_core.base.errors import Unavailable
from noema_core.base.names import DEFAULT_PARTITIONS, partition_number, random_id
from noema_core.base.turns import map_in_turns
from noema_core.config.build import FOLD_REVISION
from noema_core.postgres.archives import PostgresArchives
from noema_core.postgres.database import Database
from noema_core.postgres.latest_values import PostgresLatestValues
from noema_core.postgres.leases import ADD_CURSORS
from noema_core.postgres.rows import COLUMNS, from_columns, to_columns
from noema_core.postgres.selecting import select
from noema_core.runtime import store

# One statement is one transaction and one round trip. Each part runs only if the cursor moved.
# Rows go whole, in their table's order of columns: asyncpg is slow for each element of an array.
_WRITE = """
WITH moved AS (
    UPDATE cursor SET position = greatest(position, $2) WHERE holder = $1 RETURNING 1
), put AS (
    INSERT INTO packed_records SELECT * FROM unnest($3::packed_records[])
    WHERE EXISTS (SELECT FROM moved)
    ON CONFLICT (mind, kind, id) DO UPDATE SET seq = excluded.seq, at = excluded.at,
        live = excluded.live, key = excluded.key, body = excluded.body, packed = excluded.packed
), removed AS (
    DELETE FROM packed_records WHERE ctid = ANY(ARRAY(
        SELECT (SELECT ctid FROM packed_records WHERE (mind, kind, id) = (g.mind, g.kind, g.id))
        FROM unnest($4::text[], $5::text[], $6::text[]) AS g (mind, kind, id)
    )) AND EXISTS (SELECT FROM moved)
), standings AS (
    INSERT INTO minds SELECT * FROM unnest($7::minds[]) WHERE EXISTS (SELECT FROM moved)
    ON CONFLICT (mind) DO UPDATE SET wake_at = excluded.wake_at, fault = excluded.fault
)
SELECT FROM moved LIMIT 1
"""

_LOAD = f"""
SELECT {COLUMNS} FROM (SELECT FROM cursor WHERE holder = $1 LIMIT 1) AS held
LEFT JOIN packed_records ON mind = ANY($2) AND live
"""
_KEYS = """
SELECT kind, id FROM packed_records WHERE mind = $1 AND (kind, id) > ($2, $3)
ORDER BY kind, id LIMIT $4
"""
_CLAIM = """
UPDATE cursor SET holder = $1 WHERE replica = $2 OR $2 IS NULL RETURNING partition, position
"""
_RENAME = "UPDATE cursor SET holder = $2 WHERE holder = $1"


def _new_holder() -> str:
    # The prefix lets the database refuse a claim from a build with an older fold revision.
    return f"{FOLD_REVISION}:{random_id()}"


class PostgresStore:
    """A read model in one service's schema."""

    def __init__(
        self, database: Database, partitions: int = DEFAULT_PARTITIONS, replica: str | None = None
    ) -> None:
        """It claims the replica's leased partitions. With no replica, it claims them all."""
        self._database = database
        self._partitions = partitions
        self._replica = replica
        self._holder = self._next_holder = ""
        self.latest = PostgresLatestValues(database)
        self.archives = PostgresArchives(
            database, lambda mind: (self._holder, partition_number(mind, partitions))
        )

    async def claim(self) -> tuple[store.PartitionAssignment, dict[str, store.MindStatus]]:
        self._holder = self._next_holder = _new_holder()
        cursors = await self._database.fetch(_CLAIM, self._holder, self._replica)
        share = store.PartitionAssignment(dict(cursors), self._partitions)
        minds = await self._database.fetch("SELECT mind, wake_at, fault FROM minds ORDER BY mind")
        return share, {
            mind: store.MindStatus(*status) for mind, *status in minds if share.holds(mind)
        }

    async def slowest(self, partitions: Collection[int]) -> int:
        query = "SELECT min(position) FROM cursor WHERE partition = ANY($1)"
        return int((await self._database.fetch(query, list(partitions)))[0][0])

    async def empty(self, *, keep_archives: bool = False) -> None:
        """Call it in a rebuild's transaction. Once that commits, older builds cannot claim."""
        # The cursors come first: their locks keep a running service from writing meanwhile.
        await self._database.fetch("UPDATE cursor SET position = 0, holder = ''")
        await self._database.fetch("DELETE FROM cursor WHERE partition >= $1", self._partitions)
        await self._database.fetch(ADD_CURSORS, self._partitions)
        await self._database.fetch("DELETE FROM records")
        await self._database.fetch("DELETE FROM minds")
        # Never lowered: if a newer build got in first, the claim that follows is refused.
        await self._database.fetch(
            "UPDATE fold SET revision = greatest(revision, $1)", FOLD_REVISION
        )
        if not keep_archives:
            await self._database.fetch("DELETE FROM archives")

    async def load(self, minds: Sequence[str]) -> list[store.StoredRow]:
        rows = await self._database.fetch(_LOAD, self._holder, minds)
        if not rows:
            raise store.CursorLost("another process holds the cursor")
        return [from_columns(row) for row in rows if row["id"] is not None]

    async def write(self, update: store.Update) -> None:
        if self._holder != self._next_holder:
            await self._database.fetch(_RENAME, self._holder, self._next_holder)
            self._holder = self._next_holder
        statuses = [(mind, *status) for mind, status in update.statuses.items()]
        gone = ([place[column] for place in update.removed] for column in range(3))
        rows = await map_in_turns(to_columns, update.rows, store.ROWS_PER_TURN)
        changes = update.position, rows, *gone, statuses
        try:
            written = await self._database.fetch(_WRITE, self._holder, *changes)
        except Unavailable:
            # This write may still arrive, after later ones. A new holder id makes it fail then.
            self._next_holder = _new_holder()
            raise
        if not written:
            raise store.CursorLost("another process holds the cursor")

    async def keys(self, mind: str, after: tuple[str, str], limit: int) -> list[tuple[str, str]]:
        return [(kind, id) for kind, id in await self._database.fetch(_KEYS, mind, *after, limit)]

    async def select(self, selection: store.Selection) -> list[store.StoredRow]:
        return await select(self._database, selection)
