"""The compose file: what it says, and an incident on what it starts."""

import json
import re
import subprocess
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import proxy_bypass_environment

import httpx2
import pytest

from noema_app.embedded.folder import Secrets
from noema_app.embedded.nats import nats_server
from noema_core.base.names import SERVICES
from tests.capabilities.calling import program
from tests.deploy.containers import Containers, compose_services, mounted_files
from tests.deploy.image import ROOT, build, stages
from tests.support.peer import Peer
from tests.support.stage import WORKER, unhealthy_alert
from tests.support.waiting import eventually
from tests.support.workers import spawns

pytestmark = pytest.mark.processes


@pytest.fixture(scope="module")
def services():
    return compose_services()


def checked(tool, *arguments):
    command = [program(tool, "Debian's Prometheus and Alertmanager"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT / "deploy")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_prometheus_accepts_its_configuration_and_rules():
    assert "rules found" in checked("promtool", "check", "config", "prometheus/prometheus.yml")


def test_alertmanager_sends_noemas_own_alerts_to_people_and_others_to_the_mind():
    file = "alertmanager/alertmanager.yml"
    assert "SUCCESS" in checked("amtool", "check-config", file)

    def receiver(alert):
        test = ("config", "routes", "test", f"--config.file={file}", f"alertname={alert}")
        return checked("amtool", *test).strip()

    own = re.findall(r"alert: (\w+)", (ROOT / "deploy/prometheus/rules.yml").read_text())
    assert {*map(receiver, own)} == {"people"}
    assert receiver("WorkerUnhealthy") == receiver("Watchdog") == "mind"


def test_images_are_pinned_and_ports_stay_on_loopback(services):
    for service in services.values():
        assert re.fullmatch(r"noema:local|[\w/-]+:v?\d+\.\d+[\w.-]*", service["image"])
        assert {port["host_ip"] for port in service.get("ports", [])} <= {"127.0.0.1"}
    assert dict(stages()[-1])["USER"] == "10001:10001"


def test_links_lead_to_the_port_that_a_browser_can_reach(services):
    [port] = services["gateway"]["ports"]
    for name in ("gateway", "executor"):
        url = services[name]["environment"]["NOEMA_PUBLIC_URL"]
        assert url == f"http://{port['host_ip']}:{port['published']}"


def test_each_secret_for_reaching_people_or_models_goes_only_to_the_service_that_needs_it(
    monkeypatch,
):
    needed = {
        "NOEMA_MODEL_PROVIDERS": {"cognition"},
        "NOEMA_NOTICE_ROUTES": {"executor"},
        "NOEMA_PAGERDUTY_SECRET": {"gateway"},
        "NOEMA_SLACK_APP_TOKEN": {"gateway"},
        "NOEMA_SLACK_BOT_TOKEN": {"executor", "gateway"},
    }
    for variable in needed:
        monkeypatch.setenv(variable, "hush")
    given = {name: each.get("environment", {}) for name, each in compose_services().items()}

    assert {v: {name for name in given if given[name].get(v) == "hush"} for v in needed} == needed


def test_nats_is_as_durable_and_as_patient_as_the_embedded_one(tmp_path):
    nats_server(tmp_path, Secrets.for_a_run(tmp_path))
    embedded = json.loads((tmp_path / "nats/nats.conf").read_text())
    shipped = (ROOT / "deploy/nats/nats.conf").read_text().replace('"', "")
    assert f"\nwrite_deadline: {embedded['write_deadline']}\n" in shipped
    assert f" sync_interval: {embedded['jetstream']['sync_interval']}\n" in shipped


def test_a_container_can_read_only_its_own_secrets(services):
    for name, service in services.items():
        held = [mount for mount in service["volumes"] if mount["source"].endswith("secrets")]
        if name == "secrets":
            assert all(
                f"{Path(each['target']).name}-secrets" == each["source"] for each in held[1:]
            )
        elif held:
            assert [(each["source"], each["read_only"]) for each in held] == [
                (f"{name}-secrets", True)
            ]


def test_every_mounted_file_exists_and_every_host_that_it_names_is_in_reach(services):
    naming = re.compile(r"(?<![\w-])([a-z]+):\d{4,5}\b")
    for name, service in services.items():
        binds = [mount for mount in service["volumes"] if mount["type"] == "bind"]
        assert all(Path(mount["source"]).exists() for mount in binds)
        texts = [path.read_text() for mount in binds for path in mounted_files(mount)]
        hosts = naming.findall(" ".join([*texts, *service.get("environment", {}).values()]))
        # Those of `secrets` are for the others, and `cli` has the whole project mounted.
        for host in hosts if name not in ("secrets", "cli") else ():
            assert service["networks"].keys() & services[host]["networks"].keys(), (name, host)


def test_a_health_check_with_busybox_passes_the_proxy_by(services):
    busybox = program("busybox", "Debian's busybox")
    checks = [
        each["healthcheck"]["test"][1:] for each in services.values() if "healthcheck" in each
    ]
    checks = [check for check in checks if check[0] == "wget"]
    with Peer() as server, Peer() as proxy:
        for *command, _ in checks:
            variables = {"http_proxy": proxy.url, "no_proxy": "127.0.0.1"}
            subprocess.run([busybox, *command, f"{server.url}/health"], env=variables, check=True)

    assert len(server.received("health")) == len(checks) == 5


def test_containers_reach_each_other_with_no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "own.example")
    services = compose_services()
    calls = {"cli": "gateway", "collector": "jaeger", "grafana": "prometheus"}
    for name, host in (calls | dict.fromkeys(SERVICES, "collector")).items():
        for variable in ("NO_PROXY", "no_proxy"):
            exempt = {"no": services[name]["environment"][variable]}
            hosts = (host, "own.example", "other.example")
            assert [proxy_bypass_environment(each, exempt) for each in hosts] == [True, True, False]


