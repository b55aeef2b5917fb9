"""The example source, really installed, and sources with faults."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from noema_core.base.errors import Refusal
from noema_gateway.ingest import sources
from noema_gateway.ingest.discovery import find_sources
from noema_gateway.ingest.formats.alertmanager import read_alerts
from noema_gateway.ingest.source import read_request
from noema_gateway.plugin import IncomingAlert, IncomingEvent, WebhookRequest, WebhookSource
from tests.inputs.sending import events, send
from tests.support.api import answer, problem
from tests.support.install import Install
from tests.support.waiting import eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "source"
KUMA = "/ingest/uptime-kuma"
BUILT_IN = ["alertmanager", "cloudevents", "github", "grafana", "webhook"]
PASSWORD = "gooseberry-fool"
DSN = f"postgres://shop:{PASSWORD}@db/shop"
LINES = """
def read(request):
    for line in request.body.decode().splitlines():
        yield IncomingAlert(labels={"alertname": line}, annotations=request.headers)
    yield IncomingEvent(type="checked", id=request.headers.get("x-check"))

SOURCE = WebhookSource(name="lines", read=read, media_types=["text/plain"])
"""


def write_plugin(folder, module, code):
    metadata = folder / f"{module}-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: {module}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[noema.sources]\n{module} = {module}:SOURCE")
    (folder / f"{module}.py").write_text(f"from noema_gateway.plugin import *\n{code}")


def named(name):
    return f"SOURCE = WebhookSource(name={name!r}, read=list)"


def read(function):
    source = WebhookSource(name="trial", read=function)
    return read_request(source, WebhookRequest(headers={}, body=b""))


def beat(status, ago=timedelta(), important=True, msg="connect ECONNREFUSED"):
    time = f"{datetime.now(UTC) - ago:%Y-%m-%d %H:%M:%S}.250"
    tags = [{"name": "severity", "value": "critical"}, {"name": "service", "value": ""}]
    return {
        "heartbeat": {"status": status, "time": time, "msg": msg, "important": important},
        "monitor": {"id": 7, "name": "checkout", "description": None, "tags": tags},
        "msg": f"[checkout] {msg}",
    }


@pytest.fixture(scope="module")
def install(tmp_path_factory, peer):
    site = tmp_path_factory.mktemp("site")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, EXAMPLE], check=True, capture_output=True)
    write_plugin(site, "lines", LINES)
    write_plugin(site, "usurper", named("alertmanager"))
    environment = {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")])),
        "NOEMA_NOTICE_URL": f"{peer.url}/source-notices",
    }
    with Install(tmp_path_factory.mktemp("sources"), environment=environment) as install:
        yield install


@pytest.fixture
def kuma(mind):
    return mind.as_a("source")


@pytest.fixture
def paged(peer, mind):
    """Waits for a notice of this mind's that has these words, and returns its text."""

    def find(words):
        notices = (json.loads(each.body) for each in peer.received("source-notices"))
        texts = (each["text"] for each in notices if each["mind"] == mind.name)
        return next((text for text in texts if words in text), None)

    return lambda words: eventually(lambda: find(words), "the notice")


@pytest.mark.slow
def test_a_monitor_that_goes_down_and_up_opens_and_resolves_one_incident(mind, kuma, paged):
    kuma.settle(KUMA, beat(0, ago=timedelta(minutes=5), msg=f"no answer from {DSN}"))
    incident = mind.only("/incidents")
    assert incident["subject"] == "checkout"
    page = paged("MonitorDown")
    assert "[critical]" in page
    assert "no answer from postgres://[secret]@db/shop" in page

    kuma.settle(KUMA, beat(0, important=False))
    assert len(events(mind, "alert_read")) == 1
    kuma.settle(KUMA, beat(1, msg="200 - OK"))

    assert [each["alert"]["value"] for each in events(mind, "alert_read")] == ["firing", "resolved"]
    assert mind.only("/incidents")["status"] == "resolved"
    down, _, up = events(mind)
    assert (down["channel"], down["trust"]) == ("uptime-kuma", "source")
    assert down["alert"]["starts_at"] < up["alert"]["ends_at"]
    assert PASSWORD not in json.dumps(mind.items("/events"))


def test_the_test_button_opens_no_incident(mind):
    mind.settle(KUMA, {"heartbeat": None, "monitor": None, "msg": "Noema Testing"})
    (seen,) = events(mind)
    assert seen["text"] == "uptime-kuma reported notification (message: Noema Testing)."
    assert (seen["trust"], mind.items("/incidents")) == ("source", [])


def test_a_request_with_an_idempotency_key_is_taken_once(mind, kuma):
    body, key = beat(0), {"Idempotency-Key": "once"}
    assert kuma.settle(KUMA, body, headers=key) == kuma.settle(KUMA, body, headers=key)
    assert len(events(mind)) == 1
    assert "Idempotency-Key" in problem(send(kuma, KUMA, beat(1), headers=key), 422)


def test_only_those_who_may_report_can_send(mind):
    problem(send(mind.as_a("user"), KUMA, beat(0)), 403)
    problem(send(mind.using("unknown"), KUMA, beat(0)), 401)
    assert events(mind) == []


def test_a_body_that_the_source_refuses_is_told_to_the_mind(mind, kuma):
    assert "application/json preset" in problem(send(kuma, KUMA, {"text": "down"}), 422)
    (refusal,) = eventually(lambda: events(mind, "sender_refused"), "the refusal")
    assert refusal["reason"] == "its request cannot be read"


