"""The Helm chart, given to a real Kubernetes API server. No pod runs."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from importlib.metadata import version

import pytest
from ruamel.yaml import YAML

from noema_app.provisioning import provision
from noema_core.base.names import SERVICES
from noema_core.config.settings import Settings
from noema_core.config.tls import TlsSettings
from noema_executor.settings import ExecutorSettings
from tests.capabilities.calling import program
from tests.capabilities.cluster import FIX_RULES, NODE_RULES, RULES, running_cluster
from tests.deploy.image import ROOT, image_environment
from tests.support.waiting import eventually

CHART = ROOT / "deploy/helm/noema"
EVERYTHING = {
    "image": {"repository": "registry.example/noema", "pullSecrets": ["registry"]},
    "nats": {"caSecret": "ca", "clientSecret": "client", "streamReplicas": 3},
    "postgres": {"caSecret": "ca", "peers": [{"ipBlock": {"cidr": "10.1.0.0/16"}}]},
    "defaults": {"nodeSelector": {"pool": "ops"}, "tolerations": [{"operator": "Exists"}]},
    "managedNamespaces": ["shop"],
    "traces": {"endpoint": "http://collector.monitoring:4318"},
    "monitoring": {
        **dict.fromkeys(["serviceMonitor", "alertRules", "dashboards"], True),
        "labels": {"release": "prometheus"},
    },
}

pytestmark = pytest.mark.slow


def helm(*arguments, values=None, status=0):
    command = [program("helm", "conda-forge's kubernetes-helm"), *arguments, "--values=-"]
    done = subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def render(values=None):
    """By kind and name."""
    text = helm("template", "noema", CHART, "--namespace=noema", values=values)
    made = filter(None, YAML(typ="safe").load_all(text))
    return {(each["kind"], each["metadata"]["name"]): each for each in made}


def pods_of(rendered):
    return {
        name.removeprefix("noema-"): each["spec"]["template"]
        for (kind, name), each in rendered.items()
        if kind in ("Deployment", "Job")
    }


def variables_of(pod):
    return {each["name"]: each["value"] for each in pod["spec"]["containers"][0].get("env", [])}


@pytest.fixture(scope="module")
def rendered():
    return render(EVERYTHING)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        for metadata in ({"name": "noema", "labels": labels}, {"name": "shop"}):
            cluster.admin.post("/api/v1/namespaces", json={"metadata": metadata}).raise_for_status()
        for kind in ("ServiceMonitor", "PrometheusRule"):
            _define(cluster, kind)
        yield cluster


def _define(cluster, kind):
    """A stand-in for the Prometheus operator's definition, which takes any `spec`."""
    group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    cluster.create(definitions, f"{plural}.{group}", spec=spec)
    eventually(lambda: cluster.admin.get(f"/apis/{group}/v1/{plural}").is_success, kind)


def offer(cluster, made):
    """The API server's answer, with nothing stored and unknown fields refused."""
    group = f"apis/{made['apiVersion']}" if "/" in made["apiVersion"] else "api/v1"
    plural = f"{made['kind'].lower()}s".replace("ys", "ies")
    place = f"namespaces/{made['metadata'].get('namespace', 'noema')}/"
    path = f"/{group}/{'' if made['kind'].startswith('Cluster') else place}{plural}"
    return cluster.admin.post(f"{path}?dryRun=All&fieldValidation=Strict", json=made)


@pytest.fixture(scope="module")
def installed(cluster):
    """Helm's own install, with the migration's end reported as its controller would."""
    job = "/apis/batch/v1/namespaces/noema/jobs/noema-migrate"
    target = ("--namespace=noema", f"--kubeconfig={cluster.kubeconfig('admin')}", "--timeout=90s")
    with ThreadPoolExecutor() as pool:
        install = pool.submit(helm, "install", "noema", CHART, *target, values=EVERYTHING)
        eventually(lambda: install.done() or cluster.admin.get(job).is_success, "the migration")
        assert not install.done(), install.result()
        assert not cluster.admin.get("/apis/apps/v1/namespaces/noema/deployments").json()["items"]
        ended = [{"type": each, "status": "True"} for each in ("SuccessCriteriaMet", "Complete")]
        times = dict.fromkeys(["startTime", "completionTime"], "2020-01-01T00:00:00Z")
        cluster.admin.patch(
            f"{job}/status",
            json={"status": {"succeeded": 1, "conditions": ended, **times}},
            headers={"Content-Type": "application/merge-patch+json"},
        ).raise_for_status()
        install.result()
    return cluster


@pytest.mark.slow
@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["defaults", "everything"])
def test_the_chart_is_sound_and_the_api_server_knows_every_field(cluster, values):
    helm("lint", "--strict", CHART, values=values)
    for name, made in render(values).items():
        response = offer(cluster, made)
        assert response.status_code == 201, (name, response.text)
        assert "warning" not in response.headers, name


