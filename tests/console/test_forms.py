"""Each form, sent as its page gives it."""

import asyncio

import pytest

from tests.authority.test_capability_request_routes import ask_for_grants
from tests.console.browsing import destination, text_of, tree_of
from tests.support.install import Install
from tests.support.stage import unhealthy_alert
from tests.support.waiting import eventually
from tests.support.workers import on_call, raise_alert


def press(person, page, label, /, **typed):
    """Presses the page's first button with this label. `page` is a path, or an answer."""
    page = person.page(page) if isinstance(page, str) else page
    button = tree_of(page).xpath("//main//button[normalize-space()=$label]", label=label)[0]
    (form,) = button.iterancestors("form")
    pressed = {button.get("name"): button.get("value")} if button.get("name") else {}
    assert typed.keys() <= set(form.inputs.keys())
    return person.post(page.url.join(form.action), data=dict(form.form_values()) | pressed | typed)


def test_an_incident_is_acknowledged_and_silenced(visitor, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)
    operator = visitor("operator", minds=[mind.name])
    page = f"/incidents/{mind.name}/{mind.only('/incidents')['id']}"

    assert destination(press(operator, page, "Acknowledge")).endswith(page)
    assert mind.only("/incidents")["acknowledged_by"] == "the operator"

    destination(press(operator, page, "Silence", reason="planned"))
    silence = mind.only("/silences", status="active")
    assert (silence["subject"], silence["reason"]) == ("atlas-worker", "planned")

    destination(press(operator, page, "Lift"))
    assert mind.only("/silences")["status"] == "revoked"
    assert "silenced" in text_of(operator.page("/incidents", show="ended"), "//main//li")


def test_abandoning_an_intention_withdraws_its_approval(visitor, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)

    destination(
        press(visitor("operator"), f"/minds/{mind.name}/intentions?status=blocked", "Abandon")
    )

    eventually(lambda: mind.items("/approvals", status="withdrawn"))


def test_a_suspended_intention_is_resumed(visitor, api):
    (keeping,) = on_call()["responsibilities"]
    looking = keeping | {
        "runbook": [{"capability": "service.status", "parameters": {"service": "${subject}"}}] * 3
    }
    mind = api.new_mind(on_call(responsibilities=[looking], configuration={"plan_budget": 2}))
    mind.settle("/ingest/alertmanager", unhealthy_alert())
    assert (mind.only("/intentions")["status"], len(mind.items("/executions"))) == ("suspended", 2)
    wants = visitor("viewer").page(f"/minds/{mind.name}/wants")
    assert text_of(wants).count("service.status") == 1

    destination(press(visitor("operator"), f"/minds/{mind.name}/intentions", "Resume"))

    eventually(lambda: len(mind.items("/executions")) >= 3)


def test_an_unknown_outcome_is_settled(visitor, api, peer):
    peer.routes["garbled"] = lambda received: (0, {}, b"")
    mind = api.new_mind({"policies": [{"effect": "ALLOW", "capability": "http.post"}]})
    operator, at = visitor("operator"), f"/minds/{mind.name}/executions"

    for label in ("It happened", "It did not"):
        parameters = {"url": f"{peer.url}/garbled", "json": label}
        mind.settle("/invocations", {"capability": "http.post", "parameters": parameters})
        back = operator.page(destination(press(operator, at, label)))

    assert [each["status"] for each in mind.items("/executions")] == ["executed", "failed"]
    assert text_of(back).count("settled by the operator") == 2


def test_pausing_granting_and_correcting(visitor, mind):
    operator, at = visitor("operator"), f"/minds/{mind.name}"
    mind.settle("/messages", {"text": "The queue is slow."})

    for label, paused in [("Pause", True), ("Resume", False)]:
        destination(press(operator, at, label))
        assert mind.get()["paused"] is paused

    destination(press(operator, f"{at}/policy", "Grant", capability="logs.query", target="web"))
    assert mind.only("/grants", status="active")["count"] is None
    destination(press(operator, f"{at}/policy", "Revoke"))
    assert mind.only("/grants")["status"] == "revoked"

    destination(press(operator, f"{at}/beliefs/{mind.only('/beliefs')['id']}", "It is wrong"))
    assert mind.only("/beliefs")["status"] == "rejected"


def test_snapshot_fork_compare_and_replay(visitor, mind):
    operator, at, fork = visitor("operator"), f"/minds/{mind.name}", f"{mind.name}-fork"

    destination(press(operator, f"{at}/snapshots", "Take a snapshot", label="before"))
    mind.settle("/messages", {"text": "The queue is slow."})
    back = operator.page(destination(press(operator, f"{at}/snapshots", "Fork", slug=fork)))

    (compare,) = tree_of(back).xpath("//main//a[.='Compare']/@href")
    row = text_of(operator.page(back.url.join(compare)), "//*[@id='beliefs']//li//*[not(*)]")
    assert row.startswith("The queue is slow Now tentative")
    assert row.endswith(f"{fork} not held")
    assert "Nothing diverged" in text_of(press(operator, f"{at}/replay", "Replay"))


@pytest.mark.slow
def test_a_redaction_erases_only_once_its_dry_run_is_confirmed(visitor, mind):
    admin, at = visitor("admin"), f"/minds/{mind.name}"
    # No other mind holds the word, so nothing further is offered.
    mind.settle("/messages", {"text": "The password is pipefish."})

    dry_run = press(admin, f"{at}/redaction", "Dry run", aim="pipefish", reason="a secret")
    unconfirmed = press(admin, dry_run, "Erase for good")

    assert "Nothing has been erased yet" in text_of(unconfirmed)
    assert "pipefish" in admin.page(f"{at}/chat").text
    assert mind.items("/events", q="pipefish")

    done = admin.page(destination(press(admin, dry_run, "Erase for good", confirmed="yes")))

    assert text_of(done, "//*[@class='rows']/li/*").startswith("completed a secret")
    for tab in ("", "/chat", "/timeline", "/beliefs", "/memories", "/redaction"):
        assert "pipefish" not in admin.page(at + tab).text
    assert mind.items("/events", q="pipefish") == []


@pytest.mark.slow
def test_requests_for_grants_and_the_pause_of_all(visitor, tmp_path):
    """On an install of its own: the requests are written in volition's place."""
    with Install(tmp_path) as install:
        mind = install.api.new_mind()
        admin = visitor(url=install.connection.url).sign_in(install.connection.token)
        asyncio.run(ask_for_grants(install, mind, "web", "db"))
        eventually(lambda: admin.page("/waiting").text.strip() == "<b>2</b>")

        destination(press(admin, "/", "Grant", count="2"))
        destination(press(admin, "/", "Deny"))

        statuses = [each["status"] for each in mind.items("/capability-requests")]
        assert (statuses, mind.only("/grants")["count"]) == (["granted", "denied"], 2)
        for label, paused in [("Pause all", True), ("Resume all", False)]:
            destination(press(admin, "/minds", label))
            assert install.api.get("/pause")["paused"] is paused
