"""From an alert to a saved diagnosis, on a running install and real supervisord."""

import asyncio
import hashlib
import json
import random

from noema_core.postgres.database import Database
from noema_executor.evidence.store import EvidenceStore
from tests.support.api import answer, problem
from tests.support.servers import sql
from tests.support.stage import WORKER, unhealthy_alert
from tests.support.waiting import eventually


def diagnosed(api):
    mind = api.new_mind()
    mind.settle("/ingest/alertmanager", unhealthy_alert())
    incident = mind.only("/incidents")["id"]
    eventually(lambda: mind.items("/investigations", status="completed"), "an investigation")
    # No later one is to replace it while the test looks.
    mind.settle("/pause")
    return mind, incident, mind.get(f"/incidents/{incident}/diagnosis")


def test_saved_evidence_gives_the_same_ranking_until_it_is_a_week_old(install, api, tmp_path):
    mind, incident, found = diagnosed(api)
    file = tmp_path / "evidence.json"

    live = install.run("diagnose", mind.name, incident, "--save", str(file), "--json").stdout
    saved = install.run("diagnose", "--evidence", str(file), "--json").stdout

    assert json.loads(live) == json.loads(saved) == found["ranking"]
    assert found["ranking"]["causes"][0]["subject"] == WORKER
    assert hashlib.sha256(file.read_bytes()).hexdigest() == found["evidence_digest"]
    path = f"/investigations/{found['id']}/evidence"
    assert mind.as_a("viewer").request("GET", path).content == file.read_bytes()
    problem(mind.as_a("source").request("GET", path), 403)

    aged = "UPDATE executor.evidence SET stored_at = now() - interval '7d' WHERE mind = $1"
    sql(install.secrets.database_url_of("admin"), aged, mind.name)
    later = install.run("diagnose", mind.name, found["id"])
    assert found["ranking"]["summary"] in later.stdout
    assert "the evidence is gone" in later.stderr


def test_a_redaction_deletes_the_minds_evidence_and_no_others(install, api):
    (mind, _, found), (other, _, kept) = diagnosed(api), diagnosed(api)
    [alert] = mind.items("/events", type="observation_received")

    with install.client() as client:
        client.redact(mind.name, reason="asked", target_id=alert["id"], wait="settled")

    counted = "SELECT count(*) FROM executor.evidence WHERE mind = $1"
    url = install.secrets.database_url_of("admin")
    eventually(lambda: sql(url, counted, mind.name) == [(0,)], "the deletion")
    problem(mind.request("GET", f"/investigations/{found['id']}/evidence"), 404)
    assert answer(other.request("GET", f"/investigations/{kept['id']}/evidence"))["alerts"]


def test_the_store_drops_a_minds_oldest_evidence_past_its_bound_and_reads_in_parts(install):
    content = random.Random(1).randbytes(1000)

    async def run():
        async with Database.open(install.secrets.database_url_of("admin"), "executor") as database:
            store = EvidenceStore(database, max_bytes=2500)
            for id in "abc":
                await store.put("bounded", id, "digest", content)
            return [await store.get("bounded", id, "digest", 900, 500) for id in "abc"]

    assert asyncio.run(run()) == [None, content[900:], content[900:]]
