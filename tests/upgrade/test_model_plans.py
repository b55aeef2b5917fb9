"""The first release had a model plan for an incident itself. Its logs go on under this one."""

import asyncio
import os
import pickle
import subprocess
import sys

import pytest

from tests.support.minds import WORKER, Minds, running_minds, virtually
from tests.support.models import Model, plan, services_with
from tests.upgrade.releases import RELEASES, is_at_hand, unpack

pytestmark = pytest.mark.slow
# It stops with one plan awaiting approval, and another awaiting the model.
_RECORD = """
import pickle, sys
from noema_core.memory.virtual_time import run_virtually
from tests.support.minds import WORKER, keep_workers_up
from tests.support.models import Model, minds_with, plan

async def record():
    look = {"capability": "service.status", "parameters": {"service": WORKER}}
    (model := Model()).script(plan(look), plan(look | {"capability": "service.restart"}))
    async with minds_with(model) as minds:
        duties = [keep_workers_up(runbook=[])]
        await minds.configure(models={"plan": "planner"}, responsibilities=duties)
        await minds.alert()
        model.takes_s = 30
        await minds.alert(subject="atlas-queue")
        log = [(each.subject, each.data, each.attempt) for each in minds.log.messages]
        with open(sys.argv[1], "wb") as file:
            pickle.dump((log, dict(minds.keys.blocks)), file)

run_virtually(record())
"""


@pytest.fixture
def recorded(tmp_path):
    if not is_at_hand(RELEASES[0]):
        pytest.skip("the release is not in git's history here")
    folder, file = tmp_path / "release", tmp_path / "log"
    variables = os.environ | unpack(RELEASES[0], folder, "tests/support", "examples")
    subprocess.run([sys.executable, "-c", _RECORD, file], cwd=folder, env=variables, check=True)
    return pickle.loads(file.read_bytes())


@virtually
async def test_plans_that_a_model_made_or_was_making_are_carried_on(recorded):
    (log, keys), model = recorded, Model()
    restart = {"capability": "service.restart", "parameters": {"service": "atlas-queue"}}
    model.otherwise = plan(restart)

    class Upgraded(Minds):
        async def __aenter__(self):
            await asyncio.sleep(1)
            self.keys.blocks.update(keys)
            for subject, data, attempt in log:
                await self.log.append(*subject.split(".")[3:], data, attempt, None)
            self._inputs = len(log)
            return await super().__aenter__()

    async with running_minds(kind=Upgraded, services=services_with(model)) as minds:
        await minds.wait("10s")
        first, second = await minds.items("approvals", status="pending")
        assert (first["target"], second["target"]) == (WORKER, "atlas-queue")

        await minds.approve(first)
        await minds.wait("1m")
        assert minds.workers.restarts == {WORKER: 1}
        assert {each["strategy"] for each in await minds.items("plans")} == {"model"}