@pytest.fixture
def collector():
    with Peer() as peer:
        yield peer


@pytest.fixture
def containers(stage, collector):
    if sys.platform != "linux":
        pytest.skip("only Linux has a loopback address for each container")
    with ExitStack() as stack:
        # PostgreSQL's user must be able to read its configuration here.
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="noema-compose-")))
        folder.chmod(0o755)
        # What an operator adds: where the workers are, and that no model is to be downloaded.
        own = {"executor": stage.environment, "cognition": {"NOEMA_EMBEDDING_MODEL": "none"}}
        override = folder / "docker-compose.override.yml"
        override.write_text(json.dumps({"services": {k: {"environment": own[k]} for k in own}}))
        services, stand_ins = compose_services(override), {"collector:4318": collector.address}
        yield Containers(folder, services, build(folder), stack, stand_ins)


# It installs Noema and all that it depends on.
@pytest.mark.slow
@pytest.mark.timeout(900)
def test_what_compose_starts_sees_an_incident_through(containers, stage, collector):
    containers.up("secrets", "nats", "postgres", "migrate", "prometheus", "alertmanager", *SERVICES)
    containers.run("cli", "apply", "-f", "examples/atlas.yaml")
    token = containers.run(
        "cli", *["token", "create", "alertmanager", "--role", "source", "--mind", "atlas"]
    )
    containers.path("alertmanager", "/etc/alertmanager/noema-token").write_text(token)

    def listed(*command):
        return json.loads(containers.run("cli", *command, "--json"))

    before = spawns(stage)
    stage.break_worker()
    # An alert that has been firing for a while is not held back for grouping.
    since = (datetime.now(UTC) - timedelta(minutes=1)).isoformat()
    alert = {"labels": unhealthy_alert()["alerts"][0]["labels"], "startsAt": since}
    alerts = f"http://{containers.host('alertmanager')}:9093/api/v2/alerts"
    httpx2.post(alerts, json=[alert], trust_env=False).raise_for_status()
    [approval] = eventually(lambda: listed("approvals"), "the approval")
    assert (approval["target"], spawns(stage), stage.worker()[1]) == (WORKER, before, False)

    containers.run("cli", "approve", approval["id"])

    def fulfilled():
        return [each["status"] for each in listed("incidents", "atlas", "--all")] == ["fulfilled"]

    def scraped():
        query = f"http://{containers.host('prometheus')}:9090/api/v1/query?query=noema_ready"
        found = httpx2.get(query, trust_env=False).json()["data"]["result"]
        labels = {(each["metric"]["job"], each["metric"]["service"]) for each in found}
        return labels == {("noema", name) for name in SERVICES}

    eventually(fulfilled, "the incident's end")
    assert (spawns(stage), stage.worker()[1]) == (before + 1, True)
    eventually(scraped, "a scrape of every service")
    eventually(lambda: any(b"noema-executor" in each.body for each in collector.received("v1")))

    # As at every later `up`.
    containers.run("secrets")
    assert "Applied" not in containers.run("migrate")
    containers.run("migrate", "verify")
    assert containers.stop(*SERVICES) == [0] * len(SERVICES)
