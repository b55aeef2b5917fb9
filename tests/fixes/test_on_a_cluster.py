"""Against a real API server and its controllers, with the rights that the chart gives."""

import asyncio
import json
import secrets
import threading
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from noema_executor.capabilities.kubernetes_api import Api
from noema_executor.fixes import nodes as nodes_module
from tests.capabilities.calling import executor
from tests.capabilities.cluster import TOKENS, running_cluster
from tests.console.browsing import Visitor, text_of, token_for
from tests.support.install import Install
from tests.support.peer import Peer
from tests.support.waiting import PATIENCE_S, eventually

pytestmark = pytest.mark.slow

KINDS = ["deployment", "statefulset", "daemonset"]
MORE = {"service": "search", "by": 1, "max_replicas": 3}


class Shop:
    """A namespace of its own, whose kubelet the test plays."""

    def __init__(self, cluster):
        self.cluster, self.name = cluster, f"shop-{secrets.token_hex(3)}"
        cluster.create("/api/v1/namespaces", self.name)

    def path(self, kind, name="search"):
        return f"/apis/apps/v1/namespaces/{self.name}/{kind}s/{name}"

    def read(self, kind="deployment", name="search"):
        return self.cluster.admin.get(self.path(kind, name)).json()

    def container(self, kind="deployment", name="search"):
        return self.read(kind, name)["spec"]["template"]["spec"]["containers"][0]

    def deploy(self, kind="deployment", name="search", **spec):
        containers = [{"name": "main", "image": "shop/search:1.9.3"}]
        self.cluster.deploy(self.name, kind, name, pod={"containers": containers}, **spec)
        self.settle(kind, name)

    def release(self, version, kind="deployment", name="search", *, works=True, **more):
        containers = [{"name": "main", "image": f"shop/search:{version}", **more}]
        change = {"template": {"spec": {"containers": containers}}}
        self.cluster.patch(self.path(kind, name), spec=change).raise_for_status()
        if works:
            self.settle(kind, name)

    def settle(self, kind="deployment", name="search"):
        def rolled_out():
            self.cluster.report_ready(self.name)
            pods, workload = self.pods(name), self.read(kind, name)
            template = workload["spec"]["template"]
            marks = template["metadata"].get("annotations")
            status, desired = workload["status"], workload["spec"].get("replicas", 1)
            return (
                status.get("observedGeneration") == workload["metadata"]["generation"]
                and status.get("readyReplicas", status.get("numberReady")) == desired == len(pods)
                # Until then, the pod that it counts as ready may be one that has gone.
                and status.get("updatedReplicas", status.get("updatedNumberScheduled")) == desired
                and {image_of(pod) for pod in pods} == {image_of(template)}
                and all(pod["metadata"].get("annotations") == marks for pod in pods)
            )

        eventually(rolled_out, f"the rollout of {name}")

    def pods(self, name="search"):
        path = f"/api/v1/namespaces/{self.name}/pods"
        return self.cluster.admin.get(path, params={"labelSelector": f"app={name}"}).json()["items"]

    def budget(self, name, **spec):
        path = f"/apis/policy/v1/namespaces/{self.name}/poddisruptionbudgets"
        self.cluster.create(
            path, name, spec={"selector": {"matchLabels": {"app": "search"}}, **spec}
        )
        eventually(
            lambda: self.cluster.admin.get(f"{path}/{name}").json()["status"]["expectedPods"]
        )


