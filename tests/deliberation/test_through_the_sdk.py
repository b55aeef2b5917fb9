"""A real `noema up` calls a local server through the real SDK."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.console.browsing import Visitor, text_of, token_for, tree_of
from tests.support import messages_api as provider
from tests.support.api import answer
from tests.support.install import Install
from tests.support.models import citing, plan
from tests.support.providers import ProviderServer
from tests.support.stage import unhealthy_alert
from tests.support.waiting import eventually
from tests.support.workers import on_call, raise_alert

WORDS = "Mira says that it is."
REPLY = f"{WORDS}\nOn record: I believe \u201ccheckout is down\u201d (tentative, 0.63, from Mira)."


def cited(request):
    return provider.text(citing(WORDS)(request), thinking="Let me see.")


@pytest.fixture(scope="module")
def server():
    with ProviderServer() as server:
        yield server


@pytest.fixture(scope="module")
def install(tmp_path_factory, server, stage):
    named = json.dumps({"local": server.provider("openai-compatible")})
    environment = stage.environment | server.environment | {"NOEMA_MODEL_PROVIDERS": named}
    with Install(tmp_path_factory.mktemp("install"), environment=environment) as install:
        yield install


def knowing(api, **models):
    mind = api.new_mind({"models": {"respond": "claude-opus-4-8"} | models})
    mind.settle(
        "/facts", {"subject": "checkout", "predicate": "is", "value": "down", "actor": "Mira"}
    )
    return mind


def ask(mind):
    return mind.settle("/messages", {"text": "Is checkout down?"})["reply"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "first"),
    [("claude-opus-4-8", provider.rate_limited(1)), ("local/small", provider.overloaded())],
)
def test_a_reply_comes_past_thinking_and_retries_and_the_call_is_recorded(
    install, api, server, model, first
):
    mind = knowing(api, respond=model)
    server.script(first, cited)

    reply = ask(mind)

    assert (reply["text"], reply["worded_by"]) == (REPLY, model)
    call = mind.only("/events", type="model_called")["payload"]
    assert (call["usage"], call["stop_reason"]) == (provider.USAGE, "end_turn")
    assert mind.get("/self")["deliberation"]["tokens_today"] == sum(provider.USAGE.values())
    assert server.requests[-1].key == provider.KEY
    assert provider.KEY not in json.dumps(mind.items("/events")) + install.log.read_text()


@pytest.mark.parametrize(
    ("always", "why"),
    [
        (provider.error(500), "answered 500"),
        (provider.error(401, "authentication_error", f"bad key {provider.KEY}"), "answered 401"),
        (provider.overloaded(), "answered 529"),
        (provider.rate_limited(3600), "did not answer in time"),
        (provider.refusal(), "the model refused"),
        (provider.truncated("It is"), "did not pass the checks"),
        (provider.hang(), "did not answer in time"),
        (provider.Reply(b"<html>a proxy</html>"), "no message"),
        (provider.answer(WORDS, input_tokens=2**70), "impossible count"),
        (provider.answer(WORDS, output_tokens=-(10**6)), "impossible count"),
    ],
    ids=["500", "401", "529", "429", "refusal", "truncation", "hang", "html", "huge", "negative"],
)
def test_whatever_the_provider_does_the_mind_answers_plainly_and_says_why(api, server, always, why):
    mind = knowing(api, deadline="3s" if "in time" in why else "60s")
    server.otherwise = always

    reply = ask(mind)

    assert reply["text"].startswith("I believe")
    assert why in reply["text"]
    assert provider.KEY not in json.dumps(mind.items("/events"))
    server.release()


def test_another_minds_whole_incident_happens_while_one_waits_for_its_model(api, server):
    waiting, working = knowing(api), api.new_mind(on_call())
    server.script(lambda request: provider.hang(then=cited(request)))
    before = len(server.requests)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(ask, waiting)
        eventually(lambda: len(server.requests) > before, "the call")

        answer(working.decide(raise_alert(working), wait="settled"))

        assert (working.only("/incidents")["status"], reply.done()) == ("fulfilled", False)
        server.release()
        assert reply.result()["text"] == REPLY


@pytest.mark.slow
def test_the_doctor_names_a_role_whose_provider_is_missing_or_failing(install, api, server):
    mind = knowing(api, respond="local/small", plan="locl/large")
    server.otherwise = provider.error(401)
    ask(mind)

    found = json.loads(install.run("doctor", "--json").stdout)

    assert [each["detail"] for each in found if each["detail"].startswith(mind.name)] == [
        f"{mind.name}: respond: the latest call to the provider of local/small failed",
        f"{mind.name}: plan: locl/large cannot be called, as "
        "NOEMA_MODEL_PROVIDERS has no provider locl",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("model", ["claude-opus-4-8", "local/small"])
def test_an_alert_is_escalated_while_the_minds_provider_hangs(api, server, model):
    [duty] = on_call()["responsibilities"]
    models = {"respond": model, "plan": model, "deadline": "10m"}
    mind = api.new_mind(on_call(models=models, responsibilities=[duty | {"runbook": []}]))
    mind.settle("/facts", {"subject": "checkout", "predicate": "is", "value": "down"})
    server.otherwise, before = provider.hang(provider.error(400)), len(server.requests)
    mind.post("/messages", {"text": "Is checkout down?"})
    eventually(lambda: len(server.requests) > before, "the call")

    mind.post("/ingest/alertmanager", unhealthy_alert())

    eventually(lambda: mind.items("/events", type="incident_escalated"), "the escalation")
    assert mind.items("/events", type="model_called") == []
    mind.put("", on_call(mind=mind.name))
    server.otherwise = provider.error(400)
    server.release()


@pytest.mark.slow
def test_a_conclusion_is_a_models_and_only_text_wherever_it_is_shown(install, api, server):
    words = "A <b id=zebrafish>fish</b> [ate](x) `it` | all."
    server.otherwise = provider.text(plan(conclusion=words, cause="unknown", cites=[1]))
    [duty] = on_call()["responsibilities"]
    sections = {"models": {"plan": "local/small"}, "configuration": {"investigation_retries": 0}}
    mind = api.new_mind(on_call(**sections, responsibilities=[duty | {"runbook": []}]))
    mind.post("/ingest/alertmanager", unhealthy_alert())
    eventually(lambda: [e for e in mind.items("/incidents") if e["model_conclusion"]], "the guess")
    incident = f"/incidents/{mind.name}/{(id := mind.only('/incidents')['id'])}"

    with closing(Visitor(install.connection.url)) as viewer:
        viewer.sign_in(token_for(api, "viewer")["token"])
        for path in (incident, f"{incident}/postmortem", f"/minds/{mind.name}/report"):
            page = viewer.page(path)
            marked = text_of(page).count(f"local/small says: \u201c{words}\u201d")
            assert 0 < marked == text_of(page).count("zebrafish"), path
            assert "Model's guess" in text_of(page)
            assert tree_of(page).xpath("//*[@id='zebrafish'] | //a[@href='x']") == []
    for printed in (install.run("report", mind.name), install.run("postmortem", mind.name, id)):
        assert "- Model's guess: no cause found. local/small says" in printed.stdout
        assert r"\<b id=zebrafish\>fish\</b\> \[ate\](x) \`it\` \| all." in printed.stdout
