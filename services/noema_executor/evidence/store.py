"""Keeps what investigations read, for a week and within a bound for each mind."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta

from noema_core.api.models import EVIDENCE_GONE
from noema_core.base.errors import Refusal, Unavailable
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.postgres.database import Database

KEPT_FOR = timedelta(days=7)
MAX_BYTES_PER_MIND = 256 * 1024 * 1024
_SWEEP_EVERY_S = 3600
# An answer is one NATS message.
_PART_BYTES = 256 * 1024

_PUT = "INSERT INTO evidence VALUES ($1, $2, $3, now(), $4) ON CONFLICT DO NOTHING"
_TRIM = """
    DELETE FROM evidence WHERE mind = $1 AND (id, digest) IN (
        SELECT id, digest FROM (
            SELECT id, digest, sum(length(content)) OVER (ORDER BY stored_at DESC) AS newer
            FROM evidence WHERE mind = $1
        ) AS sized WHERE newer > $2
    )
"""
_GET = """
    SELECT substring(content FROM $4 FOR $5) FROM evidence
    WHERE mind = $1 AND id = $2 AND digest = $3 AND stored_at > now() - $6::interval
"""


class EvidenceStore:
    """Holds each investigation's evidence, compressed, in the executor's schema."""

    def __init__(self, database: Database, max_bytes: int = MAX_BYTES_PER_MIND) -> None:
        self._database, self._max_bytes = database, max_bytes

    async def put(self, mind: str, id: str, digest: str, content: bytes) -> None:
        await self._database.fetch(_PUT, mind, id, digest, content)
        await self._database.fetch(_TRIM, mind, self._max_bytes)

    async def get(self, mind: str, id: str, digest: str, start: int, size: int) -> bytes | None:
        """A part of it, or None if it is gone."""
        rows = await self._database.fetch(_GET, mind, id, digest, start + 1, size, KEPT_FOR)
        return bytes(rows[0][0]) if rows else None

    async def erase(self, mind: str) -> None:
        """All of the mind's: evidence may hold redacted words that no event does."""
        await self._database.fetch("DELETE FROM evidence WHERE mind = $1", mind)

    async def sweep(self) -> None:
        expired = "DELETE FROM evidence WHERE stored_at <= now() - $1::interval"
        while True:
            with suppress(Unavailable):
                await self._database.fetch(expired, KEPT_FOR)
            await asyncio.sleep(_SWEEP_EVERY_S)


@asynccontextmanager
async def open_evidence(database: Database) -> AsyncIterator[EvidenceStore]:
    store = EvidenceStore(database)
    sweeping = asyncio.create_task(store.sweep())
    try:
        yield store
    finally:
        sweeping.cancel()
        await asyncio.wait([sweeping])


async def evidence_part(
    store: EvidenceStore, context: QueryContext, query: queries.Evidence
) -> queries.EvidencePart:
    part = await store.get(context.mind, query.id, query.digest, query.start, _PART_BYTES)
    if part is None:
        raise Refusal(404, EVIDENCE_GONE)
    following = query.start + len(part) if len(part) == _PART_BYTES else None
    return queries.EvidencePart(content=b64encode(part).decode(), next=following)
