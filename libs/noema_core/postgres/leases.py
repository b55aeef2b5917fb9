from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from noema_core.postgres.database import Database

# By the database's clock, so replicas' clocks need not agree.
LEASE = timedelta(seconds=6)

ADD_CURSORS = """
INSERT INTO cursor (partition, position, holder)
SELECT generate_series(1, $1 - 1), position, '' FROM cursor WHERE partition = 0
ON CONFLICT DO NOTHING
"""
_RENEW = """
WITH renewed AS (
    INSERT INTO replicas VALUES ($1, now()) ON CONFLICT (id) DO UPDATE SET renewed_at = now()
), still_up AS (
    UPDATE uptimes SET seen_at = greatest(seen_at, now())
    WHERE replica = $1 AND seen_at > now() - interval '15s' RETURNING true
), up_again AS (
    INSERT INTO uptimes SELECT $1, now(), now() WHERE NOT EXISTS (TABLE still_up)
    ON CONFLICT DO NOTHING
)
SELECT ARRAY(SELECT id FROM replicas WHERE renewed_at > now() - $2::interval AND id <> $1),
       ARRAY(SELECT replica FROM cursor ORDER BY partition),
       EXISTS (SELECT FROM replicas WHERE renewed_at > clock_timestamp())
"""
# A replica that stops was last seen up to a second before, so a shorter gap shows nothing.
_DOWNTIMES = """
SELECT * FROM (
    SELECT max(seen_at) OVER (
        ORDER BY began_at ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    ) AS down_at, began_at AS up_at
    FROM uptimes
) AS gaps
WHERE up_at > down_at + interval '2s' AND up_at >= $1 ORDER BY up_at DESC LIMIT 1000
"""
_FORGET_UPTIMES = """
DELETE FROM uptimes WHERE seen_at < (SELECT max(seen_at) FROM uptimes) - interval '400 days'
"""
# After the database's clock has stepped back, a dead replica's lease would outlast the step.
_BACKDATE = """
UPDATE replicas SET renewed_at = now() WHERE id IN (
    SELECT id FROM replicas WHERE renewed_at > clock_timestamp() FOR UPDATE SKIP LOCKED
)
"""
# Reassigning one partition voids its owner's claim on all of them, so no write is half valid.
# The rows are locked first: only locked rows show a claim made while the statement waited.
_MOVE = """
WITH locked AS (SELECT * FROM cursor ORDER BY partition FOR UPDATE),
    moving AS (SELECT partition, holder FROM locked WHERE partition = ANY($2) AND {})
UPDATE cursor SET holder = '',
    replica = CASE WHEN partition IN (SELECT partition FROM moving) THEN {} ELSE replica END
WHERE partition IN (SELECT partition FROM locked WHERE holder IN (SELECT holder FROM moving))
"""
_LAPSED = "replica NOT IN (SELECT id FROM replicas WHERE renewed_at > now() - $3::interval)"
_TAKE, _RELEASE = _MOVE.format(_LAPSED, "$1"), _MOVE.format("replica = $1", "''")


class LeaseSnapshot(NamedTuple):
    """The other live replicas, and the replica that each partition is leased to."""

    others: list[str]
    # By partition. A replica that is neither this one nor among `others` has lost its lease.
    leased_to: list[str]


class Leases:
    """Which replica of a service has which partition. The lease is on the cursor's own row."""

    def __init__(self, database: Database, replica: str, partitions: int) -> None:
        self.replica = replica
        self._database = database
        self._partitions = partitions

    async def prepare(self) -> None:
        await self._database.fetch(ADD_CURSORS, self._partitions)
        await self._database.fetch("DELETE FROM replicas WHERE renewed_at < now() - interval '1h'")
        await self._database.fetch(_FORGET_UPTIMES)

    async def renew(self) -> LeaseSnapshot:
        ((others, leased_to, stepped),) = await self._database.fetch(_RENEW, self.replica, LEASE)
        if stepped:
            await self._database.fetch(_BACKDATE)
        return LeaseSnapshot(others, leased_to)

    async def take(self, partitions: Collection[int]) -> None:
        """Takes those of the partitions that no live replica has."""
        await self._database.fetch(_TAKE, self.replica, list(partitions), LEASE)

    async def release(self, partitions: Collection[int]) -> None:
        await self._database.fetch(_RELEASE, self.replica, list(partitions))

    async def end(self, replica: str) -> None:
        await self._database.fetch("DELETE FROM replicas WHERE id = $1", replica)

    async def downtimes(self, since: datetime) -> list[tuple[datetime, datetime]]:
        """When no replica renewed its lease: from and until, the latest first."""
        return [tuple(row) for row in await self._database.fetch(_DOWNTIMES, since)]
