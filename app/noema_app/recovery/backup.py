"""Writes a backup, or the ledger alone, of an install that may be running."""

from contextlib import aclosing
from pathlib import Path

from noema_app.recovery import log_copies
from noema_app.recovery.backup_file import BackupHeading, writing
from noema_app.recovery.credentials import credentials, erased_tokens
from noema_app.recovery.keys import NeededKeys
from noema_app.wiring import Addresses
from noema_core.base.clock import wall_clock
from noema_core.postgres.key_blocks import PostgresKeyBlocks
from noema_core.runtime.log_source import StreamBehind


async def back_up(addresses: Addresses, path: Path, progress: log_copies.Progress) -> int:
    """Returns how many commits the backup holds."""
    async with log_copies.read_only_snapshot(addresses) as view:
        copied = await log_copies.second_copy_head(view)
    async with log_copies.reading_log(addresses) as log:
        head, needed, block_ids = await log.head(), NeededKeys(), set()
        if head < copied:
            raise StreamBehind(head, copied)
        made = BackupHeading(
            noema="backup", made_at=wall_clock(), partitions=log.partitions, commits=head
        )
        with writing(path, made) as add:
            async with aclosing(log_copies.stream(log, head)) as batches:
                async for batch in batches:
                    for message in batch:
                        add(message)
                        needed.note(message)
                    progress("Writing the log", batch[-1].seq, head)
            # A key is stored before it is used, so a later view of the vault has them all.
            async with log_copies.read_only_snapshot(addresses) as view:
                async for block in log_copies.key_blocks(view):
                    add(block)
                    block_ids.add(block.id)
                for erasure in await PostgresKeyBlocks(view).ledger():
                    add(erasure)
                async for credential in credentials(view):
                    add(credential)
            needed.require_among(block_ids, "the vault")
    return head


async def write_ledger(addresses: Addresses, path: Path) -> int:
    """Returns how many redactions it holds."""
    async with log_copies.read_only_snapshot(addresses) as view:
        ledger = await PostgresKeyBlocks(view).ledger()
        tokens = erased_tokens([each async for each in credentials(view)])
    with writing(path, BackupHeading(noema="ledger", made_at=wall_clock())) as add:
        for erasure in ledger:
            add(erasure)
        for token in tokens:
            add(token)
    return len({erasure.redaction_id for erasure in ledger})
