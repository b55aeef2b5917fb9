"""Compare, memories, beliefs, the timeline, intentions, experiments and replay."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from noema_app.experiments import runner
from noema_app.experiments.capabilities import Kubernetes, offered
from noema_app.experiments.file import Experiment
from noema_app.experiments.starting_points import origin_of
from noema_app.mind_files import read_definitions
from noema_core.domain.definition.yaml_text import as_snippet
from noema_gateway.console import page_context
from noema_gateway.console.starter_experiment import IN_EVERY_EXPERIMENT, starter
from tests.console.browsing import destination, text_of, tree_of
from tests.console.test_forms import press
from tests.support.workers import on_call, raise_alert


def test_two_snapshots_differ_in_incidents_actions_rules_commitments_and_beliefs(visitor, api):
    mind = api.new_mind(on_call())
    before = mind.post("/snapshots", {"label": "before"})["id"]
    raise_alert(mind)
    mind.settle("/invocations", {"capability": "host.memory.status", "parameters": {}})
    mind.post("/policies", {"effect": "DENY", "capability": "http.post"})
    mind.settle("/commitments", {"name": "quiet", "polarity": "refrain", "subject": "mailer"})
    after = mind.post("/snapshots", {"label": "after"})["id"]
    mind.settle("/messages", {"text": "The queue is slow."})
    viewer, at = visitor("viewer"), f"/minds/{mind.name}/compare"

    page = viewer.page(at, first=f"{mind.name}.{before}", second=f"{mind.name}.{after}")

    shown = {
        id: text_of(page, f"//section[@id='{id}']//li//*[self::p or self::dt or self::dd]")
        for id in ("incidents", "actions", "rules", "commitments", "beliefs")
    }
    assert shown["incidents"].endswith("before absent after open")
    assert shown["actions"] == "host.memory.status before absent after executed"
    assert shown["rules"] == "own rule: DENY http.post on * before absent after in force"
    assert shown["commitments"] == "quiet before absent after No changes on mailer"
    assert ("WorkerUnhealthy" in shown["beliefs"], "queue" in shown["beliefs"]) == (True, False)
    since = mind.get(f"/compare/{mind.name}", snapshot_id=after)
    assert [each["proposition"] for each in since["items"]] == ["The queue is slow"]
    for kind in ("incidents", "actions", "rules", "commitments"):
        assert (since[kind]["different"], since[kind]["same"] > 0) == (0, True), kind


def test_a_memory_is_retracted(visitor, mind):
    mind.settle("/messages", {"text": "Mira owns refunds."})
    operator, at = visitor("operator"), f"/minds/{mind.name}/memories"

    back = destination(press(operator, operator.page(at, q="Mira owns refunds."), "Retract"))

    (retracted,) = mind.items("/memories", status="retracted")
    assert not tree_of(operator.page(back)).xpath(f"//li[@id='memory-{retracted['id']}']")
    assert f"retracted {retracted['content']}" in text_of(operator.page(at))


def test_a_belief_quotes_its_evidence_and_is_found_by_any_name_in_it(visitor, mind):
    mind.settle("/messages", {"text": "Sadly, the billing queue is slow."})
    mind.settle("/facts", {"subject": "refunds", "predicate": "needs", "value": "billing"})
    mind.settle("/messages", {"text": "The cache is cold."})
    operator, at = visitor("operator"), f"/minds/{mind.name}/beliefs"
    found = text_of(operator.page(at, subject="Billing"))
    assert ["queue" in found, "refunds" in found, "cache" in found] == [True, True, False]
    at += f"/{mind.only('/beliefs', about='queue')['id']}"

    page = operator.page(destination(press(operator, at, "It is wrong", note="That was staging.")))

    assert text_of(page, "//blockquote") == "Sadly, the billing queue is slow. That was staging."
    assert "the operator" in text_of(page, "//*[@class='family']/p")


def test_a_belief_links_to_the_one_that_it_replaced(visitor, mind):
    alert = {"labels": {"alertname": "Stray", "service": "web"}}
    for status in ("firing", "resolved"):
        mind.settle("/ingest/alertmanager", {"alerts": [alert | {"status": status}]})
    old = mind.only("/beliefs", status="superseded", about="stray")

    page = visitor("viewer").page(f"/minds/{mind.name}/beliefs/{old['superseded_by']}")

    (link,) = tree_of(page).xpath("//p[starts-with(., 'It replaced')]/a/@href")
    assert link.endswith(old["id"])


def test_the_timeline_is_searched_and_narrowed(visitor, mind):
    said = mind.settle("/messages", {"text": "The Straße queue is slow."})["observation_id"]
    mind.settle("/messages", {"text": "The cache is cold."})
    viewer, at = visitor("viewer"), f"/minds/{mind.name}/timeline"

    def events(**query):
        return tree_of(viewer.page(at, **query)).xpath("//details[starts-with(@id, 'event-')]/@id")

    assert events(q="slow STRASSE", type="observation_received") == [f"event-{said}"]
    assert events(q="slow cold", type="observation_received") == events(q="resends_unlogged") == []
    minute = datetime.fromisoformat(mind.get(f"/events/{said}")["at"]).strftime("%FT%H:%M")
    assert f"event-{said}" in events(until=minute, category="perception")
    assert not tree_of(viewer.page(at)).xpath("//select[@name='type']")
    types = tree_of(viewer.page(at, category="belief")).xpath("//select[@name='type']//@value")
    assert ("belief_formed" in types, "tool_started" in types) == (True, False)


def rendered(template, macro=None, **context):
    visit = SimpleNamespace(by_htmx=True, may=lambda right: True, csrf="", form={}, here=str)
    page = page_context._TEMPLATES.get_template(f"{template}.html")
    context |= {"visit": visit, "root": "./"}
    return getattr(page.make_module(context), macro) if macro else page.render(context)


def test_an_intention_has_only_the_buttons_that_would_be_obeyed():
    row = rendered("rows", "intentions")
    waiting = {"mind": "m", "id": "i", "outcome": "fix it", "reason": "", "expects": ""}
    waiting |= {"priority": 1, "status": "suspended", "parent_id": None, "awaits_place": False}

    def buttons(**changes):
        return [each for each in ("Resume", "Abandon") if f">{each}<" in row(waiting | changes)]

    assert buttons() == ["Resume", "Abandon"]
    assert buttons(awaits_place=True) == ["Abandon"]
    assert buttons(parent_id="p") == []


def test_a_divergence_is_shown_field_by_field_with_a_link():
    fields = [{"field": "reason", "recorded": "it is calm", "replayed": "it is not"}]
    first = {"service": "volition", "event_id": "e1", "type": "intention_formed", "at": None}
    result = dict.fromkeys(("first_unattributed", "first_older_build"))
    result |= {"compatibility": "different_build", "differences": [], "events": 9}
    result |= {"steps": {"exact": 2, "diverged": 1, "redacted": 0}}

    page = rendered(
        "replayed", slug="m", result=result | {"first_divergence": first | {"fields": fields}}
    )

    assert '<a href="./minds/m/why/e1">an intention formed event</a>' in page
    assert "1 of 3 steps came out differently" in page
    assert ("it is calm" in page, "{" in page) == (True, False)


PAYMENTS = {
    "name": "payments",
    "when": {"subject": "pay-[ab]?", "predicate": "alert:Slow*", "labels": {"tier": "g*"}},
    "runbook": [
        {"capability": "host.disk.usage", "parameters": {}},
        {"capability": "service.restart", "parameters": {"service": "${labels.owner}"}},
    ],
}


@pytest.mark.lengthy
@pytest.mark.parametrize("file", [{"responsibilities": [PAYMENTS]}, {"template": "kubernetes"}])
def test_the_starter_experiment_sets_off_the_minds_own_runbook(file, tmp_path):
    (path := tmp_path / "mind.yaml").write_text(as_snippet({"mind": "m", **file}))
    start = Experiment(experiment="x", start={"mind_file": path}, lasts="1h").start
    origin = origin_of(start, tmp_path, None)
    cluster = Kubernetes(cluster="prod") if "template" in file else None
    known = {each.name: each for each in offered((), cluster)}
    written = starter(origin.definition, "any", known)
    experiment = Experiment(**written | {"start": start, "lasts": "2h", "variants": {"a": {}}})

    (outcome,) = runner.run_experiment(experiment, origin).variants

    assert (outcome.passed, outcome.unscripted_calls) == (True, {})
    assert outcome.counts["executions"]["service.restart executed"] == 1
    assert set(IN_EVERY_EXPERIMENT) == {each.name for each in offered((), None) if not each.locked}


@pytest.mark.lengthy
def test_a_gap_in_the_script_is_not_shown_as_a_failed_action(visitor, mind, tmp_path):
    (path := tmp_path / "mind.yaml").write_text(as_snippet(on_call()))
    written = starter(read_definitions(path).minds["atlas"], "any", {})
    changes = {"start": {"mind_file": path}, "lasts": "2h", "variants": {"a": {}}, "tools": []}
    experiment = Experiment(**written | changes)
    results = runner.run_experiment(experiment, origin_of(experiment.start, tmp_path, None))

    page = visitor("viewer").submit(
        f"/minds/{mind.name}/experiments", files={"results": results.model_dump_json().encode()}
    )

    assert "Passed: 1 of 1 expectation was met. The script has gaps" in text_of(page)
    assert "no answer for service.restart on atlas-example" in text_of(page)
    assert "executions: service.restart unscripted" in text_of(page)
    assert "service.restart failed" not in text_of(page)
