import hashlib
import hmac
import secrets
import time
from base64 import urlsafe_b64encode
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field, StringConstraints

from noema_core.base.clock import wall_clock
from noema_core.base.errors import Refusal
from noema_core.base.names import Slug, random_id
from noema_core.base.sealing import REDACTED
from noema_core.base.term_search import folded
from noema_core.base.values import Duration, Json, Order, StrictModel
from noema_core.events.minds import Caller
from noema_core.postgres.database import Database
from noema_gateway.auth.access import ROLES_WITH, Credential, Role

# How long another replica may go on accepting a revoked token.
_CACHE_TTL_S = 5
_DEFAULT_LIFETIME = timedelta(days=90)
_UNKNOWN = "the token is unknown or has been revoked"
_IS_LIVE = "revoked_at IS NULL AND (expires_at IS NULL OR expires_at > $2)"
_COLUMNS = "id, name, role, minds, relay, created_at, expires_at, revoked_at"


class TokenRequest(StrictModel):
    """The token to issue."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    role: Role
    minds: tuple[Slug, ...] | None = Field(default=None, min_length=1, max_length=1000)
    relay: bool = Field(default=False, description="May name other actors. Operators always may.")
    expires_in: Annotated[Duration, Field(gt=timedelta())] | None = Field(
        default=None, description="By default 90 days, and for a source never."
    )

    @property
    def lifetime(self) -> timedelta | None:
        # A source's expiry would cut off its alerts, with nobody there to see the refusal.
        return self.expires_in or (None if self.role == "source" else _DEFAULT_LIFETIME)


class TokenEnded(Refusal):
    """Refuses an expired or revoked token. Unlike an unknown one, it has a known owner."""

    def __init__(self, credential: Credential) -> None:
        super().__init__(401, _UNKNOWN if credential.revoked else "the token has expired")
        self.credential = credential


def _hash(token: str) -> bytes:
    # A token is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).digest()


def new_salt() -> str:
    return secrets.token_hex(32)


def secret_for(token: str, salt: str) -> str:
    """A secret that is stored nowhere, yet can be derived again for a repeated request.

    That needs both the caller's token, which is not stored, and the salt, which is not shown.
    """
    digest = hmac.digest(token.encode(), salt.encode(), "sha256")
    return urlsafe_b64encode(digest).decode().rstrip("=")


class Tokens:
    """Issues, revokes and looks up tokens, which are stored as hashes."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._configured: dict[bytes, Credential] = {}
        self._cache: dict[bytes, tuple[float, Credential]] = {}

    async def admit_administrator(self, token: str) -> None:
        caller = Caller(id=await self._caller_id("admin"), name="admin", role="admin")
        self._configured[_hash(token)] = Credential(caller, None, relay=True, expires_at=None)

    async def issue(
        self, request: TokenRequest, id: str | None = None, secret: str | None = None
    ) -> Json:
        """Each id makes one token. A retry with the same secret gets it again while it is live."""
        await self._caller_id(request.name)
        token = f"noema_{secret or secrets.token_urlsafe(32)}"
        rows = await self._database.fetch(
            "INSERT INTO tokens (id, hash, name, role, minds, relay, expires_at) "
            f"VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (id) DO NOTHING RETURNING {_COLUMNS}",
            id or random_id(),
            _hash(token),
            request.name,
            request.role,
            request.minds,
            request.relay or request.role in ROLES_WITH["operate"],
            wall_clock() + request.lifetime if request.lifetime else None,
        )
        rows = rows or await self._database.fetch(
            f"SELECT {_COLUMNS} FROM tokens WHERE hash = $1 AND {_IS_LIVE}",
            _hash(token),
            wall_clock(),
        )
        if not rows:
            raise Refusal(
                409,
                f"this Idempotency-Key has already made the token {id}, which can no longer "
                "be shown; if its answer was lost, revoke it and use a new key",
            )
        return {**rows[0], "token": token}

    async def listed(
        self, after: str, since: datetime | None, until: datetime | None, limit: int, order: Order
    ) -> list[Json]:
        beyond, direction = ("<", "DESC") if order == "newest" else (">", "ASC")
        query = f"""
            SELECT {_COLUMNS} FROM tokens
            WHERE ($1 = '' OR (created_at, id) {beyond}
                    (SELECT created_at, id FROM tokens WHERE id = $1))
                AND tstzrange($2, NULL) @> created_at AND tstzrange(NULL, $3) @> created_at
            ORDER BY created_at {direction}, id {direction} LIMIT $4
        """
        return [dict(row) for row in await self._database.fetch(query, after, since, until, limit)]

    async def revoke(self, id: str) -> Json:
        rows = await self._database.fetch(
            "UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) "
            f"WHERE id = $1 RETURNING {_COLUMNS}",
            id,
        )
        if not rows:
            raise Refusal(404, "no token has that id")
        self._cache.clear()
        return dict(rows[0])

    async def of_person(self, name: str) -> list[Json]:
        """A person's tokens, each with a `live` flag. Names are compared as in a redaction."""
        known = await self._database.fetch("SELECT name FROM callers WHERE name <> $1", REDACTED)
        rows = await self._database.fetch(
            f"SELECT id, name, {_IS_LIVE} AS live "
            "FROM tokens WHERE name = ANY($1) ORDER BY created_at, id",
            [each for (each,) in known if folded(each) == folded(name)],
            wall_clock(),
        )
        return [dict(row) for row in rows]

    async def erase_name(self, ended: list[Json]) -> None:
        """Erases the owner's name but keeps the tokens. If they return, they get a new id."""
        await self._caller_id(REDACTED)
        configured = [each.caller.name for each in self._configured.values()]
        await self._database.fetch(
            """
            WITH renamed AS (UPDATE tokens SET name = $1 WHERE id = ANY($2))
            DELETE FROM callers WHERE name = ANY($3) AND NOT EXISTS
                (SELECT FROM tokens WHERE name = callers.name AND id <> ALL($2))
            """,
            REDACTED,
            [each["id"] for each in ended],
            [each["name"] for each in ended if each["name"] not in configured],
        )

    async def credential(self, token: str) -> Credential:
        hashed = _hash(token)
        found = self._configured.get(hashed) or await self._stored(hashed)
        if found.revoked or (found.expires_at and found.expires_at <= wall_clock()):
            raise TokenEnded(found)
        return found

    async def _stored(self, hashed: bytes) -> Credential:
        if (cached := self._cache.get(hashed)) and time.monotonic() < cached[0]:
            return cached[1]
        rows = await self._database.fetch(
            "SELECT callers.id, name, role, minds, relay, expires_at, tokens.id, revoked_at "
            "FROM tokens JOIN callers USING (name) WHERE hash = $1",
            hashed,
        )
        if not rows:
            raise Refusal(401, _UNKNOWN)
        id, name, role, minds, relay, expires_at, token_id, revoked_at = rows[0]
        caller = Caller(id=id, name=name, role=role)
        revoked = revoked_at is not None
        found = Credential(caller, minds and tuple(minds), relay, expires_at, token_id, revoked)
        self._cache[hashed] = time.monotonic() + _CACHE_TTL_S, found
        return found

    async def _caller_id(self, name: str) -> str:
        ((id,),) = await self._database.fetch(
            "INSERT INTO callers VALUES ($1, $2) "
            "ON CONFLICT (name) DO UPDATE SET name = excluded.name RETURNING id",
            name,
            random_id(),
        )
        return str(id)
