"""Leases and cursors, on a PostgreSQL of their own."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from noema_app.embedded import postgres
from noema_app.embedded.folder import Secrets
from noema_app.processes import Processes
from noema_core.base.errors import Unavailable
from noema_core.base.values import EPOCH
from noema_core.log.ledger import DESTROYED, KEY_BYTES, Erasure, SaltedHash
from noema_core.postgres.database import Database
from noema_core.postgres.key_blocks import PostgresKeyBlocks
from noema_core.postgres.leases import Leases
from noema_core.postgres.migrations import READ_MODEL_SQL, Schema, migrate
from noema_core.postgres.store import PostgresStore
from noema_core.runtime.store import CursorLost, MindStatus, Selection, StoredRow, Update
from tests.support.waiting import PATIENCE_S

SCHEMA = Schema("policy", [READ_MODEL_SQL])
PARTITIONS = 4

pytestmark = pytest.mark.processes


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leases")
    secrets = Secrets.for_a_run(folder)
    with postgres.postgres_server(folder, secrets) as server, Processes(folder / "pids") as running:
        running.start(server)
        running.wait_until(lambda: postgres.is_ready(folder), "PostgreSQL")
        yield secrets.database_url_of("admin")


@pytest.fixture
async def database(url, tmp_path):
    """As an install from before there were leases left it, at position 7, and then migrated."""
    (tmp_path / "001_records.sql").write_text((READ_MODEL_SQL / "001_records.sql").read_text())
    async with Database.open(url, None) as owner, Database.open(url, "policy") as database:
        await owner.fetch("DROP SCHEMA IF EXISTS policy CASCADE")
        await migrate(owner, [replace(SCHEMA, folders=[tmp_path])], {})
        await database.fetch("UPDATE cursor SET position = 7, holder = 'an old process'")
        await migrate(owner, [SCHEMA], {})
        yield database


async def replica(database, name, taking):
    leases, store = Leases(database, name, PARTITIONS), PostgresStore(database, PARTITIONS, name)
    await leases.prepare()
    await leases.renew()
    await leases.take(taking)
    share, _ = await store.claim()
    return leases, store, dict(share.cursors)


async def test_every_partition_goes_on_from_where_the_single_cursor_stood(database):
    *_, cursors = await replica(database, "a", range(PARTITIONS))
    assert cursors == dict.fromkeys(range(PARTITIONS), 7)


async def test_a_live_lease_cannot_be_taken_and_a_lapsed_one_can(database):
    await replica(database, "a", [0, 1])
    assert (await replica(database, "b", [1, 2]))[2].keys() == {2}

    await database.fetch("UPDATE replicas SET renewed_at = now() - interval '7s' WHERE id = 'a'")

    assert (await replica(database, "b", [1]))[2].keys() == {1, 2}


async def test_a_replica_that_lost_one_partition_writes_nothing_until_it_claims_again(database):
    leases, store, _ = await replica(database, "a", [0, 1])
    await store.write(Update(9))
    await leases.end("a")
    _, successor, cursors = await replica(database, "b", [1, 2])
    assert cursors == {1: 9, 2: 7}

    with pytest.raises(CursorLost):
        await store.write(Update(20, statuses={"atlas": MindStatus()}))
    await successor.write(Update(8))

    assert await database.fetch("TABLE minds") == []
    positions = await database.fetch("SELECT position FROM cursor ORDER BY partition")
    assert [position for (position,) in positions] == [9, 9, 8, 7]


async def test_a_released_partition_is_free_at_once(database):
    leases, store, _ = await replica(database, "a", [0, 1])
    await leases.release([1])

    assert (await replica(database, "b", [0, 1]))[2].keys() == {1}
    with pytest.raises(CursorLost):
        await store.load(["atlas"])


async def test_a_claim_made_while_a_partition_is_being_taken_is_void_as_a_whole(database):
    leases, _, _ = await replica(database, "a", [0, 1])
    await leases.end("a")
    waiting = "SELECT FROM pg_locks WHERE NOT granted"

    async with database.transaction() as claiming:
        store = PostgresStore(claiming, PARTITIONS, "a")
        await store.claim()
        taking = asyncio.create_task(Leases(database, "b", PARTITIONS).take([1]))
        while not await database.fetch(waiting):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    await taking

    assert await database.fetch("SELECT FROM cursor WHERE holder = $1", store._holder) == []


async def test_a_refold_replaces_a_minds_rows_and_a_freeze_in_it_keeps_no_successor_out(
    database, monkeypatch
):
    def row(mind, id, seq):
        return StoredRow(mind, "note", id, seq, EPOCH, True, None, "{}")

    _, store, _ = await replica(database, "a", range(PARTITIONS))
    before = [row("atlas", "gone", 1), row("atlas", "kept", 2), row("borealis", "gone", 3)]
    await store.write(Update(8, before))
    fetch = Database.fetch

    async def with_no_lock_left(self, *statement):
        rows = await fetch(self, *statement)
        await fetch(database, "SELECT FROM cursor FOR UPDATE NOWAIT")
        return rows

    monkeypatch.setattr(Database, "fetch", with_no_lock_left)
    after = [row("atlas", "kept", 4), row("atlas", "new", 5)]
    assert await store.keys("atlas", ("", ""), 1) == [("note", "gone")]
    assert await store.keys("atlas", ("note", "gone"), 9) == [("note", "kept")]
    await store.write(Update(9, after, removed=[("atlas", "note", "gone")]))

    assert await store.select(Selection("note", ["atlas", "borealis"])) == [before[2], *after]


@pytest.mark.slow
@pytest.mark.usefixtures("database")
async def test_a_freeze_while_keys_are_erased_keeps_no_successor_out(url, monkeypatch):
    key, frozen, thawed = b"k" * KEY_BYTES, asyncio.Event(), asyncio.Event()
    erasure = Erasure(
        redaction_id="r",
        round=1,
        mind="atlas",
        at=EPOCH,
        key_ids={"e": ("b", 1)},
        **SaltedHash(b"").fields(),
    )
    fetch = Database.fetch

    async def freezing_with_the_lock(self, query, *arguments):
        rows = await fetch(self, query, *arguments)
        if "FOR UPDATE" in query and not frozen.is_set():
            frozen.set()
            await thawed.wait()
        return rows

    monkeypatch.setattr(Database, "fetch", freezing_with_the_lock)
    async with Database.open(url, None) as owner, asyncio.timeout(PATIENCE_S):
        blocks = PostgresKeyBlocks(owner)
        await blocks.add("b", key * 3)
        first = asyncio.create_task(blocks.erase(erasure))
        await frozen.wait()

        await blocks.erase(erasure)
        thawed.set()

        with pytest.raises(Unavailable):
            await first
        assert await blocks.get(["b"]) == {"b": key + DESTROYED + key}
        assert await blocks.ledger("r") == [erasure]


@pytest.mark.usefixtures("database")
async def test_a_redactions_rounds_stay_in_order_if_the_clock_steps_back(url):
    fields = {"redaction_id": "stepped", "mind": "atlas", "key_ids": {}} | SaltedHash(b"").fields()
    async with Database.open(url, None) as owner:
        blocks = PostgresKeyBlocks(owner)
        for round in (1, 2):
            await blocks.erase(Erasure(round=round, at=EPOCH - timedelta(hours=round), **fields))
        assert [each.round for each in await blocks.ledger("stepped")] == [1, 2]


async def test_a_write_is_one_round_trip_and_its_rows_come_back_as_they_went(database, monkeypatch):
    _, store, _ = await replica(database, "a", range(PARTITIONS))
    rows = [
        StoredRow("atlas", "note", 'a"\\,(b)', 1, EPOCH, True, None, '{"b":"\\u0000\\n","a":1}'),
        StoredRow("atlas", "note", "closed", 2, EPOCH, False, "key", "{}"),
    ]
    gone, statuses = rows[0]._replace(id="gone"), {"atlas": MindStatus(EPOCH, "a fault")}
    await store.write(Update(8, [gone]))
    fetch, statements = database.fetch, []
    monkeypatch.setattr(database, "fetch", lambda *a: statements.append(a) or fetch(*a))

    await store.write(Update(9, rows, [gone[:3]], statuses))

    assert len(statements) == 1
    assert await store.select(Selection("note", ["atlas"])) == rows
    assert (await store.claim())[1] == statuses


async def test_a_dead_replicas_lease_does_not_outlast_a_step_back_of_the_clock(database):
    await replica(database, "dead", range(PARTITIONS))
    living = Leases(database, "living", PARTITIONS)
    await database.fetch("UPDATE replicas SET renewed_at = renewed_at + interval '1h'")

    assert (await living.renew()).others == ["dead"]
    await database.fetch("UPDATE replicas SET renewed_at = renewed_at - interval '7s'")

    assert (await living.renew()).others == []


async def test_downtime_is_when_no_replica_at_all_renewed_its_lease(database):
    leases, *_ = await replica(database, "a", [])
    await leases.renew()
    assert await leases.downtimes(EPOCH) == []

    # It was up from an hour ago for ten minutes, and another replica for ten more.
    await database.fetch("""
        UPDATE uptimes SET began_at = now() - interval '60m', seen_at = now() - interval '50m'
    """)
    await database.fetch("""
        INSERT INTO uptimes VALUES ('b', now() - interval '55m', now() - interval '40m'),
            ('c', now() - interval '54m', now() - interval '53m')
    """)
    await leases.renew()

    ((began_at, ended_at),) = await leases.downtimes(EPOCH)
    assert 2400 <= (ended_at - began_at).total_seconds() < 3000
    assert await leases.downtimes(ended_at + (ended_at - began_at)) == []
