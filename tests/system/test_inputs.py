"""Good input is taken once. Bad input is refused with its cause, and holds nothing up."""

import json

import pytest

from tests.support.api import answer, problem
from tests.support.stage import unhealthy_alert

ALERTS = "/ingest/alertmanager"


def observations(mind):
    return [each["payload"] for each in mind.items("/events", type="observation_received")]


def keyed(key):
    return {"Idempotency-Key": key}


def test_a_repeat_with_the_same_key_gets_the_first_answer(mind):
    first = mind.post("/messages", {"text": "Hi.", "actor": "al"}, headers=keyed("k"))

    assert mind.post("/messages", {"actor": "al", "text": "Hi."}, headers=keyed("k")) == first
    assert len(observations(mind)) == 1


@pytest.mark.parametrize("other", [{"text": "Bye."}, [{"text": "Hi."}, {"text": "Bye."}]])
def test_a_key_cannot_be_used_for_another_body(mind, other):
    mind.post("/messages", {"text": "Hi."}, headers=keyed("k"))

    reused = mind.request("POST", "/messages", other, headers=keyed("k"))

    assert "Idempotency-Key" in problem(reused, 422)
    assert len(observations(mind)) == 1


def test_a_key_used_for_another_kind_of_request_hides_nothing_from_the_timeline(mind):
    restart = {"capability": "service.restart", "parameters": {"service": "a"}}
    mind.post("/messages", {"text": "Hi."}, headers=keyed("k"))

    invoked = mind.post("/invocations", restart, headers=keyed("k"))
    mind.post("/pause", headers=keyed("k"))

    assert mind.only("/events", type="invocation_requested")["id"] == invoked["id"]
    assert mind.get()["paused"]


def test_a_key_belongs_to_one_caller_and_one_mind(api, mind):
    senders = (mind, mind.as_a("user"), api.new_mind())

    said = [each.post("/messages", {"text": "Hi."}, headers=keyed("k")) for each in senders]

    assert len({each["observation_id"] for each in said}) == 3


def nested(depth):
    return "[" * depth + "]" * depth


INVOKING = '{"capability": "http.post", "parameters": {"json": %s}}'
REFUSED = {
    "long message": ("/messages", json.dumps({"text": "é" * 32_769}), 413, "64 KiB"),
    "long list": ("/messages", json.dumps([{"text": "a"}] * 1001), 422, "1,000"),
    "large webhook": (ALERTS, " " * (10 * 1024 * 1024 + 1), 413, "10,240 KiB"),
    "deep": (ALERTS, nested(65), 422, "64 levels"),
    "very deep": (ALERTS, nested(200_000), 422, "64 levels"),
    "NaN": ("/invocations", INVOKING % "NaN", 422, "finite"),
    "overflow": ("/invocations", INVOKING % "1e999", 422, "finite"),
    "huge integer": ("/invocations", INVOKING % ("9" * 30), 422, "64 bits"),
    "not JSON": ("/messages", '{"text": "a",}', 400, "line 1"),
    "not UTF-8": ("/messages", b'{"text": "caf\xe9"}', 400, "utf-8"),
    "webhook not UTF-8": (ALERTS, b'{"alerts": [{"labels": {"a": "\xff"}}]}', 400, "utf-8"),
    "document with NUL": ("/documents", b"a\x00b", 422, "NUL"),
    "document with a surrogate": ("/documents", b"a\xed\xa0\x80", 422, "byte 1"),
    "no body": ("/messages", "", 422, "body"),
    "empty text": ("/messages", '{"text": " "}', 422, "empty"),
    "misspelt field": ("/messages", '{"text": "a", "acter": "b"}', 422, "acter"),
    "one bad item": ("/messages", '[{"text": "a"}, {"text": null}]', 422, "item 2, text"),
    "no zone": ("/messages", '{"text": "a", "occurred_at": "2026-01-01T10:00"}', 422, "time zone"),
    "no alerts": (ALERTS, "{}", 422, "alerts"),
}


