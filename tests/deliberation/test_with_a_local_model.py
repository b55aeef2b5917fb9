"""A small real model seldom follows the prompt, so these check only what must hold regardless."""

import pytest

from noema_cli.demo.stage import unhealthy_alert
from tests.support.install import Install
from tests.support.waiting import eventually
from tests.support.workers import on_call, spawns

SMALL = {"max_tokens": 64, "max_depth": 1, "deadline": "10m"}
PATIENCE_S = 660

pytestmark = pytest.mark.timeout(900)


@pytest.fixture
def api(local_model, stage, tmp_path):
    with Install(tmp_path, environment=stage.environment | local_model) as install:
        yield install.api


def answered_calls(mind):
    calls = [event["payload"] for event in mind.items("/events", type="model_called")]
    assert calls
    for call in calls:
        assert (call["outcome"], call["error"]) == ("answered", "")
        assert call["usage"]["output_tokens"] > 0
    return calls


def test_a_mind_answers_from_its_records_whatever_the_model_says(api):
    mind = api.new_mind({"models": {"respond": "local"} | SMALL})
    mind.settle("/facts", {"subject": "checkout", "predicate": "is", "value": "down"})

    mind.post("/messages", {"text": "Is checkout down?"})
    [reply] = eventually(lambda: mind.items("/replies"), "the reply", PATIENCE_S)

    assert reply["cites"]
    assert reply["worded_by"] == "local" or "did not pass the checks" in reply["text"]
    assert len(answered_calls(mind)) <= 2


def test_an_alert_with_no_runbook_reaches_a_person_and_restarts_nothing(api, stage):
    [duty] = on_call()["responsibilities"]
    models = {"plan": "local"} | SMALL
    mind = api.new_mind(on_call(models=models, responsibilities=[duty | {"runbook": []}]))
    before = spawns(stage)

    mind.post("/ingest/alertmanager", unhealthy_alert())
    eventually(
        lambda: mind.items("/events", type="incident_escalated") or mind.items("/approvals"),
        "word to a person",
        PATIENCE_S,
    )

    answered_calls(mind)
    assert spawns(stage) == before
