"""A proposal through the API, the client and the command line, on real servers."""

import asyncio
import json
from dataclasses import replace
from datetime import timedelta

import psutil
import pytest

from noema_app.wiring import Addresses
from noema_core.base.clock import wall_clock
from noema_core.base.names import random_id
from noema_core.client import errors, models
from noema_core.log.jetstream import JetStreamLog
from noema_core.postgres.key_blocks import codec_for
from noema_core.sandbox.virtual_time import run_virtually
from tests.autonomy.months import ASKING, RULE, three_fixes
from tests.support.api import problem
from tests.support.install import Install
from tests.support.minds import MIND, WORKER, keep_workers_up, running_minds

pytestmark = [pytest.mark.processes, pytest.mark.slow]

OTHER = "atlas-other"


async def hours_of_incidents():
    async with running_minds() as minds:
        await minds.configure(**ASKING)
        await three_fixes(minds)
        await three_fixes(minds, subject=OTHER)
        return await minds.commits(MIND)


async def copy_into(install, commits):
    addresses = Addresses(install.secrets.nats_url_of, install.secrets.database_url_of)
    async with addresses.nats("admin") as (_, client), addresses.database("snapshot") as keys:
        log, codec = await JetStreamLog.open(client), codec_for(keys)
        position = await log.head()
        for commit in commits:
            events = [replace(each, seq=0) for each in commit.events]
            data = await codec.encode(events, commit.through and position, commit.now)
            position = await log.append(MIND, commit.service, data, random_id(), None)


def give_past(install, commits):
    """Volition is stopped meanwhile, so that it decides nothing on a part of the past."""
    install.wait_until_ready()
    services = psutil.Process(install.connection.pids["volition"])
    services.suspend()
    try:
        asyncio.run(copy_into(install, commits))
    finally:
        services.resume()
    install.wait_until_ready()


@pytest.fixture
def install(tmp_path, stage):
    """A verdict takes ten minutes, so its mind has lived its past on the virtual clock."""
    commits = run_virtually(hours_of_incidents(), wall_clock() - timedelta(hours=9))
    with Install(tmp_path / "home", environment=stage.environment) as install:
        give_past(install, commits)
        yield install


def test_an_operator_reads_the_proof_and_adopts_or_dismisses(install, tmp_path):
    mind, file = install.api.mind(MIND), tmp_path / "atlas.json"
    file.write_text(json.dumps({"mind": MIND, "responsibilities": [keep_workers_up()]}))
    mind.settle("/messages", {"text": "Hello."})
    id, other = (each["id"] for each in mind.items("/proposals", status="open"))

    assert len(install.api.as_a("admin", minds=[MIND]).items("/proposals")) == 2
    assert install.api.as_a("admin", minds=[install.api.new_mind().name]).items("/proposals") == []
    with install.client() as client:
        read = [each.as_json() for each in client.records(MIND, models.Proposal)]
    assert read == mind.items("/proposals")

    assert id in install.run("proposals").stdout
    shown = install.run("proposals", MIND, id).stdout
    assert "\\n" not in shown
    assert "(3 ASK -> ALLOW)" in shown
    assert "it saves 3 approvals, and 24 minutes" in shown
    for verb in ("adopt", "dismiss"):
        problem(mind.as_a("user").request("POST", f"/proposals/{id}/{verb}"), 403)
        problem(mind.request("POST", f"/proposals/nothing/{verb}"), 404)

    patch = install.run("proposal", "adopt", MIND, id, "-f", str(file)).stdout
    assert json.dumps(RULE["target"]) in patch
    with install.client() as client:
        assert [each.target for each in client.rules(MIND)] == [WORKER]
        for again in (client.adopt_proposal, client.proof, client.dismiss_proposal):
            with pytest.raises(errors.Conflict, match="no longer open"):
                again(MIND, id)
        assert client.dismiss_proposal(MIND, other, note="Fix the leak.").reason == "Fix the leak."
    undone = install.run("apply", "-f", str(file)).stdout
    assert f"- rule of atlas: ALLOW service.restart on {WORKER}" in undone
