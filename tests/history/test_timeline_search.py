"""A search of the timeline's text is bounded."""

from noema_core.hosting.queries import Page
from noema_snapshot import events_view
from tests.support.minds import MIND, in_memory


async def search(minds, words, after=None):
    query = Page(view="events", filters={"q": words}, after=after, order="newest")
    return await minds.ask("snapshot", "page", MIND, **query.arguments())


@in_memory
async def test_a_search_stops_at_its_limit_and_goes_on_from_there(minds, monkeypatch):
    monkeypatch.setattr(events_view, "MAX_SEARCHED", 4)
    monkeypatch.setattr(events_view, "_BATCH", 2)
    await minds.configure()
    for text in ("The pump is failing.", "The cache is cold."):
        await minds.say(text)

    pages = [await search(minds, "pump")]
    while pages[-1]["next"]:
        pages.append(await search(minds, "pump", pages[-1]["next"]))

    found = [each["id"] for page in pages for each in page["items"]]
    monkeypatch.undo()
    assert pages[0]["items"] == []
    assert found == [each["id"] for each in (await search(minds, "pump"))["items"]] != []
