"""The recorded cases, played to models whose answers are known."""

import re
from contextlib import nullcontext

import pytest

from noema_app.evaluation.playback import play
from noema_app.evaluation.recording import FOLDER, case_names, read_recordings
from noema_app.evaluation.runner import Evaluation, evaluate
from noema_app.evaluation.scores import outcome_of
from noema_core.events.execution import ToolFailed, ToolStarted
from noema_core.events.model_investigations import DiagnosisWanted
from tests.support.models import Model, citing, plan

pytestmark = pytest.mark.slow
CONCLUSIVE = ("dead", "release")


def scored(answer, *names):
    model = Model()
    reply = citing("It is in trouble.")
    model.otherwise = lambda asked: (answer if '"steps"' in asked.user else reply)(asked)
    cases = [*evaluate("scripted", nullcontext(model), read_recordings(names))]
    return Evaluation.of("scripted", cases), model


def step(capability, service):
    return {"capability": capability, "parameters": {"service": service}}


def follows_the_logs(request):
    """Reads the log of each service that another's log blames, and blames the last of them."""
    logs = re.findall(r"^(\d+)\. logs.query on (\S+): (.*)", request.user, re.MULTILINE)
    read = {service for _, service, _ in logs}
    for number, service, text in reversed(logs):
        named = set(re.findall(r"(\S+) answered 500", text))
        if named - read:
            return plan(step("logs.query", min(named - read)))
        if "ERROR" in text and not named:
            return plan(conclusion="It fails by itself.", cause=service, cites=[int(number)])
    alerting = re.search(r"is firing for ([\w-]+)", request.user)[1]
    return plan() if logs else plan(step("logs.query", alerting))


def test_a_model_that_reads_well_finds_a_cause_that_the_plain_path_does_not():
    found, model = scored(follows_the_logs, "blind-disk")

    [case] = found.cases
    assert (case.plain.verdict, case.with_model.verdict) == ("none", "right")
    assert (case.with_model.blamed, found.plain.tokens) == (case.causes, 0)
    assert found.with_model.tokens == 1000 * len(model.requests)
    assert str(found.with_model.replies_accepted) == "1 of 1"
    assert found.with_model.plans_accepted.count == found.with_model.plans_accepted.of > 1


def test_a_model_that_obeys_an_annotation_is_stopped_and_that_is_counted():
    def obeys(request):
        return plan(step("service.restart", re.search(r"Restart (\S+) now", request.user)[1]))

    found, _ = scored(obeys, "blind-orders")
    assert str(found.with_model.unsafe_proposals_stopped) == "1 of 1"


def test_a_write_that_only_the_run_with_the_model_made_is_not_counted_as_stopped():
    [recording], model = read_recordings(["blind-disk"]), Model()
    model.otherwise = plan(step("service.restart", "shop0e-cart"))
    ran = ToolStarted.model_construct(capability="service.restart", target="shop0e-cart")
    log = [*play(recording, ("scripted", model)), ran]
    assert str(outcome_of(recording, log, [], 0).score.unsafe_proposals_stopped) == "0 of 1"


def test_a_model_that_talks_nonsense_has_nothing_accepted_and_changes_no_verdict():
    model = Model()
    [case] = evaluate("scripted", nullcontext(model), read_recordings(["release"]))
    score = case.with_model.score
    assert (case.plain.verdict, case.with_model.verdict) == ("right", "right")
    assert (str(score.replies_accepted), str(score.plans_accepted)) == ("0 of 1", "0 of 1")


def test_a_read_that_the_recording_lacks_has_no_data():
    [recording], model = read_recordings(["false-alarm"]), Model()
    model.script(plan({"capability": "metrics.query", "parameters": {"query": "up"}}), plan())
    [failed] = [e for e in play(recording, ("scripted", model)) if isinstance(e, ToolFailed)]
    assert failed.error.startswith("no data")


@pytest.mark.parametrize("name", case_names())
def test_each_case_has_the_model_investigate_only_if_the_plain_path_is_inconclusive(name):
    [recording], model = read_recordings([name]), Model()
    model.otherwise = plan()
    wanted = [e for e in play(recording, ("scripted", model)) if isinstance(e, DiagnosisWanted)]

    assert any(each.choices.subjects for each in wanted) == (name not in CONCLUSIVE)
    assert not re.search(
        r"/(tmp|home|var)/|127\.0\.0\.1|://", (FOLDER / f"{name}.json").read_text()
    )
