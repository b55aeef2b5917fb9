import pytest

from noema_core.events.deliberation import BreakerOpened
from noesis.providers import ProviderError
from tests.support.minds import MIND, UNATTENDED, WORKER, said, virtually
from tests.support.models import Model, citing, minds_with, with_a_model
from tests.support.pasts import fork

EVERY_ROLE = dict.fromkeys(("respond", "plan", "perceive", "summarise"), "any")
WORDED = "It is.\nOn record: I believe \u201ccheckout is down\u201d (tentative, 0.59, from ann)."


async def ask(minds, mind=MIND):
    return (await minds.say("Is checkout down?", mind=mind))["text"]


async def knowing(minds, mind=MIND, **models):
    await minds.configure(mind, models={"respond": "any"} | models)
    await minds.state("checkout", "is", "down", mind=mind)


@with_a_model
async def test_an_idle_week_costs_no_call_and_a_bounded_number_of_events(minds, model):
    model.otherwise = citing("It is.")
    await knowing(minds, **EVERY_ROLE, auto_mode=True)
    await ask(minds)
    calls, events = len(model.requests), len(await minds.events())

    await minds.wait("7d")

    assert len(model.requests) == calls
    assert len(await minds.events()) - events <= 6


@with_a_model
async def test_repeated_errors_open_a_breaker_that_outlasts_a_crash_and_closes_again(minds, model):
    await knowing(minds)
    model.otherwise = ProviderError("the model's provider answered 500")
    replies = [await ask(minds) for _ in range(4)]
    await minds.crash("cognition")
    minds.start("cognition")
    assert "keeps failing" in replies[-1]
    assert "keeps failing" in await ask(minds)
    assert len(model.requests) == 3

    await minds.wait("61s")
    await ask(minds)
    first, second = await minds.events(BreakerOpened)
    assert second.payload.until - second.at == 2 * (first.payload.until - first.at)

    model.otherwise = citing("It is.")
    await minds.wait("2m")
    assert await ask(minds) == WORDED


@with_a_model
async def test_a_minds_budget_survives_a_restart_and_is_new_the_next_day(minds, model):
    model.otherwise = citing("It is.")
    await knowing(minds, daily_tokens=7000)
    assert [await ask(minds) for _ in range(3)] == [WORDED] * 3
    await minds.crash("cognition")
    minds.start("cognition")

    assert "budget of tokens is spent" in await ask(minds)
    assert (await minds.only("spend"))["tokens"] == 3000
    assert len(await minds.items("warnings", check="budget_pressure")) == 1

    await minds.wait("12h")
    assert await ask(minds) == WORDED


@virtually
async def test_the_budget_for_all_minds_survives_a_restart_too():
    model = Model()
    model.otherwise = citing("It is.")
    async with minds_with(model, model_daily_tokens=8000) as minds:
        for mind in ("atlas", "borealis"):
            await knowing(minds, mind)
        while await ask(minds, "atlas") == WORDED:
            assert len(model.requests) < 8
        await minds.wait("1s")
        await minds.crash("cognition")
        minds.start("cognition")

        assert "for all minds is spent" in await ask(minds, "borealis")
        assert model.requests
        assert await minds.payloads(BreakerOpened) == []


@with_a_model
async def test_a_fork_does_not_count_its_parents_spending_again(minds, model):
    model.otherwise = citing("It is.")
    await knowing(minds)
    await ask(minds)
    await fork(minds, "twin")

    assert await minds.items("spend", "twin") == []
    assert (await minds.only("spend"))["tokens"] == 1000


@with_a_model
async def test_a_model_that_hangs_is_given_up_on_at_the_deadline(minds, model):
    model.takes_s = 10_000
    await knowing(minds, deadline="20s")
    await minds.say("Is checkout down?")
    await minds.wait("19s")
    assert await minds.items("replies") == []
    await minds.wait("2s")
    assert "did not answer in time" in (await minds.only("replies"))["text"]
    assert (await minds.only("spend"))["tokens"] > 2048, "the prompt, and the longest answer"


@pytest.mark.slow
@virtually
async def test_slow_calls_are_capped_and_hold_up_no_other_minds_incident_or_search():
    model = Model()
    model.takes_s, model.otherwise = 10, citing("It is.")
    async with minds_with(model, model_concurrency=4) as minds:
        for number in range(40):
            await knowing(minds, mind := f"chatty-{number}")
            await minds.tell(*[said("Is checkout down?")] * 3, mind=mind)
        await minds.configure(**UNATTENDED)

        await minds.alert()

        assert minds.workers.restarts == {WORKER: 1}
        assert await minds.statuses("incidents") == ["fulfilled"]
        assert await minds.say("What did Mira say?")
        assert len(model.requests) == 4


@with_a_model
async def test_one_providers_errors_do_not_stop_calls_to_another(minds, model):
    await knowing(minds, respond="local/any")
    model.otherwise = ProviderError("the model's provider could not be reached")
    assert "keeps failing" in [await ask(minds) for _ in range(4)][-1]

    model.otherwise = citing("It is.")
    await minds.configure(models={"respond": "cloud/any"})
    assert await ask(minds) == WORDED
    await minds.configure(models={"respond": "local/any"})
    assert "keeps failing" in await ask(minds)
