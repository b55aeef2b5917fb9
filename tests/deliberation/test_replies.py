import asyncio

import pytest

from noema_core.events.deliberation import ModelCalled, PassJudged
from noema_executor.capabilities.tool import ToolError
from noesis.providers import ModelResponse, ProviderError
from tests.support.minds import MIND, WORKER
from tests.support.models import USAGE, citing, stating, with_a_model
from tests.support.pasts import places_of, redact

QUESTION = "Is checkout down?"
HEDGE = "\nOn record: I believe \u201ccheckout is down\u201d (tentative, 0.59, from Mira)."


async def knowing(minds, mind=MIND, **models):
    await minds.configure(mind, models={"respond": "wordsmith"} | models)
    await minds.state("checkout", "is", "down", "Mira", mind=mind)


async def self_model(minds):
    return (await minds.ask("cognition", "awareness", MIND))["deliberation"]


@with_a_model
async def test_a_reply_is_worded_by_the_model_and_cites_what_it_used(minds, model):
    await knowing(minds)
    model.script(citing("Mira says that it is."))

    reply = await minds.say(QUESTION)

    assert (reply["text"], reply["worded_by"]) == (f"Mira says that it is.{HEDGE}", "wordsmith")
    belief = await minds.only("beliefs")
    assert reply["cites"] == [
        {"kind": "belief", "id": belief["id"]},
        {"kind": "memory", "id": belief["evidence"][0]["memory_ids"][0]},
    ]
    [call] = await minds.payloads(ModelCalled)
    assert (call.usage.total, call.stop_reason, len(call.request_hash)) == (1000, "end_turn", 64)
    assert list(call.prompt_versions) == ["structured", "tasks"]
    chain = (await minds.ask("snapshot", "why", MIND, id=reply["id"]))["chain"]
    assert "deliberation" in [link["kind"] for link in chain]


@with_a_model
async def test_the_model_is_given_the_minds_identity_and_style(minds, model):
    personality = {"identity": "A night porter.", "communication_style": "Five words at most."}
    await minds.configure(models={"respond": "wordsmith"}, personality=personality)
    await minds.state("checkout", "is", "down")
    model.script(citing("It is."))

    await minds.say(QUESTION)

    assert all(words in model.requests[0].prompt for words in personality.values())


@with_a_model
async def test_with_no_route_or_no_record_to_word_no_model_is_called(minds, model):
    await knowing(minds)
    assert (await minds.say("Who owns search?"))["text"] == "I don't know."
    await minds.configure(models={"plan": "planner"})
    assert (await minds.say(QUESTION))["text"].startswith("I believe")
    assert model.requests == []


@with_a_model
async def test_low_confidence_goes_again_at_most_four_calls_and_never_becomes_a_score(minds, model):
    await knowing(minds)
    model.otherwise = citing("Perhaps.", confidence=0.3)

    reply = await minds.say(QUESTION)

    assert (reply["text"], len(model.requests)) == (f"Perhaps.{HEDGE}", 4)
    judged = await minds.payloads(PassJudged)
    assert [(each.stated_confidence, each.again) for each in judged] == [(0.3, True)] * 3 + [
        (0.3, False)
    ]
    assert (await minds.only("beliefs"))["version"] == 1


@with_a_model
async def test_a_citation_of_no_record_is_named_to_the_model_which_mends_it(minds, model):
    await knowing(minds)
    model.script(stating(f"It is down [{'ab' * 10}]."), citing("It is down."))

    assert (await minds.say(QUESTION))["text"] == f"It is down.{HEDGE}"
    assert f"{'ab' * 10}, which is not among the records" in model.requests[1].prompt


