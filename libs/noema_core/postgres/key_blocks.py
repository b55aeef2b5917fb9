from noema_core.postgres.database import Database


class PostgresKeyBlocks:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, block_id: str, keys: bytes) -> None:
        await self._database.fetch("INSERT INTO vault.key_blocks VALUES ($1, $2)", block_id, keys)

    async def get(self, block_ids: list[str]) -> dict[str, bytes]:
        query = "SELECT id, keys FROM vault.key_blocks WHERE id = ANY($1)"
        return {row["id"]: row["keys"] for row in await self._database.fetch(query, block_ids)}