def test_a_source_that_raises_is_logged_and_paged(install, mind, kuma, paged):
    body = beat(0) | {"monitor": {"id": 7}}
    assert "the source uptime-kuma failed" in problem(send(kuma, KUMA, body), 500)
    paged("the source that reads its requests failed")
    assert events(mind) == []
    assert "noema_uptime_kuma.py:" in install.log.read_text()


def test_a_raw_body_gives_alerts_and_an_event_and_the_source_sees_no_credential(mind, kuma):
    headers = {"X-Check": "c-1", "Cookie": "a=b", "Idempotency-Key": "once"}
    first, again = (
        answer(send(kuma, "/ingest/lines", b"Disk\n\nLoad", "text/plain", headers, wait="settled"))
        for _ in range(2)
    )
    assert first == again
    assert first["skipped"] == [{"index": 1, "detail": "it has no labels"}]
    disk, load, checked = events(mind)
    assert [each["alert"]["labels"]["alertname"] for each in (disk, load)] == ["Disk", "Load"]
    assert checked["happening"]["type"] == "checked"
    assert {"x-check", "authorization", "cookie"} & set(disk["alert"]["annotations"]) == {"x-check"}


def test_a_plugin_is_described_as_a_built_in_source_is(install):
    paths = install.http.get(f"{install.connection.url}/openapi.json").json()["paths"]
    own, stock = (paths[f"/api/v1/minds/{{mind}}{it}"]["post"] for it in (KUMA, "/ingest/grafana"))
    assert own["description"] == "Uptime Kuma's webhook notification, as JSON."
    assert {name for name in stock if own[name] != stock[name]} == {"summary", "operationId"}
    assert "the name alertmanager is already in use" in install.log.read_text()


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        *((named(name), "in use") for name in ("github", "otlp", "alertmanager-api", "message")),
        (named("first"), "in use"),
        (named("a/{b}"), "name: use only lower-case letters"),
        ("SOURCE = WebhookSource(name='a', read=list, signature='md5')", "signature:"),
        ("SOURCE = list", "is not a WebhookSource"),
        ("import absent_package", "ModuleNotFoundError"),
        ("raise SystemExit(1)", "SystemExit"),
    ],
)
def test_a_faulty_plugin_is_left_out_and_the_others_load(tmp_path, monkeypatch, code, cause):
    plugins = {"trial_a": named("first"), "trial_b": code, "trial_c": named("last")}
    for module, text in plugins.items():
        write_plugin(tmp_path, module, text)
        sys.modules.pop(module, None)
    monkeypatch.syspath_prepend(tmp_path)

    with capture_logs() as logs:
        assert [each.name for each in find_sources()] == [*BUILT_IN, "first", "last"]

    [log] = logs
    assert log["plugin"] == "trial_b"
    assert cause in log["reason"]


def test_a_built_in_source_takes_one_file(tmp_path, monkeypatch):
    (tmp_path / "extra.py").write_text(f"from noema_gateway.plugin import *\n{named('extra')}")
    monkeypatch.setattr(sources, "__path__", [*sources.__path__, str(tmp_path)])
    assert [each.name for each in find_sources()] == [*BUILT_IN, "extra"]


def test_an_alert_is_masked_and_limited_exactly_as_alertmanagers_is():
    labels = {f"a{i}": "x" * 600 for i in range(99)} | {
        "alertname": "Cafe\u0301",
        "a": DSN,
        "b": "",
    }
    annotations = {"summary": f"{DSN} {'y' * 9000}", "password": PASSWORD, "count": 3}
    given = IncomingAlert(labels=labels, annotations=annotations, link=DSN)
    (alert,) = read(lambda request: [given]).alerts
    sent = {"labels": labels, "annotations": annotations, "generatorURL": DSN}
    assert [alert] == read_alerts({"alerts": [sent]}).alerts
    assert PASSWORD not in alert.model_dump_json()


def test_what_a_source_makes_up_is_storable_and_masked():
    at = datetime(2025, 3, 1, tzinfo=UTC)
    alert = IncomingAlert(labels={"a\0": "b\ud800"}, link="\0", starts_at=at, ends_at="soon")
    event = IncomingEvent(type="seen", data={"all": ("\0", IncomingAlert(labels={"a": DSN}), at)})
    batch = read(lambda request: [alert, event])
    (alert,), (event,) = batch.alerts, batch.events
    assert (alert.labels, alert.link) == ({"a\ufffd": "b\ufffd"}, "\ufffd")
    assert (alert.starts_at, alert.ends_at) == (at, None)
    assert event.happening.data["all"][0] == "\ufffd"
    assert PASSWORD not in repr(event)


@pytest.mark.parametrize(
    ("function", "status"),
    [
        (lambda request: iter(lambda: IncomingAlert(labels={"a": 1}), None), 413),
        (lambda request: iter(lambda: IncomingEvent(type="a"), None), 413),
        (lambda request: [IncomingEvent(type="a", data="x" * 300_000)], 413),
        (lambda request: [IncomingAlert(labels={})], 422),
        (lambda request: None, 500),
        (lambda request: [{"labels": {"a": 1}}], 500),
        (lambda request: read_alerts({"alerts": [{"labels": {"a": 1}}]}).alerts, 500),
        (lambda request: next(iter(())), 500),
        (lambda request: sys.exit(), 500),
    ],
)
def test_what_cannot_be_taken_is_refused_whole(function, status):
    with pytest.raises(Refusal) as refusal:
        read(function)
    assert refusal.value.status == status


@pytest.mark.processes
def test_the_public_module_imports_no_server():
    heavy = {"fastapi", "starlette", "nats", "asyncpg", "httpx2"}
    code = f"import sys, noema_gateway.plugin; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
