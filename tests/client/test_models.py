"""The models against what a real Noema answers, through every method that gives one."""

import secrets
from datetime import timedelta

import pytest

from noema_core.base.clock import wall_clock
from noema_core.client import errors, models
from tests.inputs.test_otlp import NANOS, export, metric
from tests.support.stage import WORKER, unhealthy_alert
from tests.support.workers import on_call, waiting_for_people

SETTLED = {"wait": "settled"}
PUMP = {"subject": "pump", "predicate": "state"}


def new_name():
    return f"mind-{secrets.token_hex(5)}"


@pytest.fixture(scope="module")
def lived(install):
    """A mind with records of nearly every kind, some of them redacted."""
    # No model can be reached, and the failed call is counted as spend.
    thinking = {"respond": "claude-opus-4-8", "deadline": "5s"}
    mind = waiting_for_people(install.api, models=thinking, configuration={"strong_belief": 0.7})
    name = mind.name
    with install.client() as client:
        (asked,) = client.approvals(name, status="pending")
        client.approve(name, asked.id, asked.parameters_hash, note="Go on.", **SETTLED)
        said = [("Mira", "The valve is open."), ("Noor", "The valve is not open.")]
        client.send_messages(name, [{"actor": by, "text": text} for by, text in said], **SETTLED)
        failing = {"value": "failing", "actor": "Mira", "occurred_at": wall_clock()}
        client.send_facts(name, [PUMP | failing])
        client.say(name, "The boiler depends on the tank.", **SETTLED)
        client.say(name, "I deployed boiler 2.0.", **SETTLED)
        client.send_document(
            name, "# PumpOld\n## Fix\nThe pump is old.", source="notes.txt", **SETTLED
        )
        (belief,) = client.beliefs(name, subject="pump", predicate="state")
        client.correct(name, belief.id, "confirm")
        client.predict(name, PUMP | {"value": "ok"}, confidence=0.6, within=timedelta(hours=1))
        client.ingest(name, "alertmanager", {"alerts": [{"labels": {"alertname": "Watchdog"}}]})
        client.set_goal(name, "Mend the pump")
        client.silence(name, "db-*", expires_in="1h", labels={"zone": "a"})
        client.grant(name, "service.restart", "web-*", expires_in="1h")
        client.invoke(name, "notify.send", {"text": "Hello."})
        client.take_snapshot(name, label="before")
        point = {"asInt": "1", "timeUnixNano": str(NANOS)}
        mind.settle("/ingest/otlp", export(metric("gauge", point)))
        assert client.redact(name, actor="Noor", reason="Asked.").status == "completed"
        client.say(name, "Is the pump failing?", **SETTLED)
        client.pause(name)
    return mind


# A proposal takes hours to earn, so tests/autonomy/test_served.py checks that list.
@pytest.mark.parametrize("name", sorted(models.LISTS.keys() - {"proposals"}))
def test_a_model_keeps_all_that_its_list_answers(client, lived, name):
    before = lived.items(f"/{name}")

    records = list(client.records(lived.name, models.LISTS[name]))

    assert before
    assert [each.as_json() for each in records] in (before, lived.items(f"/{name}"))


def test_a_list_is_read_from_its_newest_end(client, lived):
    ids = [each.id for each in client.events(lived.name, order="newest", page_size=40)]

    assert len(ids) > 40
    assert ids[::-1] == [each["id"] for each in lived.items("/events")][: len(ids)]


def test_how_a_mind_stands(client, lived):
    name = lived.name

    assert client.mind(name).as_json() == lived.get()
    assert name in [each.mind for each in client.minds()]
    assert client.self_model(name).display_name == "Atlas on-call"
    assert client.affect(name).drives.keys() == lived.get("/affect")["drives"].keys()
    assert client.calibration(name).as_json() == lived.get("/calibration")
    assert client.calibration(name).bands[-1].highest == 1
    assert "service.restart" in [each.name for each in client.capabilities()]
    assert [each.effect for each in client.permissions(name, target="atlas-db")].count("DENY") > 2
    assert client.template(next(client.templates()).name).personality


def test_what_it_knows_and_why(client, lived):
    name = lived.name
    best = next(client.recall(name, "valve"))
    (assertion,) = client.assertions(name, observation=best.observation_id)
    restart = next(client.executions(name, status="executed"))
    (incident,) = client.incidents(name, status="fulfilled")

    assert (best.content, best.score > 0) == ("The valve is open.", True)
    assert best.id in [each.id for each in client.memories(name, kind="episodic")]
    assert assertion.attributed_to == "Mira"
    assert client.record(name, models.Execution, restart.id) == restart
    assert {"approval", "observation"} <= {each.kind for each in client.why(name, restart.id).chain}
    (attempt,) = incident.attempts
    assert (incident.subject, attempt.helped) == (WORKER, None)
    assert attempt.seen == "its health check passed"


def test_its_past(client, lived):
    name, fork, copy = lived.name, new_name(), new_name()
    (snapshot,) = client.records(name, models.Snapshot, {"label": "before"})

    assert client.fork(name, fork, snapshot_id=snapshot.id).origin.snapshot_id == snapshot.id
    assert client.import_mind(copy, client.export(name)).origin.mind == name
    client.put_mind(fork)
    client.send_facts(fork, [{"subject": "fan", "predicate": "state", "value": "on"}], **SETTLED)
    assert "only_in_other" in [each.difference for each in client.compare(name, fork).items]
    assert client.replay(name).steps["diverged"] == 0
    assert client.redact(name, term="valve", reason="A test.", dry_run=True).items
    tested = client.backtest(name, policies=[{"effect": "DENY", "capability": "service.restart"}])
    assert tested.differences[0].proposed.effect == "DENY"


def test_what_is_given_can_be_ended(client):
    name = client.put_mind(new_name(), **SETTLED).mind
    terms = {"polarity": "refrain", "match": {"capabilities": ["http.*"]}}
    grant = client.grant(name, "service.restart", "*", expires_in=timedelta(minutes=5), count=1)
    silence = client.silence(name, "*", expires_in="1h")
    rule = client.add_rule(name, {"effect": "DENY", "capability": "notify.send"})
    token = client.create_token("Al", "viewer", minds=[name], expires_in=timedelta(days=1))
    asked = client.invoke(name, "notify.send", {"text": "Hello."})

    assert (asked.effect, list(client.rules(name))) == ("DENY", [rule])
    assert client.revoke_rule(name, rule.id) == rule
    assert client.revoke_grant(name, grant.id).status == "revoked"
    assert client.lift_silence(name, silence.id).status == "revoked"
    assert client.revoke_commitment(name, client.commit(name, terms).id).status == "revoked"
    assert client.drop_goal(name, client.set_goal(name, "Rest").id).status == "dropped"
    assert client.revoke_token(token.id) in client.tokens()
    assert (client.pause(name).paused, client.resume(name).paused) == (True, False)


def test_an_intention_is_abandoned_with_its_approval(client, api):
    name = api.new_mind(on_call()).name
    client.ingest(name, "alertmanager", unhealthy_alert(), **SETTLED)
    intention = next(client.records(name, models.Intention))
    (approval,) = client.approvals(name)

    assert client.abandon_intention(name, intention.id, **SETTLED).status == "abandoned"
    with pytest.raises(errors.Conflict):
        client.deny(name, approval.id, approval.parameters_hash)


def test_a_field_from_a_newer_noema_is_kept():
    sent = {"observation_id": "a", "reply": None, "mood": {"bright": True}}

    receipt = models.Receipt.model_validate(sent)

    assert (receipt.mood, receipt.as_json()) == ({"bright": True}, sent)
