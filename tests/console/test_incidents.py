from functools import partial

from tests.console.browsing import destination, text_of, tree_of
from tests.console.test_forms import press


def fire(mind, *label_sets):
    alerts = [{"labels": {"alertname": "DiskFull", **labels}} for labels in label_sets]
    mind.settle("/ingest/alertmanager", {"alerts": alerts})


def page_of(mind, **filters):
    return f"/incidents/{mind.name}/{mind.items('/incidents', **filters)[0]['id']}"


def test_a_subject_that_reads_as_a_glob_is_silenced_as_it_is(visitor, mind):
    fire(mind, {"instance": "[2001:db8::1]:9100", "cluster": "eu[1]"})

    destination(press(visitor("operator"), page_of(mind), "Silence"))

    mind.settle("/messages", {"text": "Thanks."})
    assert mind.only("/incidents")["status"] == "silenced"


def test_silencing_an_incident_leaves_other_clusters_and_namespaces_alone(visitor, mind):
    places = [("staging", "shop"), ("production", "shop"), ("staging", "blog")]
    for cluster, namespace in places:
        fire(mind, {"service": "web", "cluster": cluster, "namespace": namespace})
    operator = visitor("operator")

    def statuses():
        mind.settle("/messages", {"text": "Thanks."})
        return [each["status"] for each in mind.items("/incidents")]

    destination(press(operator, page_of(mind), "Silence"))
    assert statuses() == ["silenced", "escalated", "escalated"]

    at = page_of(mind, status="escalated")
    destination(press(operator, at, "Silence", cluster="", namespace=""))
    assert statuses() == ["silenced"] * 3


def test_a_silence_is_shown_with_all_that_narrows_it(visitor, mind):
    narrow = {"predicate": "alert:Disk*", "labels": {"cluster": "eu"}}
    mind.settle("/silences", {"subject": "*", "expires_in": "1h", **narrow})

    page = visitor("viewer").page(f"/minds/{mind.name}/incidents")

    shown = [each.text for each in tree_of(page).xpath("//main//li//code")]
    assert shown == ["*", "predicate=alert:Disk*", "cluster=eu"]


def test_an_incidents_page_gives_its_outage_and_the_cause(visitor, api):
    mind = api.new_mind({"dependencies": {"checkout": ["database"]}})
    fire(mind, {"service": "database"}, {"service": "checkout"})
    id = mind.only("/incidents", subject="checkout")["id"]

    page = text_of(visitor("viewer").page(f"/incidents/{mind.name}/{id}"))

    assert "Part of an outage" in page
    assert "checkout depends on database, which is alerting" in page


def test_an_outage_is_taken_noted_handed_over_corrected_and_written_up(visitor, api):
    mind = api.new_mind({"dependencies": {"checkout": ["database"], "orders": ["database"]}})
    fire(mind, *({"service": name} for name in ("database", "checkout", "orders")))
    id, operator = mind.only("/outages")["id"], visitor("operator")
    at, outage = f"/incidents/{mind.name}/{id}", partial(mind.get, f"/outages/{id}")

    def pressed(label, **typed):
        return text_of(operator.page(destination(press(operator, at, label, **typed))))

    assert "acknowledged by the operator" in pressed("Acknowledge")
    assert "<b>It is the disk.</b>" in pressed("Add the note", note="<b>It is the disk.</b>")
    assert "acknowledged by Mira" in pressed("Hand it over", to="Mira")
    assert "Mira" in text_of(press(operator, at, "Close the outage", reason="Known."))
    assert outage()["acknowledged_by"] == "Mira"
    assert "It is not closed" in pressed("Close the outage", reason="Known.", owner="Mira")

    assert "Named by an operator" in pressed("Name the cause", subject="disk", force="yes")
    pressed("Withdraw the named cause")
    assert outage()["cause"]["subject"] == "database"
    orders = mind.only("/incidents", subject="orders")["id"]
    pressed("Split it off", incident_id=orders)
    assert orders not in outage()["incident_ids"]
    pressed("Merge it in")
    assert orders in outage()["incident_ids"]

    for page in (f"{at}/postmortem", f"/minds/{mind.name}/report"):
        assert "<b>It is the disk.</b>" in text_of(operator.page(page))
        assert operator.page(page, download="yes").text.startswith("# ")


def test_like_approvals_are_decided_together_each_by_its_own_hash(visitor, api):
    restart = {"capability": "service.restart", "parameters": {"service": "${subject}"}}
    restarting = {"name": "restart", "when": {"predicate": "alert:*"}, "runbook": [restart]}
    mind, operator = api.new_mind({"responsibilities": [restarting]}), visitor("operator")
    fire(mind, *({"service": f"web-{n}", "namespace": f"team-{n}"} for n in range(4)))
    _, unticked, altered, _ = asked = mind.items("/approvals")
    page = operator.page(f"/approvals/{mind.name}/{asked[0]['id']}/alike")
    assert all(f"namespace team-{n}" in text_of(page) for n in range(4))
    fire(mind, {"service": "late"})
    (form,) = tree_of(page).xpath("//main//form")
    sent = dict(form.form_values()) | {"choice": "deny", f"hash.{altered['id']}": "another"}
    del sent[f"hash.{unticked['id']}"]

    answered = operator.post(page.url, data=sent)

    assert "2 of 3 were decided" in text_of(answered)
    statuses = [each["status"] for each in mind.items("/approvals")]
    assert statuses == ["denied", "pending", "pending", "denied", "pending"]