def image_of(pod):
    return pod["spec"]["containers"][0]["image"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def shop(cluster):
    return Shop(cluster)


@pytest.fixture
async def tools(cluster, shop):
    async with executor(kubeconfig=cluster.kubeconfig("fixer", shop.name)) as tools:
        yield tools


@contextmanager
def nodes(cluster, **specs):
    """Ready nodes. The cluster's own is never ready. Gives a function that lists the cordoned."""

    def cordoned():
        listed = cluster.admin.get("/api/v1/nodes").json()["items"]
        assert not any(each["metadata"].get("annotations") for each in listed)
        return {each["metadata"]["name"] for each in listed if each["spec"].get("unschedulable")}

    ready = {"conditions": [{"type": "Ready", "status": "True"}]}
    for name, spec in specs.items():
        cluster.create("/api/v1/nodes", name, spec=spec, status=ready)
    try:
        yield cordoned
    finally:
        for name in specs:
            cluster.admin.delete(f"/api/v1/nodes/{name}")


async def approved(tools, capability, **parameters):
    dry_run = await tools.dry_run(capability, **parameters)
    return await tools.output(capability, approved=dry_run, **parameters)


async def passes_its_check(tools, capability, **parameters):
    expected = tools.published[capability].expectation
    output = await tools.output(expected.capability, **expected.parameters_for(parameters))
    return output[expected.field] == expected.equals


async def until_it_passes(tools, capability, **parameters):
    """As a verify step does, since a controller writes the status some time after the pods."""
    async with asyncio.timeout(PATIENCE_S):
        while not await passes_its_check(tools, capability, **parameters):  # noqa: ASYNC110
            await asyncio.sleep(0.05)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_rollback_restores_the_whole_template_and_shows_no_value(shop, tools, kind):
    shop.deploy(kind)
    good, given = shop.read(kind)["spec"]["template"], {"service": "search", "kind": kind}
    shop.release("2.0.0", kind, env=[{"name": "MODE", "value": "marmalade"}])

    dry_run = await tools.dry_run("service.rollback", **given)

    assert dry_run.summary == "roll back search from 2.0.0 to 1.9.3"
    assert dry_run.changes == (
        "revision 2 → 1",
        "image shop/search:2.0.0 → shop/search:1.9.3",
        "changes the environment of main (MODE)",
    )
    assert shop.read(kind)["metadata"]["generation"] == 2

    await tools.output("service.rollback", approved=dry_run, **given)

    assert shop.read(kind)["spec"]["template"] == good
    assert not await passes_its_check(tools, "service.rollback", **given)
    shop.settle(kind)
    await until_it_passes(tools, "service.rollback", **given)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_rollback_whose_revision_has_moved_is_refused(shop, tools, kind):
    shop.deploy(kind)
    shop.release("2.0.0", kind)
    given = {"service": "search", "kind": kind, "revision": 1}
    dry_run = await tools.dry_run("service.rollback", **given)
    shop.release("2.0.1", kind, works=False)

    error = await tools.error("service.rollback", approved=dry_run, **given)

    assert "its revision has moved since the approval" in error
    assert shop.container(kind)["image"] == "shop/search:2.0.1"


@pytest.mark.parametrize(
    ("capability", "given", "cause"),
    [
        ("service.rollback", {"service": "search"}, "its revision has moved"),
        ("service.scale", MORE, "from 3 to 4: that is past its max_replicas of 3"),
    ],
)
async def test_a_change_between_the_read_and_the_write_is_not_overwritten(
    shop, tools, monkeypatch, capability, given, cause
):
    shop.deploy()
    shop.release("2.0.0")
    dry_run, patch = await tools.dry_run(capability, **given), Api.patch

    async def overtaken(*arguments, **options):
        shop.release("2.0.1", works=False)
        shop.cluster.patch(shop.path("deployment"), spec={"replicas": 3})
        return await patch(*arguments, **options)

    monkeypatch.setattr(Api, "patch", overtaken)

    assert cause in await tools.error(capability, approved=dry_run, **given)
    assert (shop.container()["image"], shop.read()["spec"]["replicas"]) == ("shop/search:2.0.1", 3)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_restart_is_no_revision_and_a_rollback_is_not_undone(shop, tools, kind):
    async def restart():
        await tools.output("service.restart", **given)
        shop.settle(kind)

    shop.deploy(kind)
    given = {"service": "search", "kind": kind}
    assert "has no earlier revision" in await tools.refusal("service.rollback", **given)
    await restart()
    assert "has no earlier revision" in await tools.refusal("service.rollback", **given)
    # Kubernetes records when a revision was made in whole seconds.
    await asyncio.sleep(1)
    shop.release("2.0.0", kind)
    await restart()

    assert (await approved(tools, "service.rollback", **given))["to"] == "1.9.3"

    shop.settle(kind)
    await restart()
    again = await tools.refusal("service.rollback", **given)
    assert "already rolled back from 2.0.0 to 1.9.3" in again
    assert "has no revision 9" in await tools.refusal("service.rollback", revision=9, **given)
    assert (await approved(tools, "service.rollback", revision=3, **given))["to"] == "2.0.0"


async def test_a_stuck_stateful_set_is_mended_by_a_rollback_and_an_eviction(shop, tools):
    def images():
        return [image_of(pod) for pod in shop.pods()]

    shop.deploy("statefulset")
    shop.release("2.0.0", "statefulset", works=False)
    eventually(lambda: images() == ["shop/search:2.0.0"], "the bad pod")

    output = await approved(tools, "service.rollback", service="search", kind="statefulset")

    assert "evict search-0 afterwards" in output["warnings"][0]
    eventually(lambda: shop.read("statefulset")["status"]["observedGeneration"] == 3)
    assert images() == ["shop/search:2.0.0"]

    await approved(tools, "pod.evict", pod="search-0")

    assert not await passes_its_check(tools, "pod.evict", pod="search-0")
    shop.settle("statefulset")
    assert images() == ["shop/search:1.9.3"]
    await until_it_passes(tools, "pod.evict", pod="search-0")


@pytest.mark.parametrize(
    ("marks", "warning"),
    [
        ({"annotations": {"argocd.argoproj.io/tracking-id": "web:apps/Deployment:a/b"}}, "Argo CD"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, "Kustomization apps"),
        ({"labels": {"helm.toolkit.fluxcd.io/name": "search"}}, "HelmRelease search"),
        ({"labels": {"app.kubernetes.io/instance": "search"}}, None),
    ],
)
async def test_it_says_when_gitops_would_undo_it(shop, tools, marks, warning):
    shop.deploy()
    shop.release("2.0.0")
    shop.cluster.patch(shop.path("deployment"), metadata=marks).raise_for_status()

    for capability, given in (("service.scale", MORE), ("service.rollback", {"service": "search"})):
        shown = (await tools.dry_run(capability, **given)).warnings
        assert [warning in each for each in shown] == [True] * bool(warning)
        assert (await tools.output(capability, **given)).get("warnings", []) == list(shown)


@pytest.mark.parametrize("kind", ["deployment", "statefulset"])
async def test_a_scale_stays_within_its_bounds_and_its_approval(shop, tools, kind):
    shop.deploy(kind)
    given = MORE | {"kind": kind}
    dry_run = await tools.dry_run("service.scale", **given)
    assert dry_run.summary == "scale search from 1 to 2 replicas"

    await tools.output("service.scale", approved=dry_run, **given)

    assert not await passes_its_check(tools, "service.scale", **given)
    shop.settle(kind)
    await until_it_passes(tools, "service.scale", **given)
    assert "since the approval" in await tools.error("service.scale", approved=dry_run, **given)
    for step, cause in {2: "past its max_replicas of 3", -2: "no pod", 0: "already"}.items():
        assert cause in await tools.refusal("service.scale", **given | {"by": step})
    assert shop.read(kind)["spec"]["replicas"] == 2
    await approved(tools, "service.scale", service="search", kind=kind, replicas=1, max_replicas=1)
    assert shop.read(kind)["spec"]["replicas"] == 1


async def test_a_scale_that_would_delete_volumes_is_refused(shop, tools):
    policy = {"whenScaled": "Delete"}
    shop.deploy("statefulset", replicas=2, persistentVolumeClaimRetentionPolicy=policy)

    fewer = MORE | {"by": -1, "kind": "statefulset"}
    assert "delete its volumes" in await tools.refusal("service.scale", **fewer)


async def test_a_scale_is_refused_under_an_autoscaler(cluster, shop, tools):
    for name in ("search", "cart", "free"):
        shop.deploy(name=name)
    scaled = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "search"}
    autoscalers = f"/apis/autoscaling/v2/namespaces/{shop.name}/horizontalpodautoscalers"
    cluster.create(autoscalers, "busy", spec={"scaleTargetRef": scaled, "maxReplicas": 5})
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {"name": "v1alpha1", "served": True, "storage": True}
    definition = {
        "group": "keda.sh",
        "scope": "Namespaced",
        "names": {"plural": "scaledobjects", "kind": "ScaledObject"},
        "versions": [version | {"schema": {"openAPIV3Schema": anything}}],
    }
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    cluster.create(definitions, "scaledobjects.keda.sh", spec=definition)
    objects = f"/apis/keda.sh/v1alpha1/namespaces/{shop.name}/scaledobjects"
    eventually(lambda: cluster.admin.get(objects).is_success, "the definition")
    typed = {"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject"}
    cluster.create(objects, "queue", spec={"scaleTargetRef": {"name": "cart"}}, **typed)

    assert "HorizontalPodAutoscaler busy" in await tools.refusal("service.scale", **MORE)
    under_keda = await tools.refusal("service.scale", **MORE | {"service": "cart"})
    assert "KEDA ScaledObject queue" in under_keda
    await approved(tools, "service.scale", **MORE | {"service": "free"})
    replicas = [shop.read(name=name)["spec"]["replicas"] for name in ("search", "cart", "free")]
    assert replicas == [1, 1, 2]


