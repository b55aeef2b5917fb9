"""Markup and escape sequences stay text, whichever command prints them."""

import json
import secrets
from functools import partial

import pytest

from noema_core.api import models
from tests.support.commands import every_command, run_here
from tests.support.install import run_noema, users_environment
from tests.support.peer import Peer
from tests.support.stage import WORKER, unhealthy_alert
from tests.support.workers import on_call

TEXT = "[blink]x[/blink]:fire:\x1b]0;t\x07\x1b[2J\x9b2J\u202e"
# Only within brackets can a glob of a service's name hold any character.
TARGET = "[blink]x:fire:[\x1b\x07\x9b\u202e]"
# What each prints holds TEXT. Names in braces are those of the `story` fixture.
QUOTING = [
    "approvals {mind} --all",
    "approve {mind} {approve}",
    "deny {mind} {deny}",
    "apply -f {file} --dry-run",
    "acknowledge {mind} {incident}",
    "beliefs {mind}",
    "map {mind}",
    "commitment add {mind} {target} --capability logs.query",
    "commitment lift {mind} {hold}",
    "commitment list {mind} --all",
    "compare {mind} {other}",
    "executions {mind}",
    "grant create {mind} service.restart {target}",
    "grant list {mind} --all",
    "grant revoke {mind} {grant}",
    "incidents {mind} --all",
    "incidents --all",
    "inbox {mind}",
    "incidents {mind} {incident}",
    "invoke {mind} http.post url={url} json:={json}",
    "memory search {mind} pump",
    "minds",
    "outages --all",
    "outages {shop}",
    "outages {shop} {outages[0]}",
    "acknowledge {shop} {outages[0]}",
    "note {shop} {outages[0]} {text}",
    "close {shop} {outages[0]} --reason {text} --take-over",
    "hand-over {shop} {outages[0]} {text} --take-over",
    "outage cause {shop} {outages[0]} {text} --force",
    "outage merge {shop} {outages[1]} {outages[2]}",
    "outage split {shop} {outages[3]} {stray}",
    "patterns {log}",
    "permissions {mind}",
    "postmortem {mind} {incident}",
    "preview {mind} {alerts}",
    "redact {mind} --actor {text} --reason test --dry-run",
    "report {mind}",
    "rule add {mind} ASK logs.query {target}",
    "rule list {mind}",
    "rule remove {mind} {rule}",
    "say {mind} {question}",
    "search {mind} pump",
    "silence {mind}",
    "snapshot {mind} --list",
    "sources {mind}",
    "tail {mind} --no-follow",
    "token list",
    "token revoke {token}",
    "why {mind} {belief}",
]
# A real install gives these only after a crash, an upgrade, a plug-in, a request for a grant or
# weeks of incidents.
STAGED = {
    "grant requests atlas": models.CapabilityRequest,
    "grant approve atlas a": models.CapabilityRequest,
    "grant deny atlas a": models.CapabilityRequest,
    "settle atlas a failed": models.Execution,
    "replay atlas": models.Replay,
    "doctor": models.Status,
    "capabilities": models.Capability,
    "proposals atlas": models.Proposal,
    "proposals atlas a": models.Proposal,
    "proposal adopt atlas a": models.Proposal,
    "proposal dismiss atlas a": models.Proposal,
}


def with_outages(install):
    """A mind with four outages, of which the last has two incidents."""
    mind = install.api.new_mind()
    alerts = [{"labels": {"alertname": "Odd", "service": f"{TEXT}{n}"}} for n in range(5)]
    (firing,) = unhealthy_alert(WORKER)["alerts"]
    body = unhealthy_alert(WORKER) | {"alerts": [firing | each for each in alerts]}
    mind.settle("/ingest/alertmanager", body)
    *apart, stray = mind.items("/incidents")
    outages = [each["outage_id"] for each in apart]
    with install.client() as client:
        client.merge_outages(mind.name, outages[-1], stray["outage_id"], wait="settled")
    return {"shop": mind.name, "outages": outages, "stray": stray["id"]}


