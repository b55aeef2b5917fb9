"""Busy minds on real servers, a process for each service: replayed, exported and redacted."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from noema_cli.demo.stage import unhealthy_alert
from noema_cli.embedded.programs import postgres_programs
from noema_cognition.recall.model import fetch
from noema_cognition.settings import EmbeddingSettings
from noema_gateway.routes.records import LISTS
from tests.support import messages_api as provider
from tests.support.api import answer
from tests.support.install import Install
from tests.support.models import ids_in
from tests.support.servers import sql
from tests.support.waiting import eventually
from tests.support.workers import on_call

pytestmark = pytest.mark.slow

MARKER = "zebrafish"
MODELS = {"respond": "claude-opus-4-8"}


def parrot(request):
    word = MARKER if MARKER in request.user else "nothing"
    return provider.answer(f"I heard of {word}. [{ids_in(request)[0]}]", insight=f"{word} matters")


@pytest.fixture(scope="module")
def model():
    with provider.MessagesApi(parrot) as server:
        yield server


@pytest.fixture(scope="module")
def embedding_model():
    try:
        return str(fetch(EmbeddingSettings.model_fields["embedding_model"].default)[0].parent)
    except Exception:
        return "none"


@pytest.fixture(scope="module")
def install(tmp_path_factory, model, stage, peer, embedding_model):
    settings = {"NOEMA_HTTP_ALLOW": peer.address, "NOEMA_EMBEDDING_MODEL": embedding_model}
    environment = stage.environment | model.environment | settings
    with Install(tmp_path_factory.mktemp("lives"), split=True, environment=environment) as install:
        yield install


def say(mind, text, actor="Bo"):
    return mind.as_a("user", actor).settle("/messages", {"text": text})


def invoke(mind, url, **body):
    mind.settle(
        "/invocations", {"capability": "http.post", "parameters": {"url": url, "json": body}}
    )
    return mind.items("/approvals", status="pending", capability="http.post")[-1]


def test_twenty_minds_that_ran_at_once_through_kills_replay_exactly(install, api, model, peer):
    definition = on_call(models=MODELS)
    definition["configuration"] |= {"approval_expiry": "4s"}
    minds = [api.new_mind(definition) for _ in range(20)]

    def live(mind):
        def post(path, body):
            eventually(lambda: mind.request("POST", path, body).status_code != 503, path)

        post("/ingest/alertmanager", unhealthy_alert("atlas-elsewhere"))
        post("/messages", {"text": "Checkout is down. Payments owns checkout."})
        post(
            "/invocations", {"capability": "http.post", "parameters": {"url": f"{peer.url}/twenty"}}
        )
        post("/messages", {"text": "Who owns checkout?"})
        listed = mind.request("GET", "/approvals", status="pending", capability="http.post")
        for approval in listed.json().get("items", []):
            mind.decide(approval)
        post("/messages", {"text": "What did you do?"})

    with ThreadPoolExecutor(len(minds)) as pool:
        lives = [pool.submit(live, mind) for mind in minds]
        for service in ("cognition", "volition", "policy", "perception", "executor"):
            install.kill(service)
        for each in lives:
            each.result()
    install.wait_until_ready()
    for mind in minds:
        eventually(lambda mind=mind: mind.items("/approvals", status="expired"), "a timer")
        eventually(lambda mind=mind: len(mind.items("/replies")) == 3, "the replies")
        mind.settle("/pause")
    assert peer.received("twenty")
    assert all(mind.items("/events", type="model_called") for mind in minds)
    effects = len(peer.received("twenty")), len(model.requests)

    replays = [mind.post("/replays") for mind in minds]

    for found in replays:
        assert found["first_divergence"] is None
        assert found["compatibility"] == "exact_candidate"
        assert found["steps"]["exact"] == sum(found["steps"].values()) > 20
    assert (len(peer.received("twenty")), len(model.requests)) == effects


def test_an_import_into_a_fresh_install_knows_the_same_and_may_do_nothing(api, peer, tmp_path):
    mind = api.new_mind(on_call())
    say(mind, "The primary is db-1. I think checkout is down.", "Mira")
    say(mind, "The primary is now db-2.", "Mira")
    mind.post("/grants", {"capability": "service.restart", "target": "x", "expires_in": "1h"})
    invoke(mind, f"{peer.url}/imported")
    mind.settle("/ingest/alertmanager", unhealthy_alert("atlas-elsewhere"))
    file = mind.request("GET", "/export").content

    with Install(tmp_path, environment={"NOEMA_HTTP_ALLOW": peer.address}) as fresh:
        copy = fresh.api.mind(mind.name)
        answer(copy.request("POST", "/import", content=file, wait="settled"))

        for filters in ({}, {"status": "superseded"}):
            assert copy.items("/beliefs", **filters) == mind.items("/beliefs", **filters) != []
        *memories, of_the_import = copy.items("/memories")
        assert memories == mind.items("/memories")
        assert "imported" in of_the_import["content"]
        for kind in ("policies", "grants", "approvals", "executions"):
            assert copy.items(f"/{kind}") == []
        assert "db-2" in say(copy, "Which host is the primary?")["reply"]["text"]
        assert copy.post("/replays")["first_divergence"] is None
    assert peer.received("imported") == []


def places_with_the_marker(install, minds):
    dump = [postgres_programs(None) / "pg_dump", install.connection.database_url]
    held = {"pg_dump": subprocess.run(dump, capture_output=True, check=True).stdout}
    held["log"] = install.log.read_bytes()
    for path in filter(os.path.isfile, (install.folder / "nats").rglob("*")):
        held[path] = path.read_bytes()
    for mind in minds:
        for name in (*LISTS, "export", "self", f"memories?q={MARKER}"):
            held[name, mind.name] = mind.request("GET", f"/{name}").content
        held["replay", mind.name] = mind.request("POST", "/replays").content
    forms = (MARKER.encode(), MARKER.encode().hex().encode())
    return {
        place[0] if isinstance(place, tuple) else place
        for place, data in held.items()
        if any(form in data.lower() for form in forms)
    }


def test_a_redacted_marker_is_gone_from_everywhere_though_services_are_killed(
    install, api, model, peer, embedding_model
):
    mind, relay = api.new_mind({"models": MODELS}), {"relay": True}
    batch = [
        {"text": f"Checkout uses {MARKER}. {MARKER}-1.prod is down.", "actor": "Ann"},
        {"text": "Billing is slow.", "actor": "Bo"},
    ]
    mind.as_a("user", **relay).settle("/messages", batch)
    assert MARKER in say(mind, "What does checkout use?")["reply"]["text"]
    answer(mind.decide(invoke(mind, f"{peer.url}/sent", word=MARKER), wait="settled"))
    pending = invoke(mind, f"{peer.url}/unsent", word=MARKER)
    snapshot = mind.post("/snapshots")
    fork = api.mind(mind.settle(f"/snapshots/{snapshot['id']}/forks", {"slug": "fork"})["mind"])
    assert MARKER in say(fork, "What does checkout use?")["reply"]["text"]

    def vectors():
        rows = sql(
            install.connection.database_url,
            "SELECT vector FROM cognition.vectors WHERE mind = $1 ORDER BY seq",
            mind.name,
        )
        return [vector for (vector,) in rows]

    of_the_marker = embedding_model != "none" and eventually(vectors, "vectors")[0]
    reached = places_with_the_marker(install, [mind, fork])
    assert reached >= {"assertions", "beliefs", "entities", "memories", "replies", "executions"}
    assert reached >= {"approvals", "events", "export", "pg_dump"}

    os.kill(install.connection.pids["cognition"], signal.SIGSTOP)
    asked = {"term": MARKER, "reason": "Ann asked"}
    begun = mind.request("POST", "/redactions", asked, wait="settled", timeout=2)
    assert (begun.status_code, begun.json()["status"]) == (202, "running")
    eventually(lambda: mind.items("/events", type="content_redacted"), "the keys to be destroyed")
    for service in ("snapshot", "cognition", "policy"):
        install.kill(service)
    install.wait_until_ready()
    eventually(lambda: mind.items("/redactions", status="completed"), "the redaction")

    assert places_with_the_marker(install, [mind, fork]) == set()
    assert of_the_marker not in vectors()
    assert mind.get(f"/approvals/{pending['id']}")["status"] == "withdrawn"
    assert "Billing is slow" in [each["proposition"] for each in fork.items("/beliefs")]
    calls = len(model.requests)
    say(mind, "Is billing slow?")
    assert model.requests[calls:]
    assert not [each for each in model.requests[calls:] if MARKER in each.prompt]
    install.run("verify")
    install.run("rebuild")
    later = mind.settle(f"/snapshots/{snapshot['id']}/forks", {"slug": "later"})["mind"]
    assert places_with_the_marker(install, [mind, fork, api.mind(later)]) == set()
    assert peer.received("unsent") == []
