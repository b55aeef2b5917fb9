"""Restores a log. Every step can be repeated, and no service starts until the last is done."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from functools import partial

import nats.errors
import orjson

from noema_app import wiring
from noema_app.recovery.backup_file import GATEWAY_TABLES, Credential, KeyBlock
from noema_app.recovery.credentials import without_erased_names
from noema_app.recovery.log_copies import Progress, read_only_snapshot, second_copy_head, stream
from noema_app.recovery.lost_redactions import reapply_erasures, record_lost_redactions
from noema_app.recovery.restore_sources import Redactions, RestoreSource, from_second_copy
from noema_app.recovery.retrying_reader import RetryingLogReader
from noema_app.recovery.streams import Streams, require_no_service
from noema_app.upgrade import furthest_cursor
from noema_core.base.clock import LogClock
from noema_core.base.english import counted
from noema_core.base.errors import NoemaError, Unavailable
from noema_core.base.names import FOLDING_SERVICES, random_id
from noema_core.config.settings import Settings
from noema_core.events.minds import MindPaused
from noema_core.events.restoring import MindRestored
from noema_core.log.clock_recovery import resume
from noema_core.log.commit import Message
from noema_core.log.inputs import append_inputs
from noema_core.log.jetstream import JetStreamLog
from noema_core.log.ledger import Erasure
from noema_core.postgres.database import Database
from noema_core.postgres.key_blocks import PostgresKeyBlocks, codec_for
from noema_core.postgres.rows import COLUMNS, from_columns

_IDS_PER_COMMIT = 10_000
_PUT_BLOCK = """
INSERT INTO vault.key_blocks VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET keys = excluded.keys
"""
# What the second copy has lost is now gone from the log as well, or will be copied again.
_RESET_COPIED = """
UPDATE snapshot.copied SET through = (SELECT coalesce(max(seq), 0) FROM snapshot.commits)
"""
_OPEN_WORK = f"""
SELECT {COLUMNS} FROM {{}}.packed_records WHERE live AND kind IN ('profile', 'pending')
"""


@dataclass(frozen=True)
class Restored:
    """What a restore brought back."""

    commits: int
    minds: list[str]
    # How far the read models had come, which may be further than the second copy.
    seen_before: int


async def restore_log(
    addresses: wiring.Addresses,
    settings: Settings,
    backup: RestoreSource | None,
    newer: Redactions,
    progress: Progress,
) -> Restored:
    """With no backup, it restores from the second copy."""
    try:
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            _, client = await enter(addresses.nats("admin"))
            database = await enter(addresses.database("admin"))
            streams = Streams(client)
            await require_no_service(client)
            head, unfinished = await streams.status()
            await _require_restorable(database, head, unfinished, backup)
            await wiring.prepare(addresses, settings)
            origin = backup or await from_second_copy(
                await enter(read_only_snapshot(addresses)), settings.partitions, progress
            )
            if unfinished not in (None, origin.identity):
                raise NoemaError(
                    "an unfinished restore here was from something else; run that one again, or "
                    "restore into an empty folder or empty servers"
                )
            seen_before = await furthest_cursor(database, FOLDING_SERVICES)
            await streams.mark(origin.partitions, origin.identity)
            log = RetryingLogReader(client, origin.partitions)
            await _enter_erasures(database, log, origin, newer.erasures)
            await _put_back(database, streams, origin, newer.tokens, head, progress)
            await database.fetch(_RESET_COPIED)
            await streams.empty_feed_if_past(origin.commits)
            await database.fetch("DELETE FROM cognition.vectors")
            await database.fetch("DELETE FROM executor.evidence")
            await wiring.rebuild(addresses, partial(progress, "Folding the log"), restoring=True)
            await resume(clock := LogClock(), log)
            await record_lost_redactions(database, log, clock)
            minds = await _pause_minds(database, log, origin, clock)
            await streams.mark(origin.partitions, None)
    except nats.errors.Error as error:
        raise Unavailable(f"NATS failed ({error}); run the same `noema restore` again") from error
    return Restored(origin.commits, minds, 0 if unfinished else seen_before)


async def _require_restorable(
    database: Database, head: int, unfinished: str | None, backup: RestoreSource | None
) -> None:
    if head and not unfinished:
        raise NoemaError(
            f"the log holds {counted(head, 'commit')}, and a restore overwrites none; restore "
            "into an empty folder or empty servers, or move a damaged NATS data folder away first"
        )
    ((migrated,),) = await database.fetch("SELECT to_regclass('snapshot.commits')::text")
    copied = await second_copy_head(database) if migrated else 0
    if backup and copied:
        raise NoemaError(
            f"the database holds a second copy of {counted(copied, 'commit')}; restore from "
            "that by giving no file, or restore into an empty folder or empty servers"
        )
    if not (backup or copied):
        raise NoemaError("the database holds no second copy of a log; give a backup file")


async def _enter_erasures(
    database: Database, log: JetStreamLog, origin: RestoreSource, newer: Sequence[Erasure]
) -> None:
    """Before the keys are put back, so that no erased one is ever written to the database."""
    blocks = PostgresKeyBlocks(database)
    await reapply_erasures(blocks, (*origin.erasures, *newer), origin.minds)
    # An earlier try may have come as far as pausing the minds.
    async for batch in stream(log, await log.head(), after=origin.commits):
        for message in batch:
            origin.needed.note(message)
    for erasure in await blocks.ledger():
        origin.needed.forget(erasure)


async def _put_back(
    database: Database,
    streams: Streams,
    origin: RestoreSource,
    erased_tokens: Sequence[Credential],
    head: int,
    progress: Progress,
) -> None:
    credentials = []
    async with database.transaction() as writing, aclosing(origin.entries) as entries:
        async for entry in entries:
            match entry:
                case Message() if entry.seq > head:
                    await streams.republish(entry, origin.commits)
                    progress("Restoring the log", entry.seq, origin.commits)
                case KeyBlock(id=id, keys=keys) if kept := origin.needed.kept_of(id, keys):
                    await writing.fetch(_PUT_BLOCK, id, kept)
                case KeyBlock(id=id):
                    await writing.fetch("DELETE FROM vault.key_blocks WHERE id = $1", id)
                case Credential():
                    credentials.append(entry)
        for emptied in reversed(GATEWAY_TABLES):
            await writing.fetch(f"DELETE FROM gateway.{emptied}")
        for each in without_erased_names(credentials, erased_tokens):
            await writing.fetch(
                f"INSERT INTO gateway.{each.table} "
                f"SELECT * FROM json_populate_record(NULL::gateway.{each.table}, $1)",
                orjson.dumps(each.row).decode(),
            )


async def _pause_minds(
    database: Database, log: JetStreamLog, origin: RestoreSource, clock: LogClock
) -> list[str]:
    unfinished: dict[str, set[str]] = {}
    for name in FOLDING_SERVICES:
        for row in map(from_columns, await database.fetch(_OPEN_WORK.format(name))):
            found = unfinished.setdefault(row.mind, set())
            if event := orjson.loads(row.body).get("event"):
                found.add(event["correlation_id"])
    codec = codec_for(database)
    for mind, ids in sorted((mind, sorted(ids)) for mind, ids in unfinished.items()):
        for start in range(0, len(ids) or 1, _IDS_PER_COMMIT):
            some = tuple(ids[start : start + _IDS_PER_COMMIT])
            restored = MindRestored(origin=origin.kind, through=origin.commits, unfinished=some)
            inputs = [(random_id(), restored), (random_id(), MindPaused(by=None))]
            now, lag = clock.read()
            await append_inputs(log, codec, mind, inputs, now, lag=lag)
    return sorted(unfinished)
