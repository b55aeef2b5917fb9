"""Brings an install up to this build: its streams, its schemas, and then its read models."""

import time
from collections.abc import Callable, Iterable

from noema_app.nats_permissions import require_permissions
from noema_app.wiring import Addresses, folding_services, prepare, rebuild
from noema_core.base.english import counted
from noema_core.config.settings import Settings
from noema_core.log.jetstream import JetStreamLog
from noema_core.postgres.database import Database
from noema_core.postgres.migrations import has_older_fold
from noema_core.runtime.log_source import StreamBehind

_REPORT_EVERY_S = 10


async def upgrade(
    addresses: Addresses,
    settings: Settings,
    say: Callable[[str], None],
    *,
    lists_scripts: bool = False,
) -> None:
    await require_permissions(addresses, say)
    for script in await prepare(addresses, settings):
        if lists_scripts:
            say(f"Applied {script}")
    await refold_outdated(addresses, say)


async def outdated_read_models(database: Database) -> list[str]:
    """The services whose records an older fold made."""
    return [each.name for each in folding_services() if await has_older_fold(database, each.schema)]


async def furthest_cursor(database: Database, services: Iterable[str]) -> int:
    cursors = " UNION ".join(f"SELECT position FROM {name}.cursor" for name in services)
    return int(max(position for (position,) in await database.fetch(cursors)))


async def refold_outdated(addresses: Addresses, say: Callable[[str], None]) -> None:
    async with addresses.database("admin") as database:
        if not (outdated := await outdated_read_models(database)):
            return
        furthest = await furthest_cursor(database, outdated)
    async with addresses.nats("reader") as (_, client):
        head = await (await JetStreamLog.open(client)).head()
    # The cursors are what shows that a log was lost, and a refold would reset them.
    if furthest > head:
        raise StreamBehind(head, furthest)
    say(
        f"An older Noema made the read models of {', '.join(outdated)}. Folding them again from "
        f"{counted(head, 'commit')}, which causes no action."
    )
    reported_at = time.monotonic()

    # Plain lines and no progress bar, since this often goes to a container's log.
    def report(done: int, of: int) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= _REPORT_EVERY_S:
            reported_at = time.monotonic()
            say(f"Folded {done:,} of {counted(of, 'commit')}.")

    await rebuild(addresses, report, outdated, keep_archives=True)
    say("The read models are up to date.")
