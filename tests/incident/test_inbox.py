"""What needs a person, through the API, the client and the command line."""

import json
import random
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from noema_core import briefing
from noema_core.api import models
from noema_core.hosting.queries import Rows
from noema_gateway.inbox.matters import Outlines, group
from noema_gateway.routes import inbox as routes
from tests.support.api import answer, problem
from tests.support.stage import WORKER
from tests.support.waiting import eventually
from tests.support.workers import resolved

RESTART = {"capability": "service.restart", "parameters": {"service": "${subject}"}}
RESTARTING = {"name": "restart", "when": {"subject": "web*"}, "runbook": [RESTART]}


def fire(mind, *label_sets, **annotations):
    labelled = ({"alertname": "DiskFull", **labels} for labels in label_sets)
    body = {"alerts": [{"labels": each, "annotations": annotations} for each in labelled]}
    mind.settle("/ingest/alertmanager", body)
    return body


def inbox(api, mind, **query):
    return api.get("/inbox", mind=mind.name, **query)


def subjects(found):
    return [each["incidents"][0]["subject"] for each in found["items"]]


def outline(id, **fields):
    plain = {"status": "escalated", "acknowledged_at": None, "outage_id": None}
    return {"id": id, "mind": "a", "created_at": "2030-01-01T00:00:01Z", **plain, **fields}


def test_the_order_is_by_need_severity_priority_and_age():
    incidents = [
        outline("critical", severity="P1"),
        outline("high", severity="error"),
        outline("critical, in hand", severity="critical", status="open"),
        outline("asking", severity="warning", status="open"),
        outline("priority", severity="warning", priority=0.9),
        outline("older", severity=""),
        outline("newer", severity="warning", created_at="2030-01-01T00:00:01.5Z"),
        outline("info", severity="info"),
        outline("taken", severity="error", acknowledged_at="2030-01-01T00:00:02Z"),
    ]
    expected = [each["id"] for each in incidents]
    expected.insert(-1, "proposal")
    random.Random(1).shuffle(incidents)
    approval = outline("approval", facts={"incident_id": "asking"})

    matters = group(Outlines(incidents, [approval], [], [outline("proposal")]))

    assert [each.id for each in matters] == expected


def test_an_approval_whose_incident_was_not_read_still_stands_with_its_severity():
    approval = outline("approval", facts={"incident_id": "unread", "severity": "critical"})

    first, _ = group(Outlines([outline("other")], [approval], [], []))

    assert (first.kind, first.state, first.is_critical) == ("approval", "approval", True)


def test_an_outage_is_one_item_which_any_member_finds(api):
    mind = api.new_mind({"dependencies": {"checkout": ["database"], "orders": ["database"]}})
    fire(mind, {"service": "mail", "cluster": "eu"}, summary="The spool overflows")
    fire(mind, {"service": "database", "severity": "critical"})
    fire(mind, {"service": "checkout"}, {"service": "orders"})

    outage, lone = inbox(api, mind)["items"]

    assert (outage["kind"], outage["incident_count"], lone["kind"]) == ("outage", 3, "incident")
    assert "database" in outage["title"]
    assert len(mind.items(f"/outages/{outage['id']}/incidents")) == 3
    for words, found in {
        "ORDERS": ["database"],
        "spool mail": ["mail"],
        "cluster=eu": ["mail"],
        "spool orders": [],
        "acknowledged_by": [],
    }.items():
        assert subjects(inbox(api, mind, q=words)) == found, words
    assert subjects(inbox(api, mind, severity="critical")) == ["database"]

    mind.settle(f"/outages/{outage['id']}/acknowledge")
    after = inbox(api, mind, state="needs_a_person")
    assert (subjects(after), after["counts"]["taken"], after["critical"]) == (["mail"], 1, 1)


def test_a_token_sees_the_approvals_and_requests_of_its_own_minds_alone(api):
    asking = {"request_capability": {"capability": "service.restart", "target": "mailer"}}
    wanting = {"name": "ask", "when": {"subject": "mailer"}, "runbook": [asking]}
    mind, other = (api.new_mind({"responsibilities": [RESTARTING, wanting]}) for _ in range(2))
    for each in (mind, other):
        fire(each, {"service": "web"}, {"service": "mailer"})
    limited = api.as_a("viewer", minds=[mind.name])

    found = limited.get("/inbox", state="needs_a_person")

    assert [each["state"] for each in found["items"]] == ["approval", "grant_request"]
    assert found["items"][0]["approvals"] == mind.items("/approvals")
    for path in ("/inbox", "/ended-incidents"):
        assert "limited" in problem(limited.request("GET", path, mind=other.name), 403)


