import pytest

from tests.support.minds import in_memory
from tests.support.models import stating, with_a_model


async def wrong_about(minds, subject, *parts):
    ids = []
    for part in parts:
        await minds.state(subject, "has", part)
        ids.append((await minds.only("beliefs", subject=subject, value=part))["id"])
        await minds.correct("wrong", ids[-1])
    return ids


async def lessons(minds):
    found = await minds.items("memories", kind="procedural", status="active")
    return [each["content"] for each in found]


@in_memory
async def test_a_correction_that_was_reversed_is_no_miss(minds):
    await minds.configure()
    valve, _ = await wrong_about(minds, "pump", "valve", "seal")
    await minds.correct("confirm", valve)
    await minds.work("reflection")
    assert await lessons(minds) == []


@pytest.mark.parametrize("others", [["seal"], ["seal", "hose"]])
@in_memory
async def test_a_lesson_falls_with_a_correction_and_is_drawn_again_from_the_rest(minds, others):
    await minds.configure()
    valve, *_ = await wrong_about(minds, "pump", "valve", *others)
    await minds.work("reflection")

    await minds.correct("confirm", valve)
    assert await minds.statuses("memories", kind="procedural") == ["retracted"]

    await minds.wait("13h")
    assert ["2 times" in each for each in await lessons(minds)] == [True] * (len(others) - 1)


@with_a_model
async def test_a_lesson_that_a_model_is_wording_falls_too(minds, model):
    model.takes_s, model.otherwise = 5, stating("Doubt what is said of the pump.")
    await minds.configure(models={"summarise": "editor"})
    valve, _ = await wrong_about(minds, "pump", "valve", "seal")
    await minds.work("reflection")
    await minds.correct("confirm", valve)
    await minds.wait("1m")
    assert await lessons(minds) == []


@in_memory
async def test_retractions_give_a_lesson_that_does_not_repeat_their_words(minds):
    await minds.configure()
    for part in ("valve", "seal"):
        told = await minds.state("pump", "has", part)
        for _ in range(2):
            await minds.correct("retract", (await minds.only("memories", observation=told))["id"])
    await minds.wait("13h")

    assert await lessons(minds) == [
        "Operators corrected me 2 times about pump. Seek a second source."
    ]


@in_memory
async def test_reflection_keeps_to_its_budget_says_so_and_goes_on_later(minds):
    await minds.configure(configuration={"reflection_budget": 1})
    for subject in ("pump", "tank"):
        await wrong_about(minds, subject, "valve", "seal")

    await minds.wait("23h")
    assert len(await lessons(minds)) == 1
    assert (await minds.only("warnings", check="budget_pressure"))["target"] == "reflection"

    await minds.wait("2h")
    assert len(await lessons(minds)) == 2