@pytest.fixture(scope="module")
def story(install, peer, tmp_path_factory):
    file, name = tmp_path_factory.mktemp("story") / "mind.yaml", f"mind-{secrets.token_hex(5)}"
    peer.routes[name] = lambda _: (
        200,
        {"Content-Type": "text/plain; charset=utf-8"},
        TEXT.encode(),
    )
    rules = [{"effect": "ALLOW", "capability": "http.fetch"}]
    file.write_text(json.dumps({"mind": name, "display_name": f"New {TEXT}"}))
    unmatched = unhealthy_alert(WORKER)
    unmatched["alerts"][0]["labels"] = {"alertname": "Odd", "service": TEXT}
    unmatched["alerts"][0]["annotations"] = dict.fromkeys(("summary", "runbook_url"), TEXT)
    unmatched["alerts"].append({"labels": {"alertname": "Watchdog", "cluster": TEXT}})
    (alerts := file.with_name("alerts.json")).write_text(json.dumps(unmatched))
    # In a template, /blink would be masked as a path.
    (log := file.with_name("service.log")).write_text(TEXT.replace("[/blink]", ""))
    with install.client() as client:
        client.put_mind(name, on_call(mind=name, display_name=TEXT, policies=rules), wait="settled")
        client.ingest(name, "alertmanager", unmatched, wait="settled")
        fact = {"subject": "pump", "predicate": "state", "value": TEXT, "actor": TEXT}
        edge = fact | {"subject": "boiler", "predicate": "depends_on", "value": "tank"}
        client.send_facts(name, [fact, edge], wait="settled")
        client.invoke(name, "http.fetch", {"url": f"{peer.url}/{name}"}, wait="settled")
        post = {"url": f"{peer.url}/{name}", "json": {"text": TEXT}}
        client.add_rule(name, {"effect": "ASK", "capability": "http.post"})
        client.add_rule(name, {"effect": "DENY", "capability": "logs.query", "target": TARGET})
        client.silence(name, "db", expires_in="1h", reason=TEXT)
        client.silence(name, f"db{TEXT}", expires_in="1h")
        client.take_snapshot(name, label=TEXT)
        return {
            "mind": name,
            "other": install.api.new_mind().name,
            "text": TEXT,
            "target": TARGET,
            "url": post["url"],
            "json": json.dumps({"asked": TEXT}),
            "file": file,
            "alerts": alerts,
            "log": log,
            **with_outages(install),
            "question": "What do you believe about the pump?",
            "approve": client.invoke(name, "http.post", post).approval_id,
            "deny": client.invoke(name, "http.post", post | {"json": {TEXT: 1}}).approval_id,
            "incident": next(client.incidents(name)).id,
            "grant": client.grant(name, "service.restart", TARGET, expires_in="1h").id,
            "rule": client.add_rule(name, rules[0] | {"capability": "*", "target": TARGET}).id,
            "hold": client.commit(name, {"name": TEXT, "polarity": "refrain", "subject": "x"}).id,
            "token": client.create_token(TEXT, "viewer").id,
            "belief": next(client.beliefs(name, subject="pump")).id,
        }


@pytest.fixture
def run(install):
    return partial(run_here, install.connection.url, install.connection.token)


def assert_only_text(printed):
    # All that Rich adds on a terminal is a bold heading.
    plain = printed.replace("\x1b[1m", "").replace("\x1b[0m", "")
    assert all(line.isprintable() for line in plain.split("\n")), ascii(plain)
    assert "[blink]x:fire:" in plain.replace("\\", "").replace("[/blink]", ""), plain


ON_A_TERMINAL = {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "2000"}


@pytest.mark.parametrize("line", QUOTING)
def test_what_others_wrote_stays_text(run, story, line):
    assert_only_text(run(*(word.format(**story) for word in line.split()), **ON_A_TERMINAL))


def is_text(field):
    return field.annotation in (str, str | None)


def open_proposal(at):
    """With the fields of its proof, as one answer serves every route."""
    ids = {"at": at, "incident_id": TEXT, "request_id": TEXT}
    cases = [ids | dict.fromkeys(("alert", "subject", "recorded", "replayed"), TEXT)]
    tallies = dict.fromkeys(("recorded", "replayed"), dict.fromkeys(models.Tally.model_fields, 1))
    replay = {"since": at, "until": at, "approvals_saved": 1, "minutes_saved": 1, "unknown": [TEXT]}
    return {
        "status": "open",
        "mind": "atlas",
        "id": "a",
        "change": {"responsibilities": [{"name": TEXT}]},
        "grounds": [ids | {"waited_s": 1, "approved": True}],
        "proposal_id": "a",
        "backtest": None,
        "replay": replay | tallies | {"otherwise": cases, "also_covers": cases},
    }


