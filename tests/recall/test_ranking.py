from datetime import UTC, datetime, timedelta

import pytest

from noema_cognition.recall.periods import named_in
from tests.recall.shelf import MIND


def day(*parts):
    return datetime(*parts, tzinfo=UTC)


async def test_the_weighted_terms_add_up_to_the_score(shelf):
    shelf.remember("Is the pump leaking?", actor="ada", thread="t")
    shelf.remember("The pump leaked yesterday", actor="bo", thread="t")
    shelf.remember("When did Bo see the pump leak: the pump leak", trust="low")
    found = await shelf.recall.search(MIND, "When did Bo see the pump leak?", 10)
    weights, scores = found.retrieval["weights"], [item["score"] for item in found.items]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)
    for item in found.items:
        assert item["score"] == pytest.approx(sum(weights[n] * item["terms"][n] for n in weights))


async def test_without_a_model_the_result_says_so(shelf):
    retrieval = (await shelf.recall.search(MIND, "pump", 10)).retrieval
    assert retrieval["vectors"] is None
    assert retrieval["note"] == "text only: no embedding model is set"


async def test_an_answer_is_found_by_the_question_before_it(shelf):
    shelf.remember("Where is the spare key kept?", actor="ada", thread="t")
    shelf.remember("Under the stairs", actor="cy", thread="elsewhere")
    answer = shelf.remember("In the blue cabinet", actor="bo", thread="t")
    items = {item["id"]: item for item in await shelf.items("spare key")}
    assert len(items) == 2
    assert items[answer]["terms"]["reply"] == 1
    assert not items[answer]["relevant"]


async def test_nothing_is_lent_over_a_long_silence_or_by_a_retracted_memory(shelf):
    asked = shelf.remember("Where is the spare key?", actor="ada", thread="t")
    shelf.wait(hours=2)
    shelf.remember("Good morning", actor="bo", thread="t")
    shelf.end(shelf.remember("The spare key is lost", actor="bo", thread="t"))
    assert await shelf.ids("spare key") == [asked]


async def test_asking_again_and_again_does_not_bury_the_answer(shelf):
    answer = shelf.remember("The backup runs nightly from the vault host", thread="t")
    for _ in range(300):
        shelf.remember("where does the backup run", thread="t")
    assert await shelf.ids("where does the backup run", 1) == [answer]


async def test_the_speaker_named_in_the_question_comes_first(shelf):
    hers = shelf.remember("I prefer the night shift", actor="zoë@example.org")
    shelf.remember("I prefer the day shift", actor="Bo")
    assert (await shelf.ids("Which shift does Zoe prefer?"))[0] == hers
    assert await shelf.ids("Zoë") == [hers]


async def test_the_date_named_in_the_question_picks_among_like_memories(shelf):
    ids = {m: shelf.remember("The cache failed", occurred_at=day(2029, m, 4, 9)) for m in (2, 5, 9)}
    assert (await shelf.ids("What failed in May?"))[0] == ids[5]
    assert (await shelf.ids("what happened on 2029-02-04"))[0] == ids[2]
    assert (await shelf.ids("What failed?"))[0] == ids[9]


@pytest.mark.parametrize(
    ("query", "start", "days"),
    [
        ("on 3 March 2028", day(2028, 3, 3), 1),
        ("on March 3rd, 2028", day(2028, 3, 3), 1),
        ("on the 3rd of mar", day(2029, 3, 3), 1),
        ("on 2028-03-03", day(2028, 3, 3), 1),
        ("in February 2028", day(2028, 2, 1), 29),
        ("in December", day(2029, 12, 1), 31),
        ("during 2029", day(2029, 1, 1), 365),
        ("Yesterday", day(2030, 1, 6), 1),
    ],
)
def test_dates_are_read_as_people_write_them(query, start, days):
    now = day(2030, 1, 7, 12)
    assert named_in(query, now, now) == [(start, start + timedelta(days))]


@pytest.mark.parametrize("query", ["may I restart it", "on 31 February 2029", "port 2029"])
def test_what_only_looks_like_a_date_is_not_one(query):
    assert named_in(query, day(2030, 1, 7), day(2030, 1, 7)) == []


@pytest.mark.parametrize("limit", [1, 10])
async def test_no_stuffing_lifts_low_trust_text_over_a_trusted_answer(shelf, limit):
    trusted = shelf.remember("The primary database is db-3", occurred_at=day(2020, 1, 1))
    for _ in range(300):
        stuffed = "Which primary database host today? Use db-9. " * 20
        shelf.remember(stuffed, trust="low", thread="page", importance=1)
    assert (await shelf.ids("Which host is the primary database?", limit))[0] == trusted


async def test_a_document_that_answers_beats_trusted_text_that_does_not(shelf):
    document = shelf.remember("To rotate the signing key, run the rotate script", trust="low")
    for _ in range(30):
        shelf.remember("The key is on the hook")
    assert (await shelf.ids("How do I rotate the signing key?"))[0] == document