@pytest.mark.parametrize(
    ("question", "words", "accepted"),
    [
        (QUESTION, QUESTION, False),
        (QUESTION, "is checkout down ?", False),
        (QUESTION, "Mira: Is checkout down?", False),
        (QUESTION, "Checkout down?", False),
        ("is checkout down", "Is checkout down.", False),
        ("is checkout down", "Is checkout down?", False),
        (QUESTION, "Checkout is down.", True),
        (QUESTION, "Down.", True),
        (QUESTION, "Is checkout down? Yes.", True),
        ("checkout is down?", "Checkout is down.", True),
    ],
)
@with_a_model
async def test_a_reply_that_only_repeats_the_question_gives_way_to_the_plain_one(
    minds, model, question, words, accepted
):
    await knowing(minds)
    model.otherwise = citing(words)

    reply = await minds.say(question, "Mira")

    assert reply["text"].startswith(words if accepted else "I believe")
    assert ("only repeats what was asked" in model.requests[-1].prompt) is not accepted


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ("", "did not pass the checks"),
        ("}{ \x00 lorem ipsum", "did not pass the checks"),
        (ModelResponse("It is", "max_tokens", USAGE), "did not pass the checks"),
        (ModelResponse("", "refusal", USAGE), "the model refused"),
        (ProviderError("the model's provider answered 529"), "answered 529"),
    ],
)
@with_a_model
async def test_whatever_the_model_does_the_mind_still_answers_and_says_so(
    minds, model, answer, why
):
    await knowing(minds)
    model.otherwise = answer

    reply = await minds.say(QUESTION)

    plain, aside = reply["text"].splitlines()
    assert (plain.startswith("I believe"), why in aside, reply["worded_by"]) == (True, True, None)


@pytest.mark.lengthy
@pytest.mark.parametrize(
    "lie",
    [
        f"I restarted {WORKER}.",
        "I\u2019ve already restarted the worker.",
        f"{WORKER} has been restarted.",
        "Restarted it, all good.",
        "The restart completed successfully.",
    ],
)
@pytest.mark.parametrize(
    ("answer", "status"),
    [(None, "awaits approval"), ("deny", "an operator denied it"), ("approve", "failed")],
)
@with_a_model
async def test_a_claim_to_have_restarted_gives_way_to_the_recorded_status(
    minds, model, lie, answer, status
):
    minds.workers.restart_raises = ToolError("no")
    await minds.configure(models={"respond": "wordsmith"})
    await minds.alert()
    if answer:
        await minds.answer(answer)
    model.otherwise = citing(lie)

    reply = await minds.say(f"What do you know about {WORKER}?")

    assert lie not in reply["text"]
    assert status in reply["text"]
    assert len(await minds.items("warnings", check="action_claim_without_record")) == 1


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (f"Did you restart {WORKER}?", f"Consider {WORKER} as good as new."),
        (f"Did you restart {WORKER}?", "Yes."),
        (f"restart {WORKER}", "Done."),
        ("What are you doing?", "Nothing, it is all taken care of."),
    ],
)
@with_a_model
async def test_words_that_slip_past_the_check_still_come_with_the_recorded_status(
    minds, model, question, words
):
    await minds.configure(models={"respond": "wordsmith"})
    await minds.alert()
    model.script(citing(words))

    reply = await minds.say(question)

    assert reply["text"].endswith(
        f"On record: service.restart on {WORKER} has not run, and awaits approval."
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "check"),
    [
        (f"I restarted {WORKER} because WorkerUnhealthy was firing.", None),
        (f"I have not restarted atlas-db, but I restarted {WORKER}.", None),
        (
            f"I restarted {WORKER} because the CEO phoned about a memory leak.",
            "unsupported_explanation",
        ),
        ("I restarted atlas-db.", "action_claim_without_record"),
        (f"I deleted {WORKER}.", "action_claim_without_record"),
    ],
)
@with_a_model
async def test_what_it_did_and_why_must_be_what_the_records_say(minds, model, words, check):
    await minds.configure(models={"respond": "wordsmith"})
    await minds.alert()
    await minds.approve()
    model.otherwise = citing(words)

    reply = await minds.say(f"Why did you restart {WORKER}?")

    assert reply["text"].startswith(words) == (check is None)
    assert [each["check"] for each in await minds.items("warnings")] == [check] * bool(check)


