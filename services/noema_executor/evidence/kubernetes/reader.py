"""Reads a suspect's workload, pods, events and nodes. It never asks for a ConfigMap or Secret."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import httpx2

from noema_core.base.grouping import grouped
from noema_core.base.storable import storable_text
from noema_core.base.values import Json
from noema_core.domain.alerts.subjects import WORKLOAD_KINDS
from noema_core.domain.dependencies import Edge, EdgeKind
from noema_core.events.investigations import Suspect
from noema_diagnosis.evidence import Condition
from noema_executor.capabilities.kubernetes import Clusters
from noema_executor.capabilities.kubernetes_api import PAGE, Api, answer_of, api_errors
from noema_executor.capabilities.owners import pods_named
from noema_executor.capabilities.revisions import last_rollout, owners_of
from noema_executor.capabilities.throttle import Throttle
from noema_executor.capabilities.tool import NotFound, ToolError, bounded_body
from noema_executor.capabilities.workloads import Workload, is_ready
from noema_executor.evidence.kubernetes import problems
from noema_executor.evidence.kubernetes.problems import Problem
from noema_executor.evidence.reading import Gathered, Inquiry, cluster_of

_NAME = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}")
_AT_ONCE, _PER_SECOND = 8, 50
_MAX_BYTES = 8 * 1024 * 1024
_MAX_PAGES = 8
_MAX_NODES = 10
_MAX_PROBLEMS = 10
# How long before the alert an event or a container's end still counts.
_RECENT_S = 600
_WHAT = "The state in Kubernetes"


class ClustersReader:
    """Inspects workloads, pods and nodes. All minds share one throttle for each cluster."""

    def __init__(self, clusters: Clusters) -> None:
        self._clusters = clusters
        self._throttles = {name: Throttle(_AT_ONCE, _PER_SECOND) for name in clusters.apis}

    async def __call__(self, inquiry: Inquiry, found: Gathered) -> None:
        inspections, reads = {}, []
        for name, api in self._clusters.apis.items():
            bounded = _BoundedApi(api.web, self._throttles[name], found)
            inspections[name] = _Inspection(bounded, inquiry, found)
        for suspect in inquiry.suspects:
            with found.reading(_WHAT, suspect.name):
                cluster = cluster_of(suspect, self._clusters.cluster)
                namespace = suspect.namespace or cluster.namespace
                reads.append(inspections[cluster.name].read(suspect, namespace))
        await asyncio.gather(*reads)


class _BoundedApi(Api):
    """Limits the rate and the size of reads, and notes a list that it cuts short."""

    def __init__(self, web: httpx2.AsyncClient, throttle: Throttle, found: Gathered) -> None:
        super().__init__(web)
        self._throttle, self._found = throttle, found

    async def get(self, path: str, **query: str | int) -> Json:
        with api_errors():
            async with self._throttle.turn(), self.web.stream("GET", path, params=query) as head:
                body = await bounded_body(head, _MAX_BYTES)
            if body is None:
                raise ToolError("the answer is over 8 MiB")
            return answer_of(httpx2.Response(head.status_code, content=body, request=head.request))

    async def all(self, path: str, **query: str) -> list[Json]:
        items: list[Json] = []
        for _ in range(_MAX_PAGES):
            page = await self.get(path, limit=PAGE, **query)
            items += page.get("items") or ()
            if not (following := page["metadata"].get("continue")):
                return items
            query["continue"] = following
        self._found.miss(f"Some {path.rpartition('/')[2]}", f"there are over {len(items):,}")
        return items


class _Inspection:
    """One inquiry's reads of a cluster. Suspects share those of events and of a node."""

    def __init__(self, api: Api, inquiry: Inquiry, found: Gathered) -> None:
        self._api, self._found = api, found
        self._since = inquiry.at - _RECENT_S
        self._nodes_read: set[str] = set()
        self._events: dict[str, list[Json]] = {}
        self._listing_events = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def read(self, suspect: Suspect, namespace: str) -> None:
        name = suspect.name.lower()
        with self._found.reading(_WHAT, suspect.name):
            if not (_NAME.fullmatch(name) and _NAME.fullmatch(namespace)):
                raise ToolError("nothing there can have such a name")
            if suspect.kind == "node":
                await self._read_node(name)
            elif suspect.kind == "pod":
                await self._read_pod(suspect, namespace)
            else:
                await self._read_workload(suspect, namespace)

    async def _find(self, suspect: Suspect, namespace: str) -> Workload:
        for kind in WORKLOAD_KINDS if suspect.kind == "service" else [suspect.kind]:
            with suppress(NotFound):
                return await Workload.read(self._api, namespace, kind, suspect.name.lower())
        raise NotFound(f"the namespace {namespace} has no such workload")

    async def _read_pod(self, suspect: Suspect, namespace: str) -> None:
        if not (pods := await pods_named(self._api, namespace, suspect.name.lower())):
            raise NotFound(f"the namespace {namespace} has no such pod")
        await self._read_pods(suspect, namespace, pods[0], pods, [])

    async def _read_workload(self, suspect: Suspect, namespace: str) -> None:
        workload = await self._find(suspect, namespace)
        pods, revisions = await workload.pods(), []
        with self._found.reading("The last rollout", suspect.name):
            revisions = await workload.history()
            if change := last_rollout(suspect.name, revisions, pods):
                self._found.changes.append(change)
        top = {"metadata": workload.metadata, "spec": workload.spec}
        await self._read_pods(suspect, namespace, top, pods, revisions)

    async def _read_pods(
        self, suspect: Suspect, namespace: str, top: Json, pods: list[Json], revisions: list[Json]
    ) -> None:
        self._found.edges += _edges(suspect, namespace, top, pods)
        self._report(
            suspect.name, (e for pod in pods for e in problems.pod_problems(pod, self._since))
        )
        # The events of a pod that is ready, or gone, are about trouble that is over.
        unready = [pod for pod in pods if not is_ready(pod)]
        is_short = len(pods) < top["spec"].get("replicas", 0)
        about = {each["metadata"]["uid"] for each in (*unready, *([top, *revisions] * is_short))}
        with self._found.reading("The events", suspect.name):
            events = await self._warnings(namespace) if about else []
            own = (each for each in events if each["involvedObject"].get("uid") in about)
            self._report(suspect.name, filter(None, map(problems.event_problem, own)))
        nodes = dict.fromkeys(
            filter(None, (pod["spec"].get("nodeName") for pod in (*unready, *pods)))
        )
        with self._found.reading("The nodes", suspect.name):
            for node in list(nodes)[:_MAX_NODES]:
                await self._read_node(node)

    async def _warnings(self, namespace: str) -> list[Json]:
        async with self._listing_events[namespace]:
            if namespace not in self._events:
                path = f"api/v1/namespaces/{namespace}/events"
                events = await self._api.all(path, fieldSelector="type=Warning")
                self._events[namespace] = [
                    e for e in events if problems.last_seen(e) >= self._since
                ]
            return self._events[namespace]

    async def _read_node(self, name: str) -> None:
        if name in self._nodes_read:
            return None
        self._nodes_read.add(name)
        try:
            node = await self._api.get(f"api/v1/nodes/{name}")
        except NotFound:
            return self._report(name, [Problem("NodeLost", "it is no longer in the cluster")])
        troubles = list(problems.node_problems(node))
        if not troubles and "Ready" in problems.conditions_of(node):
            self._found.healthy.add(name)
        return self._report(name, troubles)

    def _report(self, subject: str, found: Iterable[Problem]) -> None:
        """One condition for each reason, however many pods share it."""
        alike = grouped(found, lambda problem: problem.reason)
        for reason, [first, *others] in list(alike.items())[:_MAX_PROBLEMS]:
            detail = first.detail + f" (and {len(others)} more like it)" * bool(others)
            self._found.conditions.append(
                Condition(
                    subject=subject,
                    reason=reason[:100],
                    detail=storable_text(detail) or None,
                    at=first.at,
                )
            )


def _edges(suspect: Suspect, namespace: str, top: Json, pods: list[Json]) -> Iterator[Edge]:
    volumes = (volume for pod in pods for volume in pod["spec"].get("volumes", ()))
    claims = filter(None, (volume.get("persistentVolumeClaim") for volume in volumes))
    targets: dict[EdgeKind, set[str]] = {
        "owned_by": {owner["name"] for owner in owners_of(top).values()},
        "runs_on": {node for pod in pods if (node := pod["spec"].get("nodeName"))},
        "mounts": {claim["claimName"] for claim in claims},
    }
    for kind, names in targets.items():
        for name in sorted(names - {suspect.name.lower()}):
            yield Edge(
                subject=suspect.name,
                target=name,
                kind=kind,
                cluster=suspect.cluster,
                subject_namespace=namespace,
                target_namespace="" if kind == "runs_on" else namespace,
            )
