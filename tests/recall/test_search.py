import unicodedata

import pytest

from tests.recall.shelf import MIND


async def test_a_rare_word_counts_for_more_than_a_common_one(shelf):
    rare = shelf.remember("The certificate was renewed")
    for colour in ("red", "green", "blue", "grey"):
        shelf.remember(f"The {colour} server restarted")
    assert (await shelf.ids("server certificate"))[0] == rare


async def test_a_query_that_matches_nothing_finds_nothing(shelf):
    assert await shelf.ids("giraffe") == []
    shelf.remember("The queue is draining")
    assert await shelf.ids("where is the giraffe") == await shelf.ids("") == []


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("We restarted the workers", "restarting worker"),
        ("The café is shut", "CAFE"),
        (unicodedata.normalize("NFD", "Zoë is on call"), "Zoë"),
        ("数据库已经重启了", "数据库"),
        ("サーバーが停止しました", "サーバー"),
        ("Сервер перезапущен", "сервер"),
        ("सर्वर बंद है", "सर्वर"),
        ("Priya\u2019s pager is off", "priya"),
        ("db-1.prod is full", "db-1"),
        ("db-1.prod is full", "prod"),
    ],
)
async def test_other_spellings_of_a_word_match(shelf, said, asked):
    wanted = shelf.remember(said)
    shelf.remember("Lunch is at noon")
    assert await shelf.ids(asked) == [wanted]


async def test_a_whole_host_name_beats_its_parts(shelf):
    whole = shelf.remember("db-1.prod is full")
    shelf.remember("db-2.prod has 1 replica")
    shelf.remember("db-1.staging is full")
    assert (await shelf.ids("db-1.prod"))[0] == whole


async def test_only_active_memories_of_the_mind_and_kinds_asked_for_are_found(shelf):
    kept, ended, left_out = (shelf.remember("The pump leaks") for _ in range(3))
    lesson = shelf.remember("Check the pump first", kind="procedural")
    shelf.remember("The pump is new", mind="other")
    assert len(await shelf.ids("pump")) == 4
    shelf.end(ended)
    assert set(await shelf.ids("pump", exclude=[left_out])) == {kept, lesson}
    assert await shelf.ids("pump", kinds=["procedural"]) == [lesson]


async def test_activation_halves_in_14_days_and_recovers_on_use_but_not_on_search(shelf):
    id = shelf.remember("The pump leaks")
    shelf.wait(days=14)
    for _ in range(2):
        assert (await shelf.items("pump"))[0]["activation"] == pytest.approx(0.5)
    shelf.use(id)
    assert (await shelf.items("pump"))[0]["activation"] == 1


async def test_a_list_is_given_statuses_and_activations_without_reading_every_memory(shelf):
    old, used = shelf.remember("The pump leaks"), shelf.remember("The valve sticks")
    shelf.wait(days=28)
    shelf.use(used)
    shelf.end(old, "superseded")
    assert await shelf.recall.decorate(MIND, [{"id": old}, {"id": used}]) == [
        {"id": old, "status": "superseded", "activation": 0.25},
        {"id": used, "status": "active", "activation": 1},
    ]
    assert all(selection.ids for selection in shelf.selections)


@pytest.mark.parametrize(
    ("said", "asked", "relevant"),
    [
        ("The backup runs at midnight", "when does the backup run", True),
        ("Payments owns checkout", "Who owns checkout?", True),
        ("Payments owns checkout", "Who owns billing?", False),
        ("The disk of db-1 is full", "is the disk of db-2 full", False),
        ("The Lyon office door code is 4417", "What is the Oslo office door code?", False),
        ("When does the backup run?", "When does the backup run?", False),
        ("when does the backup run", "When does the backup run?", False),
    ],
)
async def test_only_a_memory_that_covers_the_question_is_relevant(shelf, said, asked, relevant):
    shelf.remember(said)
    assert [item["relevant"] for item in await shelf.items(asked)] == [relevant]
