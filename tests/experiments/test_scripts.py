"""What an experiment file may say, and what the sandbox makes of it."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from noema_app.experiments import runner
from noema_app.experiments.file import read_experiment
from noema_app.experiments.results import read_results
from noema_app.experiments.starting_points import origin_of
from noema_cli.experiment_reports import junit
from noema_core.base.errors import NoemaError, first_of
from noema_volition.decider.intentions import formation

EXAMPLES = Path(__file__).parents[2] / "examples"
BASE = {"experiment": "trial", "start": {"mind_file": str(EXAMPLES / "atlas.yaml")}, "lasts": "2h"}
UNHEALTHY = {"name": "WorkerUnhealthy", "labels": {"service": "atlas-worker"}}
RESTART_HELPS = [
    {"capability": "service.restart", "resolves_after": "0s"},
    {"capability": "service.status", "output": {"healthy": True}},
]


@pytest.fixture
def run(tmp_path):
    def run(**fields):
        (file := tmp_path / "trial.yaml").write_text(json.dumps(BASE | fields))
        experiment = read_experiment(file)
        origin = origin_of(experiment.start, tmp_path, None).overridden(experiment.override)
        return runner.run_experiment(experiment, origin)

    return run


def expecting(records, **terms):
    return {"expect": [{"records": records, **terms}]}


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"input": None}, "input: no such field"),
        ({"lasts": 7}, "lasts: a duration needs a unit"),
        ({"lasts": "91d"}, "at most 90 days"),
        ({"start": {}}, "start: give one of"),
        ({"start": {"snapshot": "a"}}, "needs its mind"),
        ({"start": BASE["start"] | {"mind": "other"}}, "start.mind: .* which has atlas"),
        ({"start": {"export": "trial.yaml"}}, "trial.yaml: the file is not an export"),
        ({"variants": {"a": {"policies": []}}}, "variants.a.policies: no such field"),
        ({"variants": {"a": {"personality": {"values": {"caution": 2}}}}}, "values.caution"),
        ({"variants": {f"v{n}": {} for n in range(11)}}, "at most 10"),
        ({"inputs": [{}]}, "inputs, item 1: give one of"),
        ({"inputs": [{"at": "2h", "message": "hi"}]}, "inputs, item 1: it would come after"),
        ({"inputs": [{"every": "1h", "times": 3, "message": "hi"}]}, "it would come after"),
        ({"inputs": [{"every": "1s", "message": "hi"}]}, "at most 5,000"),
        ({"inputs": [{"every": "1s", "times": 10**15, "message": "hi"}]}, "at most 5,000"),
        ({"tools": [{"capability": "service.reboot"}]}, "tools, item 1, capability: it is none of"),
        ({"capabilities": [{"name": "http.post"}]}, "already one named http.post"),
        ({"model_answers": [{}]}, "give either answer or error"),
        (expecting("incident"), "expect, item 1, records"),
        (expecting("incidents", variant="bold"), "the variants are default"),
        (expecting("incidents", where={"state": "open"}), "where.state: incidents have only"),
        (expecting("incidents", where={"status": "opne"}), "where.status: it must be open"),
        (expecting("intentions", where={"replans": "1"}), "where.replans"),
        (expecting("events", where={"type": "denied"}), "no event has that type"),
        (expecting("incidents", containing="a"), "incidents have no text"),
        (expecting("incidents", at_least=2, at_most=1), "at_least is more"),
        ({"experiment": "x" * 300_000}, "an experiment file is at most 256 KiB"),
    ],
)
def test_a_mistake_is_named(run, fields, cause):
    with pytest.raises(NoemaError, match=cause):
        run(**fields)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    example, saved = EXAMPLES / "experiments" / "cautious-and-bold.yaml", tmp_path / "saved.yaml"
    saved.write_text(example.read_text(), encoding=encoding, newline="\r\n")

    assert read_experiment(saved) == read_experiment(example)


def test_kept_results_are_read_back_or_refused(run, tmp_path):
    results, kept = run(), tmp_path / "kept.json"
    kept.write_text(results.model_dump_json(indent=2), encoding="utf-8-sig", newline="\r\n")

    assert read_results(kept) == results
    with pytest.raises(NoemaError, match="does not hold an experiment's results"):
        read_results(tmp_path / "trial.yaml")


def test_variants_that_say_the_same_have_the_same_history(run):
    results = run(
        variants={"a": None, "b": {"personality": {"values": {"caution": 0.5}}}},
        inputs=[{"alert": UNHEALTHY}],
        operator=[{"answer": "deny"}],
    )

    a, b = results.variants
    assert a.counts["approvals"] == {"denied": 1}
    assert a.but(variant="b") == b


def test_a_slow_operator_can_approve_for_as_long_as_the_alert_fires(run):
    patient = {"configuration": {"approval_expiry": "1h"}}
    results = run(
        override={"configuration": {"approval_expiry": "10m"}},
        variants={"hasty": {}, "patient": patient},
        inputs=[{"alert": UNHEALTHY}],
        operator=[{"target": "atlas-db", "answer": "deny"}, {"answer": "approve", "after": "30m"}],
        tools=RESTART_HELPS,
    )

    assert [each.counts["approvals"] for each in results.variants] == [
        {"approved": 1},
        {"approved": 1},
    ]


def test_an_alert_sent_again_is_one_incident_until_it_resolves(run):
    [outcome] = run(
        inputs=[
            {"every": "5m", "times": 3, "alert": UNHEALTHY},
            {"at": "20m", "alert": UNHEALTHY | {"status": "resolved"}},
            {"at": "1h", "alert": UNHEALTHY | {"lasts": "5m"}},
        ]
    ).variants

    assert outcome.counts["incidents"] == {"resolved": 2}


def test_a_tools_answers_are_used_up_in_order(run):
    results = run(
        kubernetes={"cluster": "prod", "namespace": "shop"},
        override={"commitments": [], "policies": [{"effect": "ALLOW", "target": "prod/shop/*"}]},
        inputs=[{"every": "1h", "alert": UNHEALTHY | {"lasts": "30m"}}],
        tools=[{"capability": "service.restart", "times": 1, "error": "no"}, *RESTART_HELPS],
        expect=[
            {"records": "executions", "where": {"capability": "service.restart"}, "count": 2},
            {"records": "executions", "where": {"error": "no"}, "count": 1},
            {"records": "incidents", "where": {"status": "fulfilled"}, "count": 1},
        ],
    )

    assert results.passed, results.variants[0].checks


def test_a_stand_in_is_bound_by_global_rules(run):
    def flip(flag):
        runbook = [{"capability": "flags.set", "parameters": {"flag": flag}}]
        return {"name": flag, "when": {"cron": "0 13 * * *"}, "runbook": runbook}

    [outcome] = run(
        capabilities=[{"name": "flags.set", "target": "flag", "default": "ALLOW", "risk": "low"}],
        override={
            "responsibilities": [flip("beta"), flip("billing")],
            "global_policies": [{"effect": "DENY", "target": "billing"}],
        },
    ).variants

    assert [call for call in outcome.unscripted_calls if "flags" in call] == ["flags.set on beta"]


def test_only_the_variant_that_routes_a_model_hears_from_it(run):
    plain, worded = run(
        variants={"plain": {}, "worded": {"models": {"respond": "small"}}},
        inputs=[
            {"fact": {"subject": "pump", "predicate": "status", "value": "failing"}},
            {"at": "1m", "message": "Is the pump failing?"},
        ],
        model_answers=[
            {"model": "large", "error": "the wrong model"},
            {"containing": "boiler", "error": "the wrong prompt"},
            {"answer": "Sadly the pump is failing. ${cite}"},
        ],
    ).variants

    assert "Sadly" not in plain.replies[0]
    assert worded.replies[0].startswith("Sadly the pump is failing.")
    assert worded.counts["events"]["model_called"] == 1


def test_a_quarantined_mind_fails_though_every_expectation_is_met(run, monkeypatch):
    monkeypatch.setattr(formation, "outcome_of", lambda case: 1 / 0)

    results = run(inputs=[{"alert": UNHEALTHY}], **expecting("beliefs"))

    assert [check.passed for check in results.variants[0].checks] == [True]
    assert not results.passed
    failure = ElementTree.fromstring(junit(results)).find(".//failure")
    assert "quarantined in volition" in failure.get("message")


def test_a_variant_that_writes_too_much_is_stopped(run, monkeypatch):
    monkeypatch.setattr(runner, "MAX_COMMITS", 8)

    with pytest.raises(ExceptionGroup) as raised:
        run(inputs=[{"alert": UNHEALTHY}])
    assert "over the limit of 8 commits" in str(first_of(raised.value))


@pytest.mark.slow
@pytest.mark.parametrize(("lasts", "sent"), [({}, 18), ({"lasts": "9h"}, 4)])
def test_an_alert_is_resent_for_as_long_as_it_fires(run, lasts, sent):
    alert = {"name": "DiskFull", "labels": {"service": "db"}, **lasts}
    stale = {"records": "notices", "containing": "stale", "count": 0}

    (outcome,) = run(lasts="71h", inputs=[{"alert": alert}], expect=[stale]).variants

    assert outcome.counts["events"]["observation_received"] == sent
    assert outcome.counts["incidents"] == {"resolved" if lasts else "escalated": 1}
    assert [check.passed for check in outcome.checks] == [True]


def test_scripting_a_read_of_evidence_turns_investigations_on(run):
    scripted = {"capability": "metrics.range", "output": {"series": []}}
    report = run(
        inputs=[{"alert": UNHEALTHY}],
        tools=[*RESTART_HELPS, scripted],
        operator=[{"answer": "approve"}],
        **expecting("events", where={"type": "investigation_completed"}),
    )
    assert report.passed
