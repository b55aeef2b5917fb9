from operator import attrgetter

from noema_core.log.codec import Codec
from noema_core.log.ledger import Erasure
from noema_core.log.vault import Vault
from noema_core.postgres.database import Database

# A replica that froze while it held the locks would otherwise keep its successor out.
_SET_IDLE_TIMEOUT = "SET LOCAL idle_in_transaction_session_timeout = '6s'"
_ADD_TO_LEDGER = (
    "INSERT INTO vault.ledger VALUES ($1, $2, $3) ON CONFLICT DO NOTHING RETURNING true"
)
_LOCK = "SELECT id, keys FROM vault.key_blocks WHERE id = ANY($1) ORDER BY id FOR UPDATE"
_OVERWRITE = """
UPDATE vault.key_blocks AS held SET keys = new.keys
FROM unnest($1::text[], $2::bytea[]) AS new (id, keys) WHERE held.id = new.id
"""


class PostgresKeyBlocks:
    """The vault's keys and ledger, in the `vault` schema."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, block_id: str, keys: bytes) -> None:
        await self._database.fetch("INSERT INTO vault.key_blocks VALUES ($1, $2)", block_id, keys)

    async def get(self, block_ids: list[str]) -> dict[str, bytes]:
        query = "SELECT id, keys FROM vault.key_blocks WHERE id = ANY($1)"
        return {row["id"]: row["keys"] for row in await self._database.fetch(query, block_ids)}

    async def erase(self, erasure: Erasure) -> None:
        entry = (erasure.redaction_id, erasure.round, erasure.model_dump_json())
        async with self._database.transaction() as database:
            await database.fetch(_SET_IDLE_TIMEOUT)
            if await database.fetch(_ADD_TO_LEDGER, *entry):
                held = await database.fetch(_LOCK, list({id for id, _ in erasure.key_ids.values()}))
                blocks = erasure.applied_to(dict(held))
                await database.fetch(_OVERWRITE, list(blocks), list(blocks.values()))

    async def ledger(self, redaction_id: str | None = None) -> list[Erasure]:
        query = "SELECT entry FROM vault.ledger WHERE $1::text IS NULL OR redaction_id = $1"
        rows = await self._database.fetch(query, redaction_id)
        entries = (Erasure.model_validate_json(entry) for (entry,) in rows)
        # The clock may step back between one redaction's rounds.
        return sorted(
            entries, key=attrgetter("round") if redaction_id else attrgetter("at", "round")
        )


def codec_for(database: Database) -> Codec:
    return Codec(Vault(PostgresKeyBlocks(database)))
