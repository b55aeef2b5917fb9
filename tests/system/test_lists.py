"""Paging, filters, and the answers to requests that miss."""

import re

import pytest

from noema_core.memory.virtual_time import START
from noema_gateway.routes.records import LISTS
from tests.support.api import problem

SAID = {"type": "observation_received"}


def test_pages_give_each_item_once_and_in_order(mind):
    said = mind.settle("/messages", [{"text": f"Note {i}."} for i in range(9)])

    pages = [mind.get("/events", limit=3, **SAID)]
    while pages[-1]["next"]:
        pages.append(mind.get("/events", limit=3, after=pages[-1]["next"], **SAID))

    assert [len(page["items"]) for page in pages] == [3, 3, 3]
    ids = [event["id"] for page in pages for event in page["items"]]
    assert ids == [each["observation_id"] for each in said["items"]]


def test_a_page_may_be_larger_than_a_broker_message(mind):
    mind.post("/messages", [{"text": "a" * 60_000}] * 25)

    assert len(mind.get("/events", **SAID)["items"]) == 25


def test_since_includes_its_moment_and_until_does_not(mind):
    for text in ("One.", "Two.", "Three."):
        mind.post("/messages", {"text": text})
    first, second, third = mind.items("/events", **SAID)

    assert mind.items("/events", since=second["at"], until=third["at"], **SAID) == [second]
    assert mind.items("/events", after=first["seq"], **SAID) == [second, third]


def test_every_list_takes_each_of_its_filters(mind):
    for view, (_, filters) in LISTS.items():
        for name in filters:
            found = mind.get(f"/{view}", **{name: START if name.endswith("_at") else "none'such"})
            assert (found["items"], found["next"]) == ([], None)
        assert "nothing with that id" in problem(mind.request("GET", f"/{view}/none"), 404)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"limit": 1001}, "limit"),
        ({"limit": 0}, "limit"),
        ({"after": "x"}, "after"),
        ({"since": "yesterday"}, "since"),
        ({"until": "0001-01-01T00:00:00+10:00"}, "until"),
        ({"typ": "x"}, "takes only type"),
        ({"type": "a\x00"}, "NUL"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(mind, query, cause):
    assert cause in problem(mind.request("GET", "/events", **query), 422)


def test_a_request_that_misses_gets_a_problem(api):
    nobody = api.mind("nobody")

    assert "noema apply" in problem(nobody.request("GET", "/events"), 404)
    assert "noema apply" in problem(nobody.request("POST", "/messages", {"text": "Hi."}), 404)
    assert "mind" in problem(api.mind("No.Slug").request("PUT", "", {}), 422)
    assert "/openapi.json" in problem(api.request("GET", "/nothing"), 404)
    problem(api.request("PATCH", "/minds"), 405)


def test_the_published_description_has_no_dangling_reference(install):
    response = install.http.get(f"{install.connection.url}/openapi.json")

    referenced = set(re.findall(r'"#/components/schemas/([^"]+)"', response.text))
    assert "TokenRequest" in referenced
    assert referenced <= set(response.json()["components"]["schemas"])