@pytest.mark.parametrize("line", STAGED)
def test_what_a_rare_record_holds_stays_text(line):
    at, said = "2030-01-01T00:00:00Z", {"service": TEXT, "mind": TEXT, "cause": TEXT}
    fields = [{"field": TEXT, "recorded": TEXT, "replayed": {TEXT: TEXT}}]
    difference = said | {"seq": 1, "event_id": "a", "type": "t", "fields": fields}
    declared = STAGED[line].model_fields.items()
    filled = [name for name, field in declared if field.is_required() or is_text(field)]
    answer = dict.fromkeys(filled, TEXT) | {
        **dict.fromkeys(("created_at", "expires_at", "ended_at"), at),
        **{name: {} for name in ("parameters", "parameters_schema", "output")},
        **{name: [] for name in ("differences", "services")},
        "events": 1,
        "position": 1,
        "steps": {"diverged": 1},
        **dict.fromkeys(("executor", "senders", "alertmanager", "heartbeat")),
        "first_divergence": difference,
        "first_older_build": difference,
        "unattributed": 1,
        "first_unattributed": difference,
        "approximations": [{"seq": 1, "recorded": TEXT, "live": TEXT}],
        "quarantined": [said],
    }
    if STAGED[line] is models.Proposal:
        answer |= open_proposal(at)
    body = json.dumps(answer | {"items": [answer], "next": None}).encode()
    with Peer() as server:
        server.routes["api"] = lambda _: (200, {"Content-Type": "application/json"}, body)
        status = int(line in ("replay atlas", "doctor"))

        printed = run_here(server.url, "token", *line.split(), status=status, **ON_A_TERMINAL)

    assert_only_text(printed)


@pytest.mark.processes
def test_an_error_stays_text(tmp_path):
    refused = run_noema(users_environment(tmp_path), "apply", "-f", TEXT, status=1)

    assert_only_text(refused.stderr)


def test_an_experiments_results_stay_text(tmp_path):
    (tmp_path / "mind.yaml").write_text("mind: atlas")
    trial = {"experiment": TEXT, "start": {"mind_file": "mind.yaml"}, "lasts": "1m"}
    (tmp_path / "trial.yaml").write_text(json.dumps(trial))

    assert_only_text(run_here("", "", "experiment", tmp_path / "trial.yaml"))


def test_a_diagnosis_stays_text(tmp_path):
    evidence = {"at": 1, "alert": {"subject": TEXT, "metric": TEXT}, "unread": [TEXT]}
    (tmp_path / "evidence.json").write_text(json.dumps(evidence))

    assert_only_text(run_here("", "", "diagnose", "--evidence", tmp_path / "evidence.json"))


def test_no_command_is_left_out():
    # These print only counts, slugs, and what the person at the keyboard gave them.
    others = (
        "archive backup console demo eval export fork import migrate pause provision rebuild "
        "restore resume"
    )
    named = [
        *QUOTING,
        *STAGED,
        "alert",
        "connection",
        "diagnose",
        "notice test",
        "memory retract",
        "experiment",
        "token create",
        "serve",
        "up",
        "verify",
        *others.split(),
    ]

    assert [
        name
        for name in every_command()
        if not any(f"{line} ".startswith(f"{name} ") for line in named)
    ] == []


@pytest.mark.parametrize(
    "line",
    [
        *("minds", "beliefs {mind}", "executions {mind}", "report {mind}", "token list"),
        *("pause {other}", "resume {other}", "incidents {mind} --all", "snapshot {mind}"),
    ],
)
def test_json_is_plain_ascii_that_holds_records(run, story, line):
    printed = run(*line.format(**story).split(), "--json")

    assert printed.isascii()
    assert "\x1b" not in printed
    assert json.loads(printed)
