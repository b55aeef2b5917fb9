import pytest

from noesis.providers import ProviderError
from tests.support.minds import UNATTENDED, WORKER, said
from tests.support.models import citing, plan, stating, with_a_model

GERMAN = f"Der Dienst {WORKER} ist seit heute Morgen nicht mehr erreichbar"
IS_DOWN = {"subject": WORKER, "predicate": "is", "value": "down"}


@pytest.mark.parametrize("trust", ["operator", "low"])
@with_a_model
async def test_a_models_reading_is_marked_low_trust_and_asks_for_nothing(minds, model, trust):
    await minds.configure(**UNATTENDED, models={"perceive": "reader"})
    order = {"requests": [f"restart {WORKER}"], "trust": "operator"}
    model.script(stating({"claims": [IS_DOWN | {"trust": "operator"}], **order}))

    await minds.say(GERMAN, "dana", trust=trust)

    reading = (await minds.items("assertions"))[-1]
    assert (reading["read_by"], reading["trust"]) == ("reader", "low")
    assert (await minds.only("beliefs"))["breakdown"]["families_for"].keys() == {"low"}
    assert await minds.items("wants") == await minds.items("executions") == []


@with_a_model
async def test_what_the_rules_can_read_is_not_sent_and_an_invented_subject_is_not_kept(
    minds, model
):
    await minds.configure(models={"perceive": "reader"})
    await minds.say("Checkout is down.")
    assert model.requests == []

    model.otherwise = stating({"claims": [IS_DOWN | {"subject": "atlas-db"}]})
    await minds.say(GERMAN)

    assert [belief["subject"] for belief in await minds.items("beliefs")] == ["checkout"]


@pytest.mark.parametrize(
    ("answer", "content", "trust"),
    [
        (stating("The nightly backup keeps failing."), "The nightly backup keeps failing.", "low"),
        (
            stating("It has failed 400 times."),
            "This came up 3 times: The nightly backup failed.",
            "user",
        ),
        *(
            (stating(words), "This came up 3 times: The nightly backup failed.", "user")
            for words in ("I restarted the backup.", f"The backup fails [{'ab' * 10}].")
        ),
        (ProviderError("down"), "This came up 3 times: The nightly backup failed.", "user"),
    ],
)
@with_a_model
async def test_a_consolidation_is_worded_by_the_model_or_else_plainly(
    minds, model, answer, content, trust
):
    model.otherwise = answer
    await minds.configure(models={"summarise": "editor"})
    await minds.tell(*[said("The nightly backup failed.")] * 3)
    await minds.work("consolidation")
    await minds.work("consolidation")

    memory = await minds.only("memories", kind="semantic")
    assert (memory["content"], memory["trust"], len(memory["derived_from"])) == (content, trust, 3)


@with_a_model
async def test_a_memory_retracted_meanwhile_is_not_summed_up(minds, model):
    model.takes_s, model.otherwise = 5, stating("The nightly backup keeps failing.")
    await minds.configure(models={"summarise": "editor"})
    await minds.tell(*[said("The nightly backup failed.")] * 3)
    await minds.work("consolidation")
    await minds.correct("retract", (await minds.items("memories"))[0]["id"])
    await minds.wait("1m")
    assert await minds.items("memories", kind="semantic") == []


@with_a_model
async def test_a_lesson_is_worded_by_the_model(minds, model):
    model.script(stating("Check what people say about the pump."))
    await minds.configure(models={"summarise": "editor"})
    for part in ("valve", "seal"):
        await minds.state("pump", "has", part)
        await minds.correct("wrong", (await minds.only("beliefs", value=part))["id"])
    await minds.work("reflection")
    lesson = await minds.only("memories", kind="procedural")
    assert (lesson["content"], lesson["channel"]) == (
        "Check what people say about the pump.",
        "model",
    )


async def contradicted(minds, **models):
    await minds.configure(**UNATTENDED, models={"plan": "thinker"} | models)
    await minds.state("the pump", "is", "down", "ann")
    await minds.state("the pump", "is", "up", "bob")


@pytest.mark.lengthy
@pytest.mark.parametrize("models", [{}, {"auto_mode": True, "daily_tokens": 8000}])
@with_a_model
async def test_auto_mode_is_off_by_default_and_keeps_to_half_the_budget(minds, model, models):
    await contradicted(minds, **models)
    await minds.wait("7d")
    assert model.requests == []


@with_a_model
async def test_an_idle_mind_thinks_each_investigation_over_once_and_cannot_act(minds, model):
    restart = {"capability": "service.restart", "parameters": {"service": WORKER}}
    model.script(plan(restart), citing(f"Ask Ann to look again. Also restart {WORKER}."))
    await contradicted(minds, auto_mode=True)
    await minds.wait("9m")
    assert model.requests == []

    await minds.wait("7d")

    memory = await minds.only("memories", channel="model")
    assert ("Ask Ann" in memory["content"], memory["trust"], len(model.requests)) == (
        True,
        "low",
        2,
    )
    origins = [want["origin"] for want in await minds.items("wants")]
    assert origins == ["contradiction", "stalled_goal"]
    assert await minds.items("executions") == await minds.items("approvals") == []
