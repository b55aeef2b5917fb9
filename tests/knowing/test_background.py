import pytest

from noema_core.events.system import CommandRefused
from tests.support.minds import in_memory, said

NIGHTLY = [
    "The nightly backup of the ledger failed with a timeout.",
    "The nightly backup of the ledger failed with a timeout again.",
    "Nightly backup of the ledger failed, timeout.",
]
LOOSELY_ALIKE = [
    "The cache cluster lost memory during the sale.",
    "Search latency rose during the sale because of the cache cluster.",
]


@in_memory
async def test_three_like_episodes_become_one_semantic_memory_though_they_are_days_apart(minds):
    await minds.configure()
    await minds.say("The office has new chairs.")
    for text in NIGHTLY:
        assert await minds.items("memories", kind="semantic") == []
        await minds.say(text)
        await minds.wait("1d")
    await minds.say(NIGHTLY[0])
    await minds.wait("1d")

    digest = await minds.only("memories", kind="semantic")
    episodes = {each["id"]: each["content"] for each in await minds.items("memories")}
    assert sorted(episodes[id] for id in digest["derived_from"]) == sorted(NIGHTLY)
    assert len(await minds.items("relations", source_id=digest["id"], relation="derived_from")) == 3

    await minds.correct("retract", digest["derived_from"][0])
    assert await minds.statuses("memories", kind="semantic") == ["retracted"]


@in_memory
async def test_consolidation_keeps_to_its_budget_says_so_and_goes_on_later(minds):
    await minds.configure(configuration={"consolidation_budget": 3})
    await minds.tell(*map(said, ["Chairs came.", "Lunch is late.", "It rains.", *NIGHTLY]))

    await minds.wait("7h")
    assert await minds.items("memories", kind="semantic") == []
    assert (await minds.only("warnings"))["check"] == "budget_pressure"

    await minds.wait("7h")
    assert len(await minds.items("memories", kind="semantic")) == 1


@in_memory
async def test_groups_that_one_run_has_no_room_for_are_consolidated_by_the_next(minds, monkeypatch):
    monkeypatch.setattr("noema_cognition.searcher._MAX_GROUPS", 1)
    await minds.configure(configuration={"consolidation_budget": 7})
    await minds.tell(*map(said, [*NIGHTLY, *["The queue is stuck."] * 4, "It rains."]))

    await minds.wait("7h")
    assert "4 times: The queue" in (await minds.only("memories", kind="semantic"))["content"]

    await minds.wait("7h")
    assert len(await minds.items("memories", kind="semantic")) == 2


@in_memory
async def test_repeated_corrections_become_one_lesson_and_a_single_one_does_not(minds):
    await minds.configure()
    for subject, part in (("pump", "valve"), ("pump", "seal"), ("tank", "lid")):
        await minds.state(subject, "has", part)
        await minds.correct("wrong", (await minds.only("beliefs", value=part))["id"])

    await minds.wait("13h")
    await minds.work("reflection")

    lesson = await minds.only("memories", kind="procedural")
    assert "2 times about pump" in lesson["content"]
    assert (lesson["epistemic_kind"], lesson["trust"]) == ("inference", "user")


@in_memory
async def test_dreaming_is_off_unless_it_is_turned_on(minds):
    await minds.configure()
    await minds.tell(*map(said, LOOSELY_ALIKE))
    await minds.wait("3d")
    await minds.work("dreaming")

    assert await minds.items("beliefs", kind="hypothesis") == []
    assert [each.status for each in await minds.payloads(CommandRefused)] == [409]


@pytest.mark.lengthy
@pytest.mark.parametrize("trust", ["operator", "low"])
@in_memory
async def test_a_dream_links_memories_and_guesses_weakly_and_never_acts(minds, trust):
    await minds.configure(configuration={"dreaming": True})
    await minds.tell(*(said(text, trust=trust) for text in LOOSELY_ALIKE))
    await minds.wait("2d")
    for _ in range(20):
        await minds.work("dreaming")

    guess = await minds.only("beliefs", predicate="may be connected with")
    assert (guess["status"], guess["evidence"][0]["trust"]) == ("hypothesis", trust)
    assert guess["score"] <= 0.35
    assert len(await minds.items("relations", relation="similar_to")) == 1
    assert [each["origin"] for each in await minds.items("wants")] == ["dream"] * (trust != "low")
    assert await minds.items("intentions") == await minds.items("approvals") == []


@in_memory
async def test_work_cut_short_by_a_pause_is_finished_afterwards(minds):
    await minds.configure()
    await minds.tell(*map(said, NIGHTLY))
    await minds.pause()
    await minds.work("consolidation")
    await minds.wait("1d")
    assert await minds.items("memories", kind="semantic") == []

    await minds.resume()

    assert len(await minds.items("memories", kind="semantic")) == 1


@in_memory
async def test_questions_about_one_claim_are_neither_summed_up_nor_dreamt_of(minds):
    await minds.configure(configuration={"dreaming": True})
    await minds.say("The cache leaks memory.")
    for _ in range(3):
        await minds.say("Does the cache leak memory?")
        await minds.say("What do you know about the cache?")
        await minds.wait("2d")

    assert await minds.items("memories", kind="semantic") == []
    assert await minds.statuses("beliefs") == ["tentative"]