async def test_an_eviction_holds_to_the_disruption_budget(cluster, shop, tools):
    shop.deploy(replicas=2)
    shop.budget("keep-one", minAvailable=1)
    first, second = cluster.pods(shop.name).values()
    dry_runs = [await tools.dry_run("pod.evict", pod=pod) for pod in (first, second)]
    assert set(cluster.pods(shop.name).values()) == {first, second}

    await tools.output("pod.evict", approved=dry_runs[0], pod=first)

    assert "keep-one" in await tools.error("pod.evict", approved=dry_runs[1], pod=second)
    assert "disruption budget" in await tools.error("pod.evict", pod=second)
    assert not await passes_its_check(tools, "pod.evict", pod=first)
    shop.settle()
    await until_it_passes(tools, "pod.evict", pod=first)
    assert {first, second} & set(cluster.pods(shop.name).values()) == {second}


async def test_a_budget_refuses_the_dry_run_too(shop, tools):
    shop.deploy("statefulset")
    shop.budget("keep-all", minAvailable=1)
    assert "budget keep-all needs 1" in await tools.refusal("pod.evict", pod="search-0")

    shop.budget("another", minAvailable=1)
    assert "more than one PodDisruptionBudget" in await tools.refusal("pod.evict", pod="search-0")


async def test_only_the_approved_pod_of_the_workload_is_evicted(cluster, shop, tools):
    shop.deploy("statefulset")
    dry_run = await tools.dry_run("pod.evict", pod="search-0")
    assert dry_run.warnings == ("It is the only ready pod of search.",)
    cluster.admin.delete(f"/api/v1/namespaces/{shop.name}/pods/search-0")
    shop.settle("statefulset")
    cluster.start_pod(shop.name, "search-7")
    cluster.start_pod(shop.name, "lonely")
    before = cluster.pods(shop.name)

    replaced = await tools.error("pod.evict", approved=dry_run, pod="search-0")

    assert "the pod has been replaced" in replaced
    assert "has no owner" in await tools.refusal("pod.evict", pod="search-7")
    posing = {"pod": "lonely", "service": "search", "kind": "statefulset"}
    assert "has no pod lonely" in await tools.refusal("pod.evict", **posing)
    assert cluster.pods(shop.name) == before


