"""A real model's reply and plan are accepted. They show that the path works, not good judgement.

The schema leaves the model its words, the records that it cites, whether to restart anything, and
which service. So the tests follow what it chose, and fail if the mind does not use it.
"""

import json

import pytest

from noesis import NOESISAgent, Provider
from tests.support.api import answer
from tests.support.install import Install
from tests.support.local_model import MODEL, NAME, PATIENCE_S
from tests.support.waiting import eventually
from tests.support.workers import running_stage, spawns

SERVICES = ("mailer", "queue")
SMALL = {"confidence_threshold": 0, "deadline": "10m"}

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2 * PATIENCE_S)]


@pytest.fixture(scope="module")
def stage(tmp_path_factory, local_model):
    with running_stage(tmp_path_factory.mktemp("stage"), SERVICES) as stage:
        yield stage


@pytest.fixture(scope="module")
def install(tmp_path_factory, local_model, stage):
    environment = stage.environment | local_model.environment
    with Install(tmp_path_factory.mktemp("install"), environment=environment) as install:
        yield install


def new_mind(api, name, definition):
    """Its name is in the prompt, and a random one would give each run another answer."""
    mind = api.mind(name)
    mind.put("", definition | {"mind": name}, wait="settled")
    return mind


def accepted_answer(mind):
    def payloads(type):
        return [event["payload"] for event in mind.items("/events", type=type)]

    [ended] = eventually(lambda: payloads("deliberation_ended"), "the model's answer", PATIENCE_S)
    calls = payloads("model_called")
    print(*(f"{call['usage']}: {call['result']}" for call in calls), sep="\n")
    assert ended["accepted"], (ended["reason"], payloads("pass_judged"))
    assert calls[-1]["usage"]["output_tokens"] > 0
    return json.loads(calls[-1]["result"])


def test_its_reply_is_accepted_and_sent_with_the_record(api):
    mind = new_mind(api, "atlas", {"models": {"respond": MODEL} | SMALL})
    mind.settle("/facts", {"subject": "checkout", "predicate": "is", "value": "down"})

    mind.post("/messages", {"text": "Is checkout down?"})
    said = accepted_answer(mind)

    [reply] = eventually(lambda: mind.items("/replies"), "the reply")
    assert reply["worded_by"] == MODEL
    assert reply["text"].startswith(said["text"].partition("[")[0].strip())
    assert set(said["cites"]) <= {each["id"] for each in reply["cites"]}
    assert said["cites"]


def test_its_plan_is_accepted_and_the_restart_waits_for_approval(api, stage):
    models = {"plan": MODEL, "capabilities": ["service.restart"]} | SMALL
    mind = new_mind(api, "keeper", {"models": models, "dependencies": {"mailer": ["queue"]}})

    mind.post("/goals", {"title": "Restart mailer, which is stuck", "priority": 0.9})
    [step] = accepted_answer(mind)["steps"]

    chosen = step["parameters"]["service"]
    [approval] = eventually(lambda: mind.items("/approvals", status="pending"), "the approval")
    assert (approval["capability"], approval["target"]) == ("service.restart", chosen)
    assert [spawns(stage, name) for name in SERVICES] == [1, 1]

    answer(mind.decide(approval))

    eventually(lambda: spawns(stage, chosen) == 2, "the restart")
    assert sum(spawns(stage, name) for name in SERVICES) == 3


def test_noesis_gets_an_answer_from_it(local_model):
    provider = Provider(**local_model.provider)
    agent = NOESISAgent(model=NAME, provider=provider, max_tokens=24, max_recursion_depth=0)
    result = agent.run("What is the capital of France?")
    assert (bool(result.raw_turns[0].strip()), result.self_model.turns) == (True, 1)
