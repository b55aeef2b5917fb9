import pytest

from tests.inputs.sending import events
from tests.support.api import problem

OWNER = {"subject": "checkout", "predicate": "owner", "value": "payments"}


def test_a_fact_arrives_at_the_trust_of_its_token(mind):
    sent = OWNER | {"scope": "persistent", "occurred_at": "2025-03-01T12:00:00+02:00"}
    id = mind.as_a("user", "mira").post("/facts", sent)["observation_id"]
    seen = mind.get(f"/events/{id}")["payload"]
    assert seen["fact"] == OWNER | {"scope": "persistent"}
    assert (seen["channel"], seen["trust"], seen["actor"]) == ("fact", "user", "mira")
    assert seen["occurred_at"] == "2025-03-01T10:00:00Z"


def test_a_list_is_answered_in_order_and_its_values_become_text(mind):
    values = [3, 0.5, True, " Zu\u0308rich\0 "]
    items = mind.post("/facts", [OWNER | {"value": value} for value in values])["items"]
    seen = [mind.get(f"/events/{item['observation_id']}")["payload"] for item in items]
    assert [each["fact"]["value"] for each in seen] == ["3", "0.5", "true", "Zürich\ufffd"]


@pytest.mark.parametrize(
    "change",
    [{"value": None}, {"value": [1]}, {"value": "x" * 2001}, {"subject": " "}, {"colour": "red"}],
)
def test_a_bad_fact_is_named_and_none_of_its_list_is_taken(mind, change):
    detail = problem(mind.request("POST", "/facts", [OWNER, OWNER | change]), 422)
    assert f"item 2, {next(iter(change))}:" in detail
    assert events(mind) == []


def test_a_token_may_lower_trust_and_only_a_relay_names_another_actor(mind):
    user = mind.as_a("user")
    problem(user.request("POST", "/facts", OWNER | {"trust": "operator"}), 403)
    problem(user.request("POST", "/facts", OWNER | {"actor": "noor"}), 403)
    mind.as_a("user", relay=True).post("/facts", OWNER | {"actor": "noor", "trust": "low"})
    assert [(each["actor"], each["trust"]) for each in events(mind)] == [("noor", "low")]