async def test_the_last_node_is_never_cordoned(cluster, tools):
    master = {"taints": [{"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"}]}
    with nodes(cluster, a={}, b={}, master=master) as cordoned:
        assert not await passes_its_check(tools, "node.cordon", node="a")
        dry_runs = {name: await tools.dry_run("node.cordon", node=name) for name in "ab"}
        assert (dry_runs["a"].summary, cordoned()) == ("cordon the node a", set())

        await tools.output("node.cordon", approved=dry_runs["a"], node="a")

        await until_it_passes(tools, "node.cordon", node="a")
        assert "last node" in await tools.error("node.cordon", approved=dry_runs["b"], node="b")
        assert "last node" in await tools.refusal("node.cordon", node="b")
        assert "not cordoned" in await tools.refusal("node.uncordon", node="b")
        assert cordoned() == {"a"}

        await approved(tools, "node.uncordon", node="a")

        await until_it_passes(tools, "node.uncordon", node="a")
        assert cordoned() == set()


async def test_one_of_two_cordons_at_once_goes_ahead(cluster, tools):
    with nodes(cluster, a={}, b={}) as cordoned:
        events = await asyncio.gather(*(tools.call("node.cordon", node=name) for name in "ab"))

        assert sorted(each.event_type for each in events) == ["tool_executed", "tool_failed"]
        assert len(cordoned()) == 1


