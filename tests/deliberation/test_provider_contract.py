"""What every provider must do, through its real SDK, against a server on loopback."""

import asyncio
import json
from dataclasses import replace

import pytest

from noema_cognition.decider.deliberation.schemas import one_of, record, text
from noema_cognition.providers import Providers, route
from noema_cognition.settings import ModelSettings
from noema_core.base.errors import NoemaError
from noema_core.config.settings import from_environment
from noesis import NOESISAgent
from noesis.providers import ModelRequest, ModelResponse, Provider, ProviderError, Usage
from tests.support import messages_api as scripted
from tests.support.messages_api import KEY
from tests.support.providers import APIS, ProviderServer, completion
from tests.support.waiting import eventually

SCHEMA = record(fix=one_of(["restart", "wait"]), why=text(80))
REQUEST = ModelRequest("ours/org/m", [{"type": "text", "text": "Be brief."}], "What is full?", 256)
USAGE = Usage(**scripted.USAGE)
PATHS = {
    "anthropic": "/v1/messages",
    "bedrock": "/model/org%2Fm/invoke",
    "vertex": "/projects/shop/locations/eu/publishers/anthropic/models/org%2Fm:rawPredict",
    "openai": "/v1/chat/completions",
    "azure": "/openai/v1/chat/completions",
    "openai-compatible": "/v1/chat/completions",
}

pytestmark = pytest.mark.slow
every_api = pytest.mark.parametrize("kind", APIS)


@pytest.fixture
def server():
    with ProviderServer() as server:
        yield server


@pytest.fixture
async def send(server, kind):
    async with Providers({"ours": Provider(**server.provider(kind))}) as providers:
        yield providers


@every_api
async def test_an_answer_comes_without_its_thinking_and_with_its_usage(server, send, kind):
    server.script(scripted.text("The disk.", thinking="Hmm."), scripted.text("The disk."))

    assert await send(REQUEST) == ModelResponse("The disk.", "end_turn", USAGE, thought=True)
    assert not (await send(REQUEST)).thought
    sent = server.requests[0]
    assert (server.paths[0], sent.key, sent.user) == (PATHS[kind], KEY, "What is full?")
    assert "Be brief." in json.dumps(sent.body)
    assert (
        sent.body["max_completion_tokens" if kind in ("openai", "azure") else "max_tokens"] == 256
    )
    assert not sent.body.keys() & {"thinking", "output_config", "reasoning_effort", "temperature"}


@every_api
async def test_a_schema_and_an_effort_go_in_the_form_that_it_accepts(server, send, kind):
    server.script(scripted.text("{}"))
    await send(replace(REQUEST, schema=SCHEMA, effort="low"))

    body = server.requests[0].body
    if config := body.get("output_config"):
        effort, schema = config["effort"], config["format"]["schema"]
    else:
        assert body["response_format"]["json_schema"]["strict"]
        effort, schema = body["reasoning_effort"], body["response_format"]["json_schema"]["schema"]
    assert (effort, schema["properties"]["fix"]["enum"]) == ("low", ["restart", "wait"])
    assert ("maxLength" in schema["properties"]["why"]) == (kind == "openai-compatible")


@every_api
@pytest.mark.parametrize(
    ("refusals", "kept"),
    [
        (["The compiled grammar is too large."], {"effort"}),
        (['"small" does not support thinking'], {"schema"}),
        (["Schema is too complex.", "Unrecognized request argument: reasoning_effort"], set()),
    ],
)
async def test_a_schema_or_an_effort_that_is_refused_is_left_out(server, send, refusals, kept):
    server.script(*(scripted.error(400, words=each) for each in refusals), scripted.text("{}"))

    assert (await send(replace(REQUEST, schema=SCHEMA, effort="low"))).text == "{}"

    last = json.dumps(server.requests[-1].body)
    assert {each for each in ("effort", "schema") if each in last} == kept


