"""Against a real API server and its controllers, with only the rights that the manual asks for."""

import asyncio
import secrets
from datetime import timedelta

import pytest

from noema_core.authority.capabilities import BadParameters
from noema_core.errors import NoemaError
from tests.capabilities.calling import executor
from tests.capabilities.cluster import TOKENS, running_cluster
from tests.support.waiting import PATIENCE_S, eventually


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


def new_namespace(cluster):
    name = f"shop-{secrets.token_hex(3)}"
    cluster.create("/api/v1/namespaces", name)
    return name


@pytest.fixture
def namespace(cluster):
    return new_namespace(cluster)


@pytest.fixture
async def tools(cluster, namespace):
    async with executor(kubeconfig=cluster.kubeconfig(namespace=namespace)) as tools:
        yield tools


async def test_a_target_is_cluster_namespace_kind_and_name(tools, namespace):
    elsewhere = {"service": "db", "namespace": "Stock", "kind": "StatefulSet"}
    for name in ("service.status", "service.restart", "logs.query"):
        target_of = tools.published[name].target_of
        assert target_of({"service": "API"}) == f"prod/{namespace}/deployment/api"
        assert target_of(elsewhere) == "prod/stock/statefulset/db"
        for wrong in ({"namespace": "*"}, {"namespace": "a/b"}, {"kind": "pod"}):
            with pytest.raises(BadParameters):
                target_of({"service": "api", **wrong})
    assert tools.published["service.restart"].expectation.within == timedelta(minutes=10)


@pytest.mark.parametrize("kind", ["deployment", "statefulset", "daemonset"])
async def test_a_restart_is_healthy_only_once_new_pods_are_ready(cluster, tools, namespace, kind):
    async def healthy():
        return (await tools.output("service.status", service="api", kind=kind))["healthy"]

    async def roll_out():
        async with asyncio.timeout(PATIENCE_S):
            while not await healthy():
                cluster.report_ready(namespace)
                await asyncio.sleep(0.1)

    cluster.deploy(namespace, kind, "api")
    await roll_out()
    old = cluster.pods(namespace)

    await tools.output("service.restart", service="api", kind=kind)

    assert not await healthy()
    await roll_out()
    assert len(old) == 1
    assert cluster.pods(namespace).keys() - old.keys()


async def test_a_restart_touches_its_own_target_alone(cluster, tools, namespace):
    other = new_namespace(cluster)
    workloads = [(other, "statefulset"), (other, "deployment"), (namespace, "statefulset")]
    for workload in workloads:
        cluster.deploy(*workload, "api")

    await tools.output("service.restart", service="api", namespace=other, kind="statefulset")
    stray = await tools.error("service.restart", on=f"test/{other}/deployment/api", service="api")

    assert "is not in prod" in stray
    assert [cluster.generation(*workload, "api") for workload in workloads] == [2, 1, 1]


@pytest.mark.parametrize(
    ("kind", "spec", "cause"),
    [
        ("deployment", {"paused": True}, "paused"),
        ("statefulset", {"updateStrategy": {"type": "OnDelete"}}, "OnDelete"),
    ],
)
async def test_a_restart_that_would_replace_no_pod_fails(
    cluster, tools, namespace, kind, spec, cause
):
    cluster.deploy(namespace, kind, "api", **spec)

    assert cause in await tools.error("service.restart", service="api", kind=kind)
    assert cluster.generation(namespace, kind, "api") == 1


async def test_a_workload_with_no_replicas_is_not_healthy(cluster, tools, namespace):
    cluster.deploy(namespace, "deployment", "api", replicas=0)
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments/api"
    eventually(lambda: "observedGeneration" in cluster.admin.get(path).json()["status"])

    status = await tools.output("service.status", service="api")

    assert (status["healthy"], status["state"]) == (False, "scaled to zero")


async def test_the_servers_refusal_is_a_failure_with_its_cause(cluster, tools):
    assert '"absent" not found' in await tools.error("service.restart", service="absent")
    async with executor(kubeconfig=cluster.kubeconfig("nobody")) as powerless:
        assert "forbidden" in await powerless.error("service.restart", service="api")


async def test_logs_merge_the_workloads_own_pods_by_time(cluster, tools, namespace):
    cluster.deploy(namespace, "statefulset", "db", replicas=2, podManagementPolicy="Parallel")
    cluster.deploy(namespace, "deployment", "lookalike", app="db")
    eventually(lambda: len(cluster.pods(namespace)) == 3, "the pods")

    def log(request):
        second = {"db-0": 0, "db-1": 1}.get(request.path.split("/")[3], 5)
        lines = [("starting", second), (f"10.1.2.3 sent {TOKENS['noema']}", second + 2)]
        return 200, {}, "".join(f"2030-01-01T00:00:0{s}Z {text}\n" for text, s in lines).encode()

    cluster.kubelet.routes["containerLogs"] = log
    output = await tools.output("logs.query", service="db", kind="statefulset", since="1h", limit=3)

    assert output["lines"] == [
        "2030-01-01T00:00:01Z [db-1/main] starting",
        "2030-01-01T00:00:02Z [db-0/main] [address] sent [secret]",
        "2030-01-01T00:00:03Z [db-1/main] [address] sent [secret]",
    ]
    asked = cluster.kubelet.received("containerLogs")[0].path
    assert "sinceSeconds=3600" in asked
    assert "tailLines=3" in asked
    assert len((await tools.output("logs.query", service="lookalike"))["lines"]) == 2


async def test_a_log_line_with_a_carriage_return_keeps_its_time(cluster, tools, namespace):
    cluster.deploy(namespace, "statefulset", "db")
    eventually(lambda: cluster.pods(namespace), "the pod")
    log = b"2030-01-01T00:00:00Z loading\rloaded all\n2030-01-01T00:00:01Z out of memory\n"
    cluster.kubelet.routes["containerLogs"] = lambda request: (200, {}, log)

    output = await tools.output("logs.query", service="db", kind="statefulset", limit=2)

    assert output["lines"] == [
        "2030-01-01T00:00:00Z [db-0/main] loaded all",
        "2030-01-01T00:00:01Z [db-0/main] out of memory",
    ]


@pytest.mark.parametrize(
    ("text", "cause"), [(None, "not found"), ("users: [token: hunter2: {", "not a kubeconfig")]
)
async def test_an_unusable_kubeconfig_is_refused_without_being_quoted(tmp_path, text, cause):
    if text:
        (tmp_path / "config").write_text(text)
    with pytest.raises(NoemaError, match=f"NOEMA_KUBECONFIG.*{cause}") as refusal:
        async with executor(kubeconfig=tmp_path / "config"):
            pass
    assert "hunter2" not in str(refusal.value)