async def test_two_executors_in_step_do_not_cordon_both_nodes(cluster, tools, monkeypatch):
    look, together = nodes_module._another_node, asyncio.Barrier(2)

    async def in_step(api, node):
        try:
            return await look(api, node)
        finally:
            await together.wait()

    monkeypatch.setattr(nodes_module, "_another_node", in_step)
    with nodes(cluster, a={}, b={}) as cordoned:
        async with executor(kubeconfig=cluster.kubeconfig("fixer")) as other:
            both = tools.call("node.cordon", node="a"), other.call("node.cordon", node="b")
            events = await asyncio.gather(*both)

        assert any("last node" in each.describe() for each in events)
        assert len(cordoned()) < 2


async def test_each_cluster_has_its_own_credentials_and_a_missing_right_is_named(cluster, shop):
    other = Shop(cluster)
    for each in (shop, other):
        each.deploy("statefulset")
    further = {"EU": {"kubeconfig": cluster.kubeconfig("fixer", other.name)}}
    given = MORE | {"kind": "statefulset"}
    async with executor(
        kubeconfig=cluster.kubeconfig("noema", shop.name), kubernetes_clusters=further
    ) as tools:
        await approved(tools, "service.scale", cluster="eu", **given)

        about = {"service": "search", "kind": "statefulset"}
        for name, desired in {"prod": 1, "eu": 2}.items():
            assert (await tools.output("service.status", cluster=name, **about))[
                "desired"
            ] == desired
        other.release("2.0.0", "statefulset")
        assert not (await tools.output("kubernetes.inspect", **about))["rollout"]
        assert (await tools.output("kubernetes.inspect", cluster="eu", **about))["rollout"]
        stray = await tools.refusal(
            "service.scale", on=f"us/{shop.name}/statefulset/search", **given
        )
        assert "is not in prod or eu" in stray
        for capability, parameters, right in (
            ("service.scale", given, f"list scaledobjects in the namespace {shop.name}"),
            ("pod.evict", {"pod": "search-0"}, "create pods/eviction"),
            ("node.cordon", {"node": "node"}, "list nodes in the cluster"),
        ):
            refusal = await tools.refusal(capability, **parameters)
            assert f"noema, needs the right to {right}" in refusal


class Relay(Peer):
    """Passes requests on to the API server, and keeps back its answer to each real write."""

    def __init__(self, cluster):
        super().__init__()
        self.cluster, self.writes, self.lets_go = cluster, Counter(), threading.Event()

    def respond(self, sent):
        headers = {"Authorization": f"Bearer {TOKENS['fixer']}"}
        headers["Content-Type"] = sent.headers.get("Content-Type", "application/json")
        answer = self.cluster.admin.request(
            sent.method, sent.path, content=sent.body, headers=headers
        )
        is_real = sent.method != "GET" and "dryRun" not in sent.path and answer.is_success
        is_mark = b"cordoning" in sent.body and b"unschedulable" not in sent.body
        if is_real and not is_mark:
            self.writes[sent.path.partition("?")[0]] += 1
            self.lets_go.wait(4 * PATIENCE_S)
        return answer.status_code, {"Content-Type": "application/json"}, answer.content


