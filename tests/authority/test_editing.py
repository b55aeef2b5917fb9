"""Rules and commitments from the command line, and changes that race a mind file."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from noema_app.mind_files import Definitions
from noema_cli.apply import apply_definitions
from tests.support.workers import on_call, raise_alert

FREEZE = {"name": "freeze", "polarity": "refrain", "subject": "db"}


def test_lifting_a_files_commitment_never_undoes_a_file_applied_at_the_same_time(mind):
    with ThreadPoolExecutor(2) as threads:
        for round in map(str, range(6)):
            file = {"mind": mind.name, "commitments": [FREEZE]}
            mind.put("", file, wait="settled")
            id = mind.only("/commitments", status="active")["id"]

            lifting = threads.submit(mind.request, "DELETE", f"/commitments/{id}")
            threads.submit(mind.put, "", file | {"display_name": round}).result()

            assert lifting.result().status_code in (200, 409)
            assert mind.get()["display_name"] == round


def test_apply_reports_what_it_removed_even_if_that_came_at_the_last_moment(install, mind):
    adopted = {"mind": mind.name, "policies": [{"effect": "ALLOW", "capability": "logs.query"}]}
    (definitions := Definitions()).add({"mind": mind.name, "display_name": "Applied"})

    class Overtaken:
        def __getattr__(self, name):
            if name == "put_mind":
                mind.put("", adopted)
            return getattr(client, name)

    with install.client() as client:
        changes = apply_definitions(Overtaken(), definitions, dry_run=False)

    assert f"- rule of {mind.name}: ALLOW logs.query on *" in changes[mind.name]


@pytest.mark.slow
def test_the_command_line_edits_compares_searches_and_retracts(install, api):
    mind = api.new_mind(on_call())
    raise_alert(mind)
    mind.settle("/messages", {"text": "Mira owns refunds."})
    snapshot = mind.post("/snapshots", {})["id"]

    def noema(command, *arguments):
        return install.run(*command.split(), mind.name, *arguments).stdout

    assert "1 ASK -> DENY" in noema("rule add", "DENY", "service.restart", "--dry-run")
    rule = noema("rule add", "ALLOW", "service.restart", "web", "--days", "sat,sun").split()[0]
    assert "(sat, sun UTC) commitment production" in " ".join(noema("rule list").split())
    hold = json.loads(noema("commitment add", "mailer", "--expires-in", "1h", "--json"))["id"]
    assert "No changes on mailer" in noema("commitment list")
    compared = noema("compare", "--snapshot", snapshot)
    assert "Rules that differ: 1." in compared
    assert "Commitments that differ: 1." in compared

    assert "Removed the rule" in noema("rule remove", rule)
    assert "Lifted hold-" in noema("commitment lift", hold)
    assert mind.get(f"/commitments/{hold}")["status"] == "revoked"
    assert "Mira owns refunds." in noema("search", "refunds mira")
    memory = json.loads(noema("memory search", "refunds", "--json"))[0]["id"]
    noema("memory retract", memory)
    assert mind.only("/memories", status="retracted")["id"] == memory
