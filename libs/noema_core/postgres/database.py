import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import asyncpg

from noema_core.base.errors import NoemaError, Unavailable
from noema_core.base.names import random_id
from noema_core.config.tls import database_tls
from noema_core.postgres.watchdog import TrafficMonitor, Watchdog, WatchedConnection

_CONNECT_TIMEOUT_S = 10
_ACQUIRE_TIMEOUT_S = 15
# For the server to confirm a cancellation or a rollback. asyncpg would wait without limit.
_CLEANUP_S = 2
_TRANSIENT = (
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


class _Connector:
    def __init__(self, url: str, service: str | None) -> None:
        self._url = url
        self._tls = database_tls()
        self._application = f"noema {service or 'owner'}"
        self._settings = {"jit": "off"}
        if service:
            self._settings |= {"role": role_of(service), "search_path": service}
        self._has_own_sessions = False

    async def log_in(self) -> Any:
        return await asyncpg.connect(
            self._url,
            ssl=self._tls,
            connection_class=WatchedConnection,
            server_settings={"application_name": self._application},
        )

    async def connect(self, *_: Any, **__: Any) -> Any:
        connection = None
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                connection = await self.log_in()
                await self._set_up(connection)
        except BaseException as error:
            if connection is None:
                raise
            connection.terminate()
            if isinstance(error, TimeoutError):
                raise TimeoutError("no answer after login; a pooler's pool may be full") from None
            raise
        return connection

    async def _set_up(self, connection: Any) -> None:
        if not self._has_own_sessions:
            await _require_own_session(connection, self.log_in)
            self._has_own_sessions = True
        # Not as startup parameters, which PgBouncer refuses or drops.
        name = connection.wire.name_after(self._application)
        settings = self._settings | {"application_name": name}
        await connection.execute(";".join(f"SET {key} = '{to}'" for key, to in settings.items()))


class Database:
    """A pool of connections to PostgreSQL that act as one service's role, in its schema."""

    def __init__(self, pool: "asyncpg.Pool[Any]", watchdog: Watchdog) -> None:
        self._pool = pool
        self._watchdog = watchdog

    @classmethod
    @asynccontextmanager
    async def open(cls, url: str, service: str | None) -> AsyncIterator["Database"]:
        """With no service, it acts as the URL's own user."""
        connector = _Connector(url, service)
        pool = await asyncpg.create_pool(
            connect=connector.connect, min_size=0, max_size=4, reset=_no_reset
        )
        # What silenced one connection has most likely silenced the idle ones too.
        watchdog = Watchdog(connector.log_in, on_silence=pool.expire_connections)
        try:
            yield cls(pool, watchdog)
        finally:
            watchdog.close()
            pool.terminate()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Any]:
        """For statements that follow each other at once: a pause of seconds counts as silence."""
        async with self._borrowed() as connection:
            with self._watchdog.watching(connection.wire):
                yield connection

    async def fetch(self, query: str, *arguments: Any) -> list[Any]:
        async with self.connection() as connection:
            rows: list[Any] = await connection.fetch(query, *arguments)
            return rows

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator["Database"]:
        async with self._borrowed() as connection:
            wire = connection.wire
            try:
                with self._watchdog.watching(wire):
                    await connection.execute("BEGIN")
                yield _InTransaction(self._pool, self._watchdog, connection)
                with self._watchdog.watching(wire):
                    await connection.execute("COMMIT")
            except BaseException:
                async with self._cleanup(wire):
                    await connection.execute("ROLLBACK")
                raise

    @asynccontextmanager
    async def _borrowed(self) -> AsyncIterator[Any]:
        try:
            async with asyncio.timeout(_ACQUIRE_TIMEOUT_S):
                connection: Any = await self._pool.acquire()
            wire = connection.wire
            try:
                yield connection
            finally:
                # The pool's release is shielded, so it needs a limit of its own.
                async with self._cleanup(wire, timeout_s=None):
                    await self._pool.release(connection, timeout=_CLEANUP_S)
        except _MISCONFIGURED as error:
            raise NoemaError(
                f"PostgreSQL refused the connection ({error}); check NOEMA_DATABASE_URL, and "
                "that `noema migrate` has run"
            ) from error
        except asyncpg.DataError:
            raise
        except _TRANSIENT as error:
            raise Unavailable(f"PostgreSQL cannot be used ({error!r})") from error

    @asynccontextmanager
    async def _cleanup(
        self, wire: TrafficMonitor, timeout_s: float | None = _CLEANUP_S
    ) -> AsyncIterator[None]:
        """A failure to tidy up must not hide the result, the error or the cancellation."""
        with suppress(*_TRANSIENT):
            try:
                async with asyncio.timeout(timeout_s):
                    yield
            except TimeoutError:
                await self._watchdog.abandon(wire)


class _InTransaction(Database):
    def __init__(self, pool: "asyncpg.Pool[Any]", watchdog: Watchdog, connection: Any) -> None:
        super().__init__(pool, watchdog)
        self._connection = connection
        self._wire = connection.wire
        self._lock = asyncio.Lock()

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Any]:
        async with self._lock:
            with self._watchdog.watching(self._wire):
                yield self._connection


async def _no_reset(connection: Any) -> None:
    """The pool's default reset would undo the role and search path, which never change."""


async def _require_own_session(connection: Any, connect: Callable[[], Awaitable[Any]]) -> None:
    """Refuses a pooler that shares sessions. Call it before setting a role, which would leak."""
    # A pooler makes up the pid that it tells a client.
    if await _holds(connection, f"pg_backend_pid() = {connection.get_server_pid()}"):
        return
    mark = random_id()
    is_marked = f"current_setting('noema.session', true) = '{mark}'"
    other = await connect()
    try:
        await connection.execute(f"SET noema.session = '{mark}'")
        # A pooler hands out the session that was used last, or rotates them. This detects both.
        seen = [await _holds(each, is_marked) for each in (other, connection, connection)]
    finally:
        other.terminate()
    if seen != [False, True, True]:
        raise NoemaError(
            "NOEMA_DATABASE_URL leads to a pooler, such as PgBouncer, in transaction mode or "
            "statement mode, where a service would not keep its own role; set "
            "`pool_mode = session`, or name PostgreSQL itself"
        )


async def _holds(connection: Any, condition: str) -> bool:
    # With no prepared statement, which would be left behind in a shared session.
    return bool(await connection.execute(f"SELECT WHERE {condition}") == "SELECT 1")