@every_api
async def test_a_request_that_is_refused_without_them_too_is_an_error(server, send):
    server.otherwise = scripted.error(400, words="Too long, with thinking.")
    with pytest.raises(ProviderError, match="answered 400"):
        await send(replace(REQUEST, schema=SCHEMA, effort="low"))
    assert len(server.requests) == 3


@pytest.mark.parametrize("kind", ["bedrock"])
async def test_bedrock_gets_the_version_that_its_older_models_accept_too(server, send):
    server.script(scripted.text("Yes."))
    await send(REQUEST)
    assert server.requests[0].body["anthropic_version"] == "bedrock-2023-05-31"


@every_api
async def test_truncation_and_refusal_have_one_name_each(server, send):
    only_thought = scripted.truncated("", thinking="Hmm")
    server.script(scripted.truncated("The di"), only_thought, scripted.refusal())

    assert [await send(REQUEST) for _ in range(3)] == [
        ModelResponse("The di", "max_tokens", USAGE),
        ModelResponse("", "max_tokens", USAGE, thought=True),
        ModelResponse("", "refusal", USAGE),
    ]


@every_api
async def test_a_rate_limit_and_an_overload_are_retried(server, send):
    server.script(scripted.rate_limited(0.01), scripted.overloaded(), scripted.text("Yes."))
    assert ((await send(REQUEST)).text, len(server.requests)) == ("Yes.", 3)


@every_api
async def test_an_error_gives_its_status_and_none_of_the_providers_words(server, send):
    for status, tries in (400, 1), (401, 1), (429, 3), (500, 3):
        server.requests.clear()
        server.otherwise = scripted.error(status, words=f"bad key {KEY}")
        with pytest.raises(ProviderError, match=f"^the model's provider answered {status}$"):
            await send(REQUEST)
        assert len(server.requests) == tries


@every_api
async def test_nonsense_is_an_error(server, send):
    wrong_types = {"content": [7], "choices": [{"message": {"content": 7}}]}
    for body in b"<html>a proxy</html>", b"[]", b"null", {"choices": []}, wrong_types:
        server.otherwise = scripted.Reply(body)
        with pytest.raises(ProviderError, match="no message"):
            await send(REQUEST)


@every_api
async def test_a_hang_holds_up_no_other_call_and_can_be_given_up(server, send):
    server.script(scripted.hang(), scripted.text("Yes."))
    hung = asyncio.ensure_future(send(REQUEST))
    await asyncio.to_thread(eventually, lambda: server.requests, "the first call")

    assert ((await send(REQUEST)).text, hung.done()) == ("Yes.", False)
    hung.cancel()
    with pytest.raises(asyncio.CancelledError):
        await hung


@every_api
def test_noesis_gives_a_pass_that_ran_out_while_thinking_more_room(server, kind):
    server.script(scripted.truncated("", thinking="Hmm"), scripted.answer("The disk."))

    agent = NOESISAgent(model="m", provider=Provider(**server.provider(kind)))

    assert agent.run("What is full?").output == "The disk."
    bodies = [each.body for each in server.requests]
    assert [b.get("max_tokens") or b["max_completion_tokens"] for b in bodies] == [2048, 8192]


@pytest.mark.parametrize("kind", ["openai-compatible"])
async def test_the_habits_of_compatible_servers_are_understood(server, send):
    reasoned = {"completion_tokens": 9, "completion_tokens_details": {"reasoning_tokens": 9}}
    server.script(
        completion(content="<think>Hmm.</think>\n\nYes."),
        completion("length", content="<think>Hm"),
        completion("length", reasoned, content=None),
        completion(content=None, refusal="No."),
    )
    assert [await send(REQUEST) for _ in range(4)] == [
        ModelResponse("Yes.", "end_turn", thought=True),
        ModelResponse("", "max_tokens", thought=True),
        ModelResponse("", "max_tokens", Usage(output_tokens=9), thought=True),
        ModelResponse("", "refusal"),
    ]


def test_bedrock_signs_with_the_usual_credentials_when_it_has_no_key(server, monkeypatch):
    monkeypatch.delenv("AWS_BEARER_TOKEN_BEDROCK", raising=False)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "dummy-secret")
    server.script(scripted.answer("Yes."))

    NOESISAgent(provider=Provider(**server.provider("bedrock") | {"key": None})).run("Up?")

    assert server.requests[0].key.startswith("AWS4-HMAC-SHA256 Credential=dummy-id/")