def test_each_fix_is_approved_runs_once_through_a_kill_and_is_verified(cluster, shop, tmp_path):
    shop.deploy()
    shop.release("2.0.0")
    shop.deploy(name="cart")
    shop.deploy("statefulset", "db")
    more = {"service": "${subject}", "by": 1, "max_replicas": 5}
    fixes = {
        "service.rollback": ({"service": "${subject}"}, {"deployment": "search"}),
        "service.scale": (more, {"deployment": "cart"}),
        "pod.evict": ({"pod": "${labels.pod}"}, {"pod": "db-0"}),
        "node.cordon": ({"node": "${subject}"}, {"node": "a"}),
        "node.uncordon": ({"node": "${subject}"}, {"node": "c"}),
    }
    duties = [
        {
            "name": name.replace(".", "-"),
            "when": {"predicate": f"alert:{name}"},
            "runbook": [
                {"capability": name, "parameters": given, "verify": {"alert_resolved": False}}
            ],
        }
        for name, (given, _) in fixes.items()
    ]
    alerts = [
        {"labels": {"alertname": name, "cluster": "eu", "namespace": shop.name, **labels}}
        for name, (_, labels) in fixes.items()
    ]
    with (
        Relay(cluster) as relay,
        Peer() as pager,
        nodes(cluster, a={}, b={}, c={"unschedulable": True}) as cordoned,
    ):
        config = json.loads(cluster.kubeconfig("fixer").read_text())
        config["clusters"][0]["cluster"] = {"server": relay.url}
        (tmp_path / "eu").write_text(json.dumps(config))
        environment = {
            "NOEMA_KUBECONFIG": str(cluster.kubeconfig("nobody")),
            "NOEMA_KUBERNETES_CLUSTERS": json.dumps({"eu": {"kubeconfig": str(tmp_path / "eu")}}),
            "NOEMA_NOTICE_URL": f"{pager.url}/pages",
        }
        with Install(tmp_path / "install", environment=environment) as install:
            mind = install.api.new_mind({"responsibilities": duties})
            refused = install.run("invoke", mind.name, "node.cordon", "node=a", status=1)
            assert "needs the right to get nodes" in refused.stderr
            asking = install.api.new_mind().name
            asked = install.run("invoke", asking, "node.uncordon", "node=c", "cluster=eu")
            assert "uncordon the node c?" in asked.stdout
            mind.post("/ingest/alertmanager", {"alerts": alerts})
            eventually(lambda: len(mind.items("/approvals")) == len(fixes), "the approvals")

            question = "roll back search from 2.0.0 to 1.9.3?"
            eventually(lambda: any(question in str(e.body) for e in pager.received("pages")))
            assert question in install.run("approvals").stdout
            with closing(Visitor(install.connection.url)) as visitor:
                visitor.sign_in(token_for(install.api, "operator")["token"])
                id = mind.only("/approvals", capability="service.rollback")["id"]
                shown = text_of(visitor.get(f"/approvals/{mind.name}/{id}"))
            assert question in shown
            assert "image shop/search:2.0.0 → shop/search:1.9.3" in shown
            assert not relay.writes
            for approval in mind.items("/approvals"):
                mind.decide(approval).raise_for_status()
            eventually(lambda: len(relay.writes) == len(fixes), "the writes")
            install.kill_everything()
            relay.lets_go.set()
            for workload in (
                ("deployment", "search"),
                ("deployment", "cart"),
                ("statefulset", "db"),
            ):
                shop.settle(*workload)
            install.start()

            def checked():
                unknown = mind.items("/executions", status="outcome_unknown")
                return {
                    e["capability"] for e in unknown if e["note"] == "what was expected came about"
                }

            eventually(lambda: mind.items("/executions", status="outcome_unknown"), "the deadline")
            eventually(lambda: checked() == fixes.keys(), "the checks")
        assert list(relay.writes.values()) == [1] * len(fixes)
        assert cordoned() == {"a"}
    assert shop.container()["image"] == "shop/search:1.9.3"
    assert shop.read(name="cart")["spec"]["replicas"] == 2
