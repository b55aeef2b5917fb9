"""The in-memory store's side of what `tests/system/test_lists.py` asks of PostgreSQL."""

from tests.support.minds import MIND, in_memory


@in_memory
async def test_newest_first_is_the_same_list_from_its_other_end(minds):
    await minds.configure()
    await minds.alert()
    seen, after = [], None

    while not seen or after:
        page = await minds.ask(
            "snapshot", "page", MIND, view="events", order="newest", after=after, limit=3
        )
        seen, after = seen + page["items"], page["next"]

    assert len(seen) > 3
    assert seen[::-1] == await minds.items("events")
