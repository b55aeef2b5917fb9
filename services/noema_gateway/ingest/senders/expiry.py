from datetime import UTC, timedelta
from typing import Any

from noema_core.base.clock import wall_clock
from noema_core.base.english import counted
from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_core.events.minds import Caller
from noema_core.events.monitoring import SenderWarned
from noema_core.postgres.database import Database
from noema_gateway.backend.command_writer import CommandWriter
from noema_gateway.backend.periodic import repeat

_DAYS_AHEAD = (1, 3, 14)
_CHECK_EVERY = timedelta(seconds=10)
# A sender may be quiet for months, so a token is in use until a newer one has taken its place.
_EXPIRING = """
SELECT used.*, token.name, token.expires_at
FROM senders used JOIN tokens token ON token.id = used.token_id
WHERE token.role = 'source' AND token.revoked_at IS NULL AND token.expires_at <= $1
    AND NOT EXISTS (
        SELECT FROM senders later JOIN tokens newer ON newer.id = later.token_id
        WHERE (later.caller_id, later.mind) = (used.caller_id, used.mind)
            AND later.accepted_at > used.accepted_at AND newer.created_at > token.created_at
    )
ORDER BY token.expires_at, token.id, used.mind
"""
_WARNED = (
    "UPDATE senders SET warned_days = least(warned_days, $3) WHERE (token_id, mind) = ($1, $2)"
)


class ExpiryWarner:
    """Warns before a source's token expires, if the token is in use."""

    def __init__(self, database: Database, writer: CommandWriter) -> None:
        self._database = database
        self._writer = writer

    async def tokens(self) -> list[Json]:
        """The tokens in use that have expired, or soon will."""
        found: dict[str, Json] = {}
        for row in await self._expiring():
            id, expires_at = row["token_id"], row["expires_at"]
            token = {"id": id, "name": row["name"], "expires_at": expires_at, "minds": []}
            token["expired"] = expires_at <= wall_clock()
            found.setdefault(id, token)["minds"].append(row["mind"])
        return list(found.values())

    async def run(self) -> None:
        await repeat("warning of tokens' expiry", self._warn, _CHECK_EVERY)

    async def _expiring(self) -> list[Any]:
        return await self._database.fetch(_EXPIRING, wall_clock() + timedelta(max(_DAYS_AHEAD)))

    async def _warn(self) -> None:
        for row in await self._expiring():
            left = row["expires_at"] - wall_clock()
            days = next((each for each in _DAYS_AHEAD if left <= timedelta(each)), None)
            if days and left > timedelta() and days < (row["warned_days"] or days + 1):
                await self._writer.write(row["mind"], [_warning(row, days)])
                await self._database.fetch(_WARNED, row["token_id"], row["mind"], days)


def _warning(row: Any, days: int) -> SenderWarned:
    id, when = row["token_id"], row["expires_at"].astimezone(UTC)
    return SenderWarned(
        # Another replica's copy is dropped, and so is a repeat after a crash.
        command_id=derive_id("expiry", id, row["mind"], days),
        by=Caller(id=row["caller_id"], name=row["name"], role="source"),
        warning=f"its token expires within {counted(days, 'day')}",
        details=f"From {when:%Y-%m-%d %H:%M} UTC its alerts are refused. Give it a new token from "
        f"`noema token create NAME --role source`, and then run: noema token revoke {id}",
    )
