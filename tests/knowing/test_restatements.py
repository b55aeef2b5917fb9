import pytest

from tests.support.minds import in_memory


async def ask(minds, text):
    return (await minds.say(text, "zoe"))["text"]


@pytest.mark.parametrize(
    "correction",
    [
        "No, the ledger team owns billing, not the payments team.",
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
