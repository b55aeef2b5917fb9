from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from noema_core.postgres.database import Database


class Vectors:
    """The embeddings of memories."""


@asynccontextmanager
async def open_vectors(database: Database) -> AsyncIterator[Vectors | None]:
    yield None