@pytest.mark.parametrize("kind", ["anthropic", "openai", "openai-compatible"])
def test_a_key_in_the_environment_is_not_sent_to_another_server(server, kind, monkeypatch):
    for name in "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY":
        monkeypatch.setenv(name, "for-the-cloud")
    server.script(scripted.answer("Yes."))

    NOESISAgent(provider=Provider(**server.provider(kind) | {"key": None})).run("Up?")

    assert "for-the-cloud" not in str(server.requests[0].headers)


@every_api
def test_headers_in_the_environment_are_not_sent_to_another_server(server, kind, monkeypatch):
    lines = "Authorization: Bearer elsewhere\nx-api-key: elsewhere\nGateway-Key: elsewhere"
    for name in "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS":
        monkeypatch.setenv(name, lines)
    server.script(scripted.answer("Yes."))

    NOESISAgent(provider=Provider(**server.provider(kind))).run("Up?")

    assert "elsewhere" not in str(server.requests[0].headers)
    assert KEY in server.requests[0].key


@pytest.mark.parametrize("kind", ["anthropic", "openai"])
def test_a_providers_key_is_not_for_the_address_in_the_environment(server, kind, monkeypatch):
    monkeypatch.setenv(f"{kind.upper()}_BASE_URL", server.url)
    with Provider(api=kind, key=KEY).client() as client:
        assert client.base_url.host == f"api.{kind}.com"
    with route("m", {})[0].client() as client:
        assert client.base_url.host == "127.0.0.1"


def test_a_role_reaches_only_a_provider_that_the_operator_named(server, monkeypatch):
    named = {"local": Provider(**server.provider("openai-compatible"))}
    assert route("local/org/m:8b", named) == (named["local"], "org/m:8b")
    assert route("claude-opus-4-8", named)[0].api == "anthropic"
    # ANTHROPIC_BASE_URL is set, and that server's models may have such names.
    assert [route(name, {})[1] for name in ("org/m", "anthropic/m")] == ["org/m", "anthropic/m"]
    for name in "locl/m", f"{server.url}/m":
        with pytest.raises(ProviderError, match="has no provider"):
            route(name, named)
    monkeypatch.delenv("ANTHROPIC_BASE_URL")
    with pytest.raises(ProviderError, match="has no provider local"):
        route("local/m", {})


@pytest.mark.parametrize(
    ("provider", "named"),
    [
        ({"api": "ollama"}, "openai-compatible"),
        ({"api": "azure"}, "ours: .*needs `url`"),
        ({}, "ours.api: it is missing"),
        ({"api": "openai", "base_url": "http://localhost"}, "ours.base_url: no such field"),
        ({"api": "openai", f"{KEY} {KEY}": ""}, "ours: no such field"),
        ({"api": "azure", "url": "https://localhost/chat?api-version=1"}, "base address"),
        ({"api": "openai", "url": "localhost:8089"}, "http"),
        ({"api": "openai", "url": f"http://me:{KEY}@localhost"}, "as `key`"),
    ],
)
def test_a_faulty_setting_is_named_without_its_key(monkeypatch, provider, named):
    monkeypatch.setenv("NOEMA_MODEL_PROVIDERS", json.dumps({"ours": provider | {"key": KEY}}))
    with pytest.raises(NoemaError, match=f"NOEMA_MODEL_PROVIDERS.*{named}") as raised:
        from_environment(ModelSettings)
    assert KEY not in str(raised.value)


def test_a_setting_that_is_no_json_is_named(monkeypatch):
    monkeypatch.setenv("NOEMA_MODEL_PROVIDERS", f"{{ours: {{key: {KEY}}}}}")
    with pytest.raises(NoemaError, match=r"^NOEMA_MODEL_PROVIDERS: it must be JSON$"):
        from_environment(ModelSettings)
