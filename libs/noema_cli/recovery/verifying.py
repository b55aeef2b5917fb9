"""Checks the two copies of the log against each other, and the read models against the log."""

from contextlib import aclosing
from dataclasses import dataclass

from noema_cli.recovery.copies import (
    Difference,
    Link,
    Progress,
    hash_after,
    one_moment,
    reading_log,
    second_copy,
    second_copy_head,
    stream,
)
from noema_cli.recovery.read_models import check_read_models
from noema_cli.wiring import Addresses
from noema_core.log.commit import Message
from noema_core.log.jetstream import JetStreamLog
from noema_core.postgres.database import Database


@dataclass(frozen=True)
class Verified:
    commits: int
    copied: int
    rows: int
    # What could not be compared, and why.
    left_out: list[str]


async def verify(addresses: Addresses, progress: Progress) -> Verified:
    # The database's moment comes first, so the stream holds all that it has heard of.
    async with one_moment(addresses) as moment, reading_log(addresses) as log:
        head, copied = await log.head(), await second_copy_head(moment)
        await _compare_copies(moment, log, head, progress)
        rows, left_out = await check_read_models(moment, log, progress)
    return Verified(head, copied, rows, left_out)


async def _compare_copies(
    moment: Database, log: JetStreamLog, head: int, progress: Progress
) -> None:
    previous = b""
    async with aclosing(second_copy(moment)) as links, aclosing(stream(log, head)) as batches:
        async for batch in batches:
            for message in batch:
                if link := await anext(links, None):
                    _compare(previous, message, link)
                    previous = link.hash
            progress("Comparing the two copies", batch[-1].seq, head)
        if await anext(links, None):
            raise Difference(f"commit {head + 1} is missing from the stream")


def _compare(previous: bytes, message: Message, link: Link) -> None:
    seq = message.seq
    stream_fits = hash_after(previous, message) == link.hash
    copy_fits = hash_after(previous, link.message) == link.hash
    if not (stream_fits or copy_fits):
        raise Difference(f"the second copy's hash chain is broken at commit {seq}")
    if not stream_fits:
        raise Difference(f"commit {seq} in the stream differs from its hash-chained copy")
    if not copy_fits or link.mind not in ("", *message.subject.split(".")[3:4]):
        raise Difference(f"commit {seq} was changed in the second copy")
