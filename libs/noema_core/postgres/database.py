"""Connections to PostgreSQL, each acting as one service's role in that service's schema."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg

from noema_core.errors import NoemaError, Unavailable
from noema_core.hosting.tls import database_tls

_PASSING = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.InsufficientResourcesError,
    asyncpg.TransactionRollbackError,
    asyncpg.IdleInTransactionSessionTimeoutError,
)
_MISCONFIGURED = (
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
    asyncpg.InvalidParameterValueError,
    asyncpg.ClientConfigurationError,
)


def role_of(service: str) -> str:
    return f"noema_{service}"


class Database:
    def __init__(self, pool: "asyncpg.Pool[Any]") -> None:
        self._pool = pool

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, service: str | None) -> AsyncIterator["Database"]:
        """With no service, it acts as the URL's own user."""
        settings = {"application_name": f"noema {service or 'owner'}", "jit": "off"}
        if service:
            settings |= {"role": role_of(service), "search_path": service}
        pool = await asyncpg.create_pool(
            url,
            ssl=database_tls(),
            min_size=0,
            max_size=4,
            timeout=10,
            server_settings=settings,
            reset=_no_reset,
        )
        try:
            yield cls(pool)
        finally:
            pool.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Any]:
        try:
            async with self._pool.acquire() as connection:
                yield connection
        except _MISCONFIGURED as error:
            raise NoemaError(
                f"PostgreSQL refused the connection ({error}); check NOEMA_DATABASE_URL, and "
                "that `noema migrate` has run"
            ) from error
        except asyncpg.DataError:
            raise
        except _PASSING as error:
            raise Unavailable(f"PostgreSQL cannot be used ({error!r})") from error

    async def fetch(self, query: str, *arguments: Any) -> list[Any]:
        async with self.connection() as connection:
            rows: list[Any] = await connection.fetch(query, *arguments)
            return rows

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["Database"]:
        async with self.connection() as connection, connection.transaction():
            yield _InTransaction(self._pool, connection)


class _InTransaction(Database):
    def __init__(self, pool: "asyncpg.Pool[Any]", connection: Any) -> None:
        super().__init__(pool)
        self._connection = connection
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Any]:
        async with self._turn:
            yield self._connection


async def _no_reset(connection: Any) -> None:
    """Nothing here sets session state, so the pool's reset would be a wasted round trip."""
