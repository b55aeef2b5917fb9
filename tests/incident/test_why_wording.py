import pytest

from tests.support.minds import MIND, in_memory


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("The pump is failing", "failing. Read"),
        ("The pump is failing.", "failing. Read"),
        ("The pump is failing.\n", "failing. Read"),
        ("The pump is failing!", "failing! Read"),
        ("Is the pump failing?", "failing? Read"),
    ],
)
@in_memory
async def test_a_records_first_and_last_words_are_joined_by_one_stop(minds, said, shown):
    await minds.configure()
    await minds.say(said)
    observed = await minds.only("events", type="observation_received")

    why = await minds.ask("snapshot", "why", MIND, id=observed["id"])

    assert shown in why["chain"][0]["summary"]