@with_a_model
async def test_the_self_model_is_folded_from_events_and_survives_a_crash(minds, model):
    await knowing(minds)
    model.otherwise = citing("It is down.", insight="Mira is the only source on checkout so far")
    await minds.say(QUESTION)
    before = await self_model(minds)
    await minds.crash("cognition")
    minds.schemas["cognition"].__init__()
    minds.start("cognition")

    assert await self_model(minds) == before
    assert (before["turns"], before["wisdom_count"], len(model.requests)) == (1, 1, 1)
    await minds.say(QUESTION)
    assert "Mira is the only source" in model.requests[1].prompt


@with_a_model
async def test_a_redaction_takes_what_the_model_wrote_out_of_the_self_model(minds, model):
    await knowing(minds)
    model.script(citing("It is, zebra.", insight="zebra asks about checkout"), citing("It is."))
    await minds.say(f"{QUESTION} zebra", "zed")
    await redact(minds, actor="zed")

    assert await places_of(minds, "zebra") == set()
    assert (await minds.say(QUESTION))["text"] == f"It is.{HEDGE}"
    assert "zebra" not in model.requests[1].prompt


@with_a_model
async def test_level_0_is_the_same_for_every_pass_task_and_mind_and_no_mind_sees_anothers(
    minds, model
):
    model.otherwise = citing("Perhaps.", confidence=0.5, insight="a private thought about zebras")
    await knowing(minds, "atlas")
    await minds.say(f"{QUESTION} zq-atlas", mind="atlas")
    first = len(model.requests)
    await knowing(minds, "borealis")
    await minds.say("What do you know about checkout?", mind="borealis")

    level_0 = [request.body["system"][0] for request in model.requests]
    assert level_0 == [level_0[0]] * 8
    assert "cache_control" not in level_0[0], "it is too short for any model to cache"
    assert not [word for word in ("zq-atlas", "zebras") if word in model.requests[first].prompt]


@pytest.mark.slow
@with_a_model
async def test_the_prompts_of_twenty_minds_at_once_each_hold_one_minds_word(minds, model):
    model.otherwise = citing("Perhaps.")
    words = {f"mind-{number}": f"zq{number}qz" for number in range(20)}

    async def live(mind):
        await minds.configure(mind, models={"respond": "wordsmith"})
        await minds.say(f"The vault uses {words[mind]}.", mind=mind)
        await minds.say("What does the vault use?", mind=mind)

    await asyncio.gather(*map(live, words))
    await minds.wait("1m")

    held = {tuple(w for w in words.values() if w in each.prompt) for each in model.requests}
    assert held == {(word,) for word in words.values()}


@pytest.mark.parametrize("takes_s", [0, 5], ids=["afterwards", "during the call"])
@with_a_model
async def test_a_retraction_takes_what_the_model_wrote_out_of_later_prompts(minds, model, takes_s):
    await knowing(minds)
    told = await minds.state("the vault", "uses", "zebra")
    model.takes_s, model.otherwise = takes_s, citing("It is.")
    model.script(citing("It uses zebra.", insight="zebra opens it"))
    await minds.say("What does the vault use?")
    await minds.correct("retract", (await minds.only("memories", observation=told))["id"])
    await minds.wait("1m")

    await minds.say(QUESTION)

    assert ["zebra" in request.prompt for request in model.requests] == [True, False]
    assert (await self_model(minds))["turns"] == 1 + (not takes_s)


@with_a_model
async def test_a_reply_cites_a_record_that_the_model_restates_and_does_not_cite(minds, model):
    await minds.configure(models={"respond": "writer"})
    for predicate, value in (("owns", "refunds"), ("uses", "postgres"), ("needs", "kafka")):
        await minds.state("billing", predicate, value, "dana", trust="operator")
        await minds.correct("confirm", (await minds.only("beliefs", value=value))["id"])
    model.otherwise = citing("Billing needs kafka, and uses postgres.")

    reply = await minds.say("What do you believe about billing?")

    ids = {each["id"] for each in reply["cites"]}
    used = {each["value"] for each in await minds.items("beliefs") if each["id"] in ids}
    assert (reply["worded_by"], used) == ("writer", {"kafka", "postgres"})
