"""Redactions that the ledger has and a restored log has lost.

A redaction's id is derived from the log, so the mind's next one would get the same, find its rounds
in the ledger, and erase nothing.
"""

from collections.abc import Collection, Iterable

from noema_core.base.clock import LogClock
from noema_core.base.grouping import grouped
from noema_core.base.names import derive_id, random_id
from noema_core.events.envelope import Payload
from noema_core.events.history import ContentRedacted, RedactionBegan, RedactionCompleted
from noema_core.events.minds import Caller
from noema_core.log.commit import Appender
from noema_core.log.inputs import append_inputs
from noema_core.log.ledger import Erasure
from noema_core.log.vault import KeyBlocks
from noema_core.postgres.database import Database
from noema_core.postgres.key_blocks import PostgresKeyBlocks, codec_for

_BY = Caller(id="restore", name="noema restore", role="admin")
_RECORDED = "SELECT id FROM snapshot.records WHERE kind = 'redaction'"
_LINEAGE = "SELECT mind, key FROM snapshot.records WHERE kind = 'kin' ORDER BY seq"


async def reapply_erasures(
    blocks: KeyBlocks, erasures: Iterable[Erasure], minds: Collection[str]
) -> None:
    """Adds erasures to the ledger, under a new id if another redaction has since taken theirs."""
    ids: dict[str, str] = {}
    for erasure in (as_entered(each, minds) for each in erasures):
        id = erasure.redaction_id
        if erasure.round == 1:
            salts = {each.salt for each in await blocks.ledger(id)}
            ids[id] = derive_id(id, erasure.salt) if salts and erasure.salt not in salts else id
        await blocks.erase(erasure.but(redaction_id=ids.get(id, id)))


def as_entered(erasure: Erasure, minds: Collection[str]) -> Erasure:
    """If its mind is lost too, it gets a new id, leaving the old one to a new mind of that name."""
    if not erasure.mind or erasure.mind in minds:
        return erasure
    return erasure.but(redaction_id=derive_id(erasure.redaction_id, erasure.salt), mind="")


async def record_lost_redactions(database: Database, log: Appender, clock: LogClock) -> None:
    """The read models must be current."""
    ledger = await PostgresKeyBlocks(database).ledger()
    recorded = {id for (id,) in await database.fetch(_RECORDED)}
    minds = {mind for (mind,) in await database.fetch("SELECT mind FROM snapshot.minds")}
    lost = (each for each in ledger if each.mind in minds and each.redaction_id not in recorded)
    codec, roots = codec_for(database), dict(await database.fetch(_LINEAGE))
    for rounds in grouped(lost, lambda each: each.redaction_id).values():
        mind = rounds[0].mind
        root = roots.get(mind, mind)
        family = dict.fromkeys([root, *(each for each in roots if roots[each] == root)])
        now, lag = clock.read()
        await append_inputs(log, codec, mind, _events(rounds, tuple(family)), now, lag=lag)


def _events(rounds: list[Erasure], family: tuple[str, ...]) -> list[tuple[str, Payload]]:
    first, id = rounds[0], rounds[0].redaction_id
    # A ledger holds neither the target nor the reason, but only the events' ids.
    reason = f"Applied again from a ledger. It was made at {first.at:%Y-%m-%dT%H:%M:%SZ}."
    began = RedactionBegan(request_id="", kind="target_id", by=_BY, reason=reason)
    erased = (
        ContentRedacted(events=len(each.key_ids), **dict(each) | {"salt": each.salt_digest})
        for each in rounds
    )
    # The request was erased too, and does not count.
    events = max(0, sum(len(each.key_ids) for each in rounds) - 1)
    done = RedactionCompleted(
        redaction_id=id, events=events, minds=family, untouched=first.untouched
    )
    return [(id, began), *((random_id(), each) for each in (*erased, done))]