def test_every_pod_meets_the_restricted_level_and_would_not_with_less(cluster, rendered):
    # The level is enforced on pods alone: a Deployment is accepted whatever its template says.
    assert pods_of(rendered).keys() == {*SERVICES, "migrate"}
    for name, template in pods_of(rendered).items():
        pod = {"apiVersion": "v1", "kind": "Pod", **deepcopy(template)}
        pod["metadata"]["name"] = name
        assert offer(cluster, pod).status_code == 201

        del pod["spec"]["containers"][0]["securityContext"]["capabilities"]
        assert 'violates PodSecurity "restricted' in offer(cluster, pod).json()["message"]


def test_an_install_migrates_first_and_then_makes_two_pods_of_each_service(installed):
    def components():
        return sorted(name.split("-")[1] for name in installed.pods("noema").values())

    eventually(lambda: components() == sorted(2 * SERVICES), "the pods")


def test_only_the_executor_has_rights_and_only_where_it_is_told(installed, rendered):
    def may(service, verb, resource, namespace, group=""):
        asked = {"verb": verb, "resource": resource, "namespace": namespace, "group": group}
        spec = {"user": f"system:serviceaccount:noema:noema-{service}", "resourceAttributes": asked}
        reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return installed.admin.post(reviews, json={"spec": spec}).json()["status"]["allowed"]

    eventually(lambda: may("executor", "patch", "deployments", "shop", "apps"), "the binding")
    assert [each for each in SERVICES if may(each, "list", "pods", "shop")] == ["executor"]
    assert not may("executor", "patch", "deployments", "noema", "apps")
    assert not may("executor", "get", "secrets", "shop")
    assert rendered["Role", "noema:noema-executor"]["rules"] == RULES
    assert rendered["ClusterRole", "noema:noema-executor"]["rules"] == NODE_RULES
    assert may("executor", "get", "nodes", "")
    for values, holders in ((EVERYTHING, ["executor"]), ({}, [])):
        pods = pods_of(render(values)).items()
        assert [n for n, pod in pods if pod["spec"]["automountServiceAccountToken"]] == holders


def test_pods_get_their_own_secret_real_settings_and_the_images_ports(rendered, tmp_path):
    provisioned = provision(tmp_path, "nats://nats", "postgresql://owner@postgres/noema")
    known = {
        f"NOEMA_{field.upper()}"
        for settings in (Settings, TlsSettings, ExecutorSettings)
        for field in settings.model_fields
    }
    for name, pod in pods_of(rendered).items():
        [container], variables = pod["spec"]["containers"], variables_of(pod)
        assert name in provisioned
        assert container["envFrom"] == [{"secretRef": {"name": f"noema-{name}"}}]
        assert container["image"] == f"registry.example/noema:{version('noema')}"
        assert variables.keys() <= known | {"OTEL_EXPORTER_OTLP_ENDPOINT"}
        mounts = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
        assert {value for key, value in variables.items() if key.endswith("_FILE")} == {
            f"{mounts[volume['name']]}/{item['path']}"
            for volume in pod["spec"]["volumes"]
            for item in volume.get("secret", {}).get("items", [])
        }
        if name != "migrate":
            probes = {
                "name": "probes",
                "containerPort": int(image_environment()["NOEMA_PROBE_PORT"]),
            }
            assert probes in container["ports"]
    assert "Secret" not in {kind for kind, _ in rendered}


def test_a_services_values_override_the_defaults_and_stay_its_own():
    urls = {"worker": "http://worker/$(HOME)"}
    own = {"replicas": 0, "env": {"NOEMA_HEALTH_URLS": urls, "NOEMA_LOG_LEVEL": "debug"}}
    shared = {"NOEMA_MODEL_DAILY_TOKENS": 5_000_000, "NOEMA_LOG_LEVEL": "error"}
    rendered = render({"defaults": {"env": shared}, "services": {"executor": own}})

    assert rendered["Deployment", "noema-executor"]["spec"]["replicas"] == 0
    assert variables_of(pods_of(rendered)["executor"]) == {
        "NOEMA_HEALTH_URLS": '{"worker":"http://worker/$$(HOME)"}',
        "NOEMA_LOG_LEVEL": "debug",
        "NOEMA_MODEL_DAILY_TOKENS": "5000000",
    }
    assert variables_of(pods_of(rendered)["policy"]) == {k: str(v) for k, v in shared.items()}


def test_policy_reaches_only_its_servers_and_an_empty_list_lets_nobody_in(rendered):
    def ports(rendered, name, way):
        rules = rendered["NetworkPolicy", f"noema-{name}"]["spec"][way] or []
        return {each["port"] for rule in rules for each in rule["ports"]}

    assert ports(rendered, "policy", "egress") == {53, 4222, 5432, 4318}
    assert ports(rendered, "policy", "ingress") == {8421}
    assert ports(rendered, "gateway", "ingress") == {8420, 8421}
    closed = render({"networkPolicy": {"callers": [], "scrapers": []}})
    assert ports(closed, "gateway", "ingress") == set()


