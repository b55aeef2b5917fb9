import pytest

from tests.support.minds import in_memory
from tests.support.pasts import places_of, redact


async def ask(minds, text):
    return (await minds.say(text, "zoe"))["text"]


@pytest.mark.parametrize(
    "correction",
    [
        "No, the ledger team owns billing, not the payments team.",
        "The ledger team owns billing now.",
        "Billing has been handed over to the ledger team.",
        "Oops, billing belongs to the ledger team.",
    ],
)
@in_memory
async def test_a_correction_replaces_the_speakers_own_statement_and_links_to_it(minds, correction):
    await minds.configure()
    await minds.say("The payments team owns the billing service.")
    await minds.say("The payments team owns refunds. The ledger team owns payroll.")

    reply = await minds.say(correction)

    assert reply["text"].startswith("I have set aside what you said before: \u201cThe payments")
    old = await minds.only("beliefs", status="superseded")
    [new] = [each for each in await minds.items("beliefs") if each["id"] == old["superseded_by"]]
    assert "ledger team" in new["proposition"]
    assert "payments team owns" not in await ask(minds, "Who owns billing?")
    assert "owns the billing service" not in await ask(minds, "What did Ann say about billing?")
    assert "payments" in await ask(minds, "Who owns refunds?")


@in_memory
async def test_nobody_corrects_another_person_and_an_addition_corrects_nothing(minds):
    await minds.configure()
    await minds.say("Billing uses PostgreSQL.", trust="operator")
    await minds.say("Correction: billing uses MySQL, not PostgreSQL.", "bob")
    await minds.say("Correction: billing uses MySQL, not PostgreSQL.")
    await minds.say("Actually, billing also uses Redis.", trust="operator")
    await minds.say("Actually, checkout uses PostgreSQL.", trust="operator")

    assert "Billing uses PostgreSQL" in await ask(minds, "What does billing use?")


@pytest.mark.parametrize("correction", ["No, we deploy on Thursdays at 10:00.", "Scratch that."])
@in_memory
async def test_a_statement_that_made_no_belief_is_corrected_too(minds, correction):
    await minds.configure()
    await minds.say("We deploy on Tuesdays at 10:00.")
    assert "Tuesdays" in await ask(minds, "When do we deploy?")

    await minds.say(correction)

    assert "Tuesdays" not in await ask(minds, "When do we deploy?")


@pytest.mark.parametrize(
    "messages",
    [
        ["Oops, I meant Valkey."],
        ["Scrap that, cart runs on Valkey."],
        ["Cart no longer uses Redis. It uses Valkey."],
        ["Cart switched from Redis to Valkey."],
        ["What does cart use?", "No, it uses Valkey."],
        ["I meant Memcached.", "Make that Valkey."],
    ],
)
@in_memory
async def test_a_correction_that_leaves_words_out_is_given_in_the_statements_place(minds, messages):
    await minds.configure()
    await minds.say("The shop team owns cart.", trust="operator")
    await minds.say("Cart uses Redis.", trust="operator")
    for text in messages:
        reply = await minds.say(text, trust="operator")

    assert reply["text"].startswith("I have set aside")
    answer = await ask(minds, "What does cart use?")
    assert "Valkey" in answer
    assert not any(each in answer for each in ("Cart uses Redis", "Memcached", "owns"))
    assert "shop team" in await ask(minds, "Who owns cart?")


@in_memory
async def test_the_statement_that_is_most_like_the_correction_is_the_one_set_aside(minds):
    await minds.configure()
    await minds.say("The shop team owns cart.")
    await minds.say("Cart uses Redis.")
    await minds.say("My mistake, cart is with the web team.")

    assert "web team" in await ask(minds, "Who owns cart?")
    assert (await ask(minds, "Which datastore has cart got?")).startswith(
        "I believe \u201cCart uses"
    )


@in_memory
async def test_an_apology_or_another_topic_takes_nothing_back(minds):
    await minds.configure()
    for text in (
        "Sorry, I was at lunch.",
        "No, thanks.",
        "My bad, search is slow.",
        "My error budget.",
    ):
        await minds.say("Cart uses Redis.")
        assert "set aside" not in (await minds.say(text))["text"]


@in_memory
async def test_a_retracted_statement_is_not_given_again(minds):
    await minds.configure()
    await minds.say("Cart uses Redis.")
    await minds.correct("retract", (await minds.only("memories", kind="episodic"))["id"])

    for question in ("What does cart use?", "What do you know about cart?"):
        assert "Redis" not in await ask(minds, question)


@in_memory
async def test_a_redaction_reaches_what_a_correction_repeats(minds):
    await minds.configure()
    told = await minds.say("We feed the zebrafish on Mondays.")
    await minds.say("Sorry, Fridays, not Mondays.")
    assert "Fridays" in await ask(minds, "When do we feed them?")

    await redact(minds, target_id=told["observation_id"])

    assert not await places_of(minds, "zebrafish")


@in_memory
async def test_what_was_marked_wrong_is_given_from_neither_beliefs_nor_memories(minds):
    await minds.configure()
    await minds.say("The payments team owns billing.")
    belief = await minds.only("beliefs")

    await minds.correct("wrong", belief["id"])
    for question in ("Who owns billing?", "What do you remember about billing?"):
        assert await ask(minds, question) == "I don't know."

    await minds.correct("confirm", belief["id"])
    assert "payments" in await ask(minds, "What do you remember about billing?")


@in_memory
async def test_a_no_in_answer_to_someone_else_takes_nothing_back(minds):
    await minds.configure()
    await minds.say("The failover drill has been put off", "ann", conversation="team")
    await minds.say("Did you see the new dashboard?", "bob", conversation="team")

    answer = "Nope, I have not been there yet. What does it show?"
    await minds.say(answer, "ann", conversation="team")

    assert await minds.items("events", type="statement_corrected") == []