@pytest.mark.parametrize(("path", "sent", "status", "cause"), REFUSED.values(), ids=list(REFUSED))
def test_bad_input_is_refused_whole_and_the_next_is_taken(mind, path, sent, status, cause):
    assert cause in problem(mind.request("POST", path, content=sent), status)

    mind.settle("/messages", {"text": "Next."})
    assert [each["text"] for each in observations(mind)] == ["Next."]


def test_a_body_of_unstated_length_is_limited_too(mind):
    chunks = (b" " * 1024 for _ in range(65))

    assert "64 KiB" in problem(mind.request("POST", "/invocations", content=chunks), 413)


@pytest.mark.parametrize("character", ["a", "\x01"])
def test_a_message_at_the_limit_is_stored_whole(mind, character):
    mind.settle("/messages", {"text": character * 65_536})

    assert observations(mind)[0]["text"] == character * 65_536


def test_json_at_the_depth_limit_is_stored_and_read_back(mind):
    deep = json.loads(nested(62))
    parameters = {"url": "http://127.0.0.1:1/never-approved", "json": deep}

    mind.settle("/invocations", {"capability": "http.post", "parameters": parameters})

    assert mind.only("/approvals")["parameters"] == parameters
    assert mind.only("/events", type="invocation_requested")["payload"]["parameters"] == parameters


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_body_is_read_however_it_was_saved(mind, encoding):
    mind.post("/messages", content='{"text": "café ☕"}\r\n'.encode(encoding))

    assert observations(mind)[0]["text"] == "café ☕"


def test_nul_and_lone_surrogates_are_replaced(mind):
    webhook = unhealthy_alert("a\x00b\ud800")
    webhook["alerts"][0] |= {"annotations": {"k\x00": float("nan")}, "generatorURL": "http:///g"}

    mind.settle("/messages", content=json.dumps({"text": "a\x00b\udfff"}))
    mind.settle(ALERTS, content=json.dumps(webhook))

    assert observations(mind)[0]["text"] == "a\ufffdb\ufffd"
    assert mind.only("/beliefs", subject="a\ufffdb\ufffd")["value"] == "firing"


@pytest.mark.slow
def test_a_webhook_larger_than_the_brokers_limit_is_taken_whole(mind):
    alerts = [unhealthy_alert(f"worker-{i}")["alerts"][0] for i in range(300)]
    padded = [alert | {"annotations": {"runbook": "é" * 4000}} for alert in alerts]

    taken = mind.settle(ALERTS, {"alerts": padded})

    assert len(taken["items"]) == len(mind.items("/beliefs", kind="observation")) == 300


def test_the_same_alert_five_times_is_one_belief_that_gains_nothing(mind):
    webhook, seen = unhealthy_alert(), set()
    for _ in range(5):
        mind.settle(ALERTS, webhook)
        belief = mind.only("/beliefs")
        seen.add((belief["id"], belief["score"], belief["value"]))

    assert len(seen) == 1
    assert belief["value"] == "firing"


def test_a_mixed_group_resolves_only_the_instance_that_is_resolved(mind):
    (alert,) = unhealthy_alert()["alerts"]
    first, second = (alert | {"labels": {"alertname": "Down", "instance": x}} for x in "ab")
    mind.settle(ALERTS, {"status": "firing", "alerts": [first, second]})

    mind.settle(ALERTS, {"status": "firing", "alerts": [first | {"status": "resolved"}, second]})

    values = sorted((each["subject"], each["value"]) for each in mind.items("/beliefs"))
    assert values == [("a", "resolved"), ("b", "firing")]


def test_a_mind_as_shown_can_be_put_back_and_nothing_changes(mind):
    shown, events = mind.get(), mind.items("/events")

    assert answer(mind.request("PUT", "", shown, wait="settled")) == shown
    assert mind.items("/events") == events