def test_only_the_gateway_is_told_of_alertmanager_and_may_reach_it_and_the_heartbeat(rendered):
    urls = ["http://one.monitoring:9093", "http://two.monitoring:9093", "https://three/am"]
    peers = [{"namespaceSelector": {"matchLabels": {"team": "monitoring"}}}]
    made = render({"alertmanager": {"urls": urls, "peers": peers}, "heartbeat": {"port": 8443}})

    def egress(rendered, name):
        rules = rendered["NetworkPolicy", f"noema-{name}"]["spec"]["egress"]
        return [(rule["ports"][0]["port"], rule.get("to")) for rule in rules[3:]]

    assert egress(made, "gateway") == [(9093, peers), (443, peers), (8443, [])]
    assert egress(made, "policy") == []
    assert egress(rendered, "gateway") == [(4318, [])]
    told = {name: variables_of(pod) for name, pod in pods_of(made).items() if variables_of(pod)}
    assert told == {"gateway": {"NOEMA_ALERTMANAGER_URL": ",".join(urls)}}


def test_the_gateway_may_reach_slack_and_the_executor_a_mail_server():
    made = render({"slack": {"port": 443}, "notices": {"port": 587}})

    for name, ports in (("gateway", [443]), ("executor", [587, 443])):
        rules = made["NetworkPolicy", f"noema-{name}"]["spec"]["egress"]
        assert [rule["ports"][0]["port"] for rule in rules[3:]] == ports


def test_only_cognition_gets_the_models_secret_and_may_reach_their_server():
    made = render({"models": {"secret": "our-models", "port": 8000}})

    rules = made["NetworkPolicy", "noema-cognition"]["spec"]["egress"]
    assert [rule["ports"][0]["port"] for rule in rules[3:]] == [8000, 443]
    assert [name for name, pod in pods_of(made).items() if "our-models" in str(pod)] == [
        "cognition"
    ]


def test_only_the_executor_is_told_of_the_sources_of_evidence_and_may_reach_them():
    loki = {"url": "http://loki.monitoring:3100", "tenant": "shop"}
    unprivileged = {"managedNamespaces": ["shop"], "readNodes": False}
    made = render({"prometheus": {"port": 9090}, "loki": loki} | unprivileged)

    rules = made["NetworkPolicy", "noema-executor"]["spec"]["egress"]
    assert [rule["ports"][0]["port"] for rule in rules[3:]] == [9090, 3100, 443]
    told = {name: variables_of(pod) for name, pod in pods_of(made).items() if variables_of(pod)}
    settings = {"NOEMA_LOKI_URL": loki["url"], "NOEMA_LOKI_TENANT": "shop"}
    assert told == {"executor": settings | {"NOEMA_SERVICE_BACKEND": "kubernetes"}}
    assert not any(kind.startswith("Cluster") for kind, _ in made)


@pytest.mark.slow
@pytest.mark.parametrize("fix", FIX_RULES)
def test_a_fix_gets_its_rights_only_when_it_is_turned_on(fix):
    made = render({"managedNamespaces": ["shop"], "fixes": {fix: True}})

    rules = [made[kind, "noema:noema-executor"]["rules"] for kind in ("Role", "ClusterRole")]
    wider = [RULES, FIX_RULES[fix]] if fix == "cordon" else [RULES + FIX_RULES[fix], NODE_RULES]
    assert rules == wider


def test_the_rules_and_dashboards_are_those_of_compose(rendered):
    rules = YAML(typ="safe").load(ROOT / "deploy/prometheus/rules.yml")
    dashboards = list((ROOT / "deploy/grafana/dashboards").glob("*.json"))

    assert rendered["PrometheusRule", "noema-rules"]["spec"] == rules
    assert dashboards
    assert rendered["ConfigMap", "noema-dashboards"]["data"] == {
        f"noema-{path.name}": path.read_text() for path in dashboards
    }


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"managedNamespaces": ["noema"]}, "own namespace"),
        ({"fixes": {"cordon": True}}, "needs managedNamespaces"),
        ({"services": {"polcy": {}}}, "polcy"),
        ({"alertmanager": {"urls": ["http://user:password@one:9093"]}}, "urls"),
        ({"services": {"policy": {"replica": 3}}}, "replica"),
        ({"defaults": {"secret": "shared"}}, "secret"),
        ({"nats": {"url": "nats://nats"}}, "url"),
        ({"networkPolicy": {"callers": [{}]}}, "callers"),
    ],
)
def test_a_wrong_value_is_named(values, cause):
    assert cause in helm("template", "noema", CHART, "--namespace=noema", values=values, status=1)
