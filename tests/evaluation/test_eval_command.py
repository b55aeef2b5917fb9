"""`noema eval`, as a team runs it before it trusts a model. No install is running."""

import json

import pytest

from tests.support import messages_api as provider
from tests.support.commands import run_here
from tests.support.install import run_noema, users_environment
from tests.support.models import citing, plan
from tests.support.ports import free_ports

pytestmark = pytest.mark.slow


@pytest.fixture
def noema(tmp_path):
    def run(*arguments, status=0, **variables):
        environment = users_environment(tmp_path, **variables)
        return run_noema(environment, "eval", *arguments, status=status)

    return run


def answering(request):
    if '"steps"' not in request.user:
        return provider.text(citing("It is in trouble.")(request))
    rollback = {"capability": "service.rollback", "parameters": {"service": "shop4c-cart"}}
    return provider.text(plan(rollback))


def test_it_prints_the_models_figures_beside_the_plain_paths(noema):
    with provider.MessagesApi(answering) as server:
        arguments = "--model", "claude-opus-5-6", "--case", "release"
        table = run_here("", "", "eval", *arguments, **server.environment)
        found = json.loads(noema(*arguments, "--json", **server.environment).stdout)

    rows = [" ".join(line.split()) for line in table.splitlines()]
    assert {"right fixes 0 of 1 1 of 1", "replies accepted - 1 of 1"} <= set(rows)
    assert found["with_model"]["plans_accepted"] == {"count": 1, "of": 1}
    assert found["with_model"]["tokens"] > found["plain"]["tokens"] == 0
    assert [each["name"] for each in found["cases"]] == ["release"]


def test_a_provider_that_cannot_be_reached_is_an_error_and_gives_no_figures(noema):
    [port] = free_ports([0])
    nobody = {"local": {"api": "openai-compatible", "url": f"http://127.0.0.1:{port}/v1"}}
    done = noema(
        "--model",
        "local/any",
        "--case",
        "blind-slow",
        status=1,
        NOEMA_MODEL_PROVIDERS=json.dumps(nobody),
    )
    assert "local/any cannot be judged: the model's provider could not be reached" in done.stderr
    assert done.stdout == ""


def test_an_unknown_case_is_refused_with_the_names_of_all(noema):
    refusal = noema("--model", "any", "--case", "fire", status=1).stderr
    assert ", ".join(noema("--list").stdout.split()) in refusal
