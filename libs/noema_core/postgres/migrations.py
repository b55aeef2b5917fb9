"""Creates and upgrades the roles and schemas. Each SQL file is applied once, in name order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any

import asyncpg

from noema_core.errors import NoemaError
from noema_core.names import SERVICES
from noema_core.postgres.database import Database, role_of

_CORE_SQL = files("noema_core.postgres") / "sql"
READ_MODEL_SQL = _CORE_SQL / "read_model"
OLDEST_SERVER = 15
_MIGRATION_LOCK = 0x6E6F656D61


@dataclass(frozen=True)
class Schema:
    name: str
    folders: Sequence[Traversable]

    @property
    def scripts(self) -> dict[str, Traversable]:
        return {
            script.name: script
            for folder in self.folders
            for script in sorted(folder.iterdir(), key=lambda script: script.name)
        }


VAULT = Schema("vault", [_CORE_SQL / "vault"])


async def migrate(
    database: Database, schemas: Sequence[Schema], passwords: Mapping[str, str]
) -> list[str]:
    """Returns what it applied. A service with a password gets a role that can log in."""
    applied = []
    async with database.connection() as connection, connection.transaction():
        if connection.get_server_version().major < OLDEST_SERVER:
            raise NoemaError(f"PostgreSQL {OLDEST_SERVER} or newer is needed")
        await connection.execute("SELECT pg_advisory_xact_lock($1)", _MIGRATION_LOCK)
        try:
            for service in SERVICES:
                await _ensure_role(connection, role_of(service), passwords.get(service))
            for schema in (VAULT, *schemas):
                applied += await _upgrade(connection, schema)
        except asyncpg.InsufficientPrivilegeError as error:
            raise NoemaError(
                f"{error}: the user in NOEMA_DATABASE_URL must own the database and have CREATEROLE"
            ) from error
    return applied


async def _ensure_role(connection: Any, role: str, password: str | None) -> None:
    if not await connection.fetchval("SELECT true FROM pg_roles WHERE rolname = $1", role):
        await connection.execute(f"CREATE ROLE {role}; GRANT {role} TO CURRENT_USER")
    if password:
        literal = await connection.fetchval("SELECT quote_literal($1::text)", password)
        await connection.execute(f"ALTER ROLE {role} LOGIN PASSWORD {literal}")


async def _upgrade(connection: Any, schema: Schema) -> list[str]:
    name = schema.name
    if not await connection.fetchval("SELECT to_regclass($1)::text", f"{name}.migrations"):
        shared = schema is VAULT
        roles = ", ".join(map(role_of, SERVICES if shared else [name]))
        rights = "SELECT, INSERT" if shared else "SELECT, INSERT, UPDATE, DELETE"
        await connection.execute(f"""
            CREATE SCHEMA {name};
            CREATE TABLE {name}.migrations (name text PRIMARY KEY);
            GRANT USAGE ON SCHEMA {name} TO {roles};
            GRANT SELECT ON {name}.migrations TO {roles};
            ALTER DEFAULT PRIVILEGES IN SCHEMA {name} GRANT {rights} ON TABLES TO {roles};
        """)
    await connection.execute(f"SET LOCAL search_path = {name}")
    missing = await _missing(connection, schema)
    for script in missing:
        await connection.execute(schema.scripts[script].read_text("utf-8"))
        await connection.execute("INSERT INTO migrations VALUES ($1)", script)
    return [f"{name}/{script}" for script in missing]


async def _missing(connection: Any, schema: Schema) -> list[str]:
    done = {name for (name,) in await connection.fetch(f"TABLE {schema.name}.migrations")}
    if unknown := sorted(done - set(schema.scripts)):
        raise NoemaError(f"a newer Noema has migrated the schema {schema.name} ({unknown[0]})")
    return [script for script in schema.scripts if script not in done]


async def require_migrated(database: Database, schema: Schema) -> None:
    async with database.connection() as connection:
        try:
            current = not await _missing(connection, schema)
        except asyncpg.UndefinedTableError:
            current = False
    if not current:
        raise NoemaError(f"the schema {schema.name} is not up to date; run `noema migrate`")