def test_it_is_not_called_quiet_while_an_alert_fires_or_an_incident_is_in_hand(install, api, mind):
    def said():
        return install.run("inbox", mind.name).stdout

    fire(mind, {"alertname": "Watchdog"}, {"alertname": "InfoInhibitor"})
    assert inbox(api, mind)["firing"] == []
    fire(mind, {"service": "db"})
    mind.settle(f"/incidents/{mind.only('/incidents')['id']}/acknowledge")
    assert "1 incident is still open" in said()

    mind.settle("/silences", {"subject": "db", "expires_in": "1h"})
    mind.settle("/pause")
    shown = said()
    assert "Still firing: DiskFull on db (silenced)" in shown
    assert f"Paused, and acting on nothing: {mind.name}" in shown


@pytest.mark.slow
def test_it_is_not_called_quiet_while_an_alert_outlasts_its_runbook(api, stage):
    allowed = [{"effect": "ALLOW", "capability": "service.restart"}]
    restarting = RESTARTING | {"when": {"subject": WORKER}}
    mind = api.new_mind({"responsibilities": [restarting], "policies": allowed})
    fire(mind, {"service": WORKER})
    eventually(lambda: mind.items("/incidents", status="fulfilled"), "the restart")

    found = models.Inbox.model_validate(inbox(api, mind))

    assert "Nothing" not in briefing.standing(found)
    assert f"Still firing: DiskFull on {WORKER}." in briefing.cautions(found)


@pytest.mark.parametrize(
    ("silenced", "said"), [(300, "alerts are still firing"), (1500, "Not everything could be read")]
)
async def test_silenced_alerts_do_not_hide_one_that_is_not(silenced, said):
    alarm = {"mind": "a", "subject": "db", "facts": {"name": "Full"}, "silenced_by": None}
    alarms = [alarm | {"condition": {"silenced": n < silenced}} for n in range(silenced + 1)]

    async def ask(page, mind):
        start = page.after[0] if page.after else 0
        end = start + min(page.limit, 250)
        rows = alarms if page.view == "alarms" else []
        return Rows(items=rows[start:end], next=(end, "id") if rows[end:] else None)

    gateway = SimpleNamespace(services=SimpleNamespace(ask_all=AsyncMock(return_value=[])))
    call = SimpleNamespace(ask=ask, gateway=gateway, credential=SimpleNamespace(minds=None))

    assert said in briefing.standing(await routes.inbox(call, routes.Search()))


def test_ended_incidents_are_in_the_order_of_their_ending(api, mind):
    bodies = {name: fire(mind, {"service": name}) for name in ("web-1", "db", "web-2", "web-3")}
    for name in ("web-2", "web-3", "db", "web-1"):
        mind.settle("/ingest/alertmanager", resolved(bodies[name]))
    limited = api.as_a("viewer", minds=[mind.name])

    def ended(**query):
        page = limited.get("/ended-incidents", order="newest", limit=2, **query)
        rest = ended(**query | {"after": page["next"]}) if page["next"] else []
        return [each["subject"] for each in page["items"]] + rest

    for scope in ({}, {"mind": mind.name}):
        assert ended(**scope) == ["web-1", "db", "web-3", "web-2"]
        assert ended(q="web", **scope) == ["web-1", "web-3", "web-2"]


@pytest.mark.slow
def test_like_approvals_are_decided_together_and_others_are_left(install, api, peer):
    mind = api.new_mind({"responsibilities": [RESTARTING]})
    fire(mind, *({"service": f"web-{n}"} for n in range(4)))
    mind.settle("/invocations", {"capability": "http.post", "parameters": {"url": peer.url}})
    gone, first, *others, unlike = mind.items("/approvals")
    answer(mind.decide(gone, "deny"))
    assert [each["alike"] for each in inbox(api, mind, state="approval")["items"]] == [2, 2, 2, 0]

    unconfirmed = install.run("deny", first["id"], "--alike", status=1)
    assert all(each["target"] in unconfirmed.stdout for each in others)
    assert "--yes" in unconfirmed.stderr
    done = install.run("deny", first["id"], "--alike", "--yes", "--note", "no", "--json")

    assert [each["id"] for each in json.loads(done.stdout)] == [e["id"] for e in (first, *others)]
    assert mind.only("/approvals", status="pending") == unlike
    incident = first["facts"]["incident_id"]
    assert mind.only(f"/incidents/{incident}/approvals")["note"] == "no"


@pytest.mark.slow
def test_the_command_leaves_a_like_approval_for_another_environment(install, api):
    mind = api.new_mind({"responsibilities": [RESTARTING]})
    fire(mind, *({"service": f"web-{n}", "env": e} for n, e in enumerate(["test", "test", "prod"])))
    first = next(each for each in mind.items("/approvals") if each["target"] == "web-0")

    done = install.run("approve", first["id"], "--alike", "--yes")

    assert "Decided 2 of 2. Left 1" in done.stdout
    assert mind.only("/approvals", status="pending")["target"] == "web-2"
