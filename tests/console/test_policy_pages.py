"""Rules and commitments are added, back-tested and removed in the console."""

from ruamel.yaml import YAML

from noema_core.domain.definition.mind_file import MindFile
from tests.console.browsing import destination, text_of, tree_of
from tests.console.test_forms import press
from tests.manual.pages import ROOT
from tests.support.stage import unhealthy_alert
from tests.support.workers import on_call, raise_alert

RESTARTS = {"capability": "service.restart", "target": "atlas-*"}


def entry(page, id):
    return text_of(page, f"//li[@id='{id}']")


def yaml_in(page, id):
    (text,) = tree_of(page).xpath(f"//li[@id='{id}']//pre/text()")
    return MindFile.model_validate(YAML(typ="safe").load(text))


def gets(mind):
    return mind.only("/permissions", capability="service.restart", target="atlas-worker")["effect"]


def test_a_rule_is_back_tested_added_kept_through_an_apply_and_removed(visitor, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)
    operator, at = visitor("operator"), f"/minds/{mind.name}/policy"

    tested = press(operator, at, "Back-test", **RESTARTS)
    assert ("1 from ASK to DENY" in text_of(tested), gets(mind)) == (True, "ASK")

    destination(press(operator, at, "Add the rule", **RESTARTS))
    mind.put("", on_call(mind=mind.name, display_name="applied"), wait="settled")
    assert gets(mind) == "DENY"
    assert "would change 0 of" in text_of(press(operator, at, "Back-test without it"))

    destination(press(operator, at, "Remove"))
    assert gets(mind) == "ASK"


def test_a_rule_shows_its_id_zone_owner_yaml_and_what_overrides_it(visitor, api):
    mind = api.new_mind(on_call())
    nightly = {"effect": "ALLOW", "hours": "22-06", "timezone": "Europe/Berlin", **RESTARTS}
    added = f"rule-{mind.post('/policies', nightly)['id']}"
    (owned,) = (f"rule-{each['id']}" for each in mind.items("/policies") if each["final"])

    page = visitor("operator").page(f"/minds/{mind.name}/policy")

    shown = entry(page, added)
    assert "22-06 (Europe/Berlin)" in shown
    assert added.removeprefix("rule-") in shown
    assert "overridden by the commitment production-changes-need-approval" in shown
    assert "final DENY service.restart on atlas-db*" in shown
    assert yaml_in(page, added) == MindFile(policies=[nightly])
    assert "A file owns this rule" in entry(page, owned)
    assert "overridden" not in entry(page, owned)
    assert not tree_of(page).xpath(f"//li[@id='{owned}']//form")


def test_the_back_test_takes_the_manuals_yaml_and_names_a_mistake(visitor, mind):
    manual = (ROOT / "docs/concepts/authority.md").read_text()
    example = manual.partition("```yaml\n")[2].partition("```")[0]
    viewer, at = visitor("viewer"), f"/minds/{mind.name}/policy/backtest"

    assert "would change 0 of 0" in text_of(viewer.submit(at, policies=example))
    for typed, said in [
        ("- {effect: DENY}\n- {effect: maybe}", "item 2, effect: it must be ALLOW, ASK or DENY"),
        ("\npolicies: [{effect: DENY]", "line 2"),
        ("hello", "give a list of rules"),
        ("", "give one YAML document"),
    ]:
        refused = viewer.submit(at, policies=typed)
        assert (refused.status_code, said in text_of(refused)) == (422, True), text_of(refused)
        assert " ".join(typed.split()) in text_of(refused, "//dd")


def test_the_back_test_counts_an_incident_that_a_deny_stopped(visitor, api):
    mind = api.new_mind(on_call(commitments=[], policies=[{"effect": "DENY", **RESTARTS}]))
    mind.settle("/ingest/alertmanager", unhealthy_alert())
    assert not mind.items("/events", type="action_denied")
    viewer = visitor("viewer")

    tested = viewer.submit(f"/minds/{mind.name}/policy/backtest", policies="policies: []")

    assert "1 from DENY to ASK" in text_of(tested)
    assert "stopped before it was requested" in text_of(tested)
    (link,) = tree_of(tested).xpath("//main//li//a/@href")
    assert "policy denies it" in text_of(viewer.page(tested.url.join(link)))


def test_a_hold_is_back_tested_added_and_lifted(visitor, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)
    operator, at = visitor("operator"), f"/minds/{mind.name}/commitments"

    assert "1 from ASK to DENY" in text_of(press(operator, at, "Back-test", target="atlas-*"))
    page = operator.page(destination(press(operator, at, "Add the hold", target="atlas-*")))

    (hold,) = (each for each in mind.items("/commitments") if each["given_id"])
    assert entry(page, f"commitment-{hold['id']}").startswith("No changes on atlas-*")
    (kept,) = yaml_in(page, f"commitment-{hold['id']}").commitments
    assert (kept.model_dump(mode="json"), gets(mind)) == (hold["terms"], "DENY")
    assert kept.expires_at
    assert press(operator, at, "Add the hold", target="db", name=kept.name).status_code == 409

    destination(press(operator, at, "Lift"))
    assert gets(mind) == "ASK"
    assert "revoked No changes on atlas-*" in text_of(operator.page(at, ended="true"))


def test_a_files_commitment_says_so_and_is_lifted_until_the_next_apply(visitor, api):
    mind = api.new_mind(on_call(policies=[{"effect": "ALLOW", **RESTARTS}]))
    raise_alert(mind)
    operator, at = visitor("operator"), f"/minds/{mind.name}/commitments"
    shown = text_of(operator.page(at))
    assert "Ask before service.*" in shown
    assert "The mind file owns it" in shown
    assert "On WorkerUnhealthy for atlas-*: run service.restart" in shown

    assert "1 from ASK to ALLOW" in text_of(press(operator, at, "Back-test without it"))
    destination(press(operator, at, "Lift until the next apply"))

    assert gets(mind) == "ALLOW"


def test_a_commitment_is_added_as_the_manual_writes_it(visitor, mind):
    operator, at = visitor("operator"), f"/minds/{mind.name}/commitments"
    freeze = "commitments:\n  - {name: freeze, polarity: refrain, match: {days: [sat, sun]}}"

    shown = operator.page(destination(press(operator, at, "Add it", terms=freeze)))

    assert "No actions (sat,sun UTC)" in text_of(shown)
    assert "one commitment at a time" in text_of(press(operator, at, "Add it", terms="[{}, {}]"))


def test_a_hold_that_was_made_in_words_has_a_button_to_lift_it(visitor, api):
    mind = api.new_mind(on_call())
    mind.settle("/messages", {"text": "Don't restart atlas-worker."})
    operator, at = visitor("operator"), f"/minds/{mind.name}/commitments"
    assert ("from a message" in text_of(operator.page(at)), gets(mind)) == (True, "DENY")

    destination(press(operator, at, "Lift"))

    assert (gets(mind), mind.items("/approvals")) == ("ASK", [])
