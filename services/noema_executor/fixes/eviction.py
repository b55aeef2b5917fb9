"""`pod.evict` through the eviction API, which holds to disruption budgets, and `pod.status`."""

from collections.abc import Iterator

from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_core.domain.authority.dry_runs import DryRun
from noema_executor.capabilities.kubernetes import Clusters
from noema_executor.capabilities.tool import Call, ToolError
from noema_executor.capabilities.workloads import Workload, is_ready
from noema_executor.fixes.writes import Write


def _is_leaving(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def _named(pods: list[Json], name: str) -> Json | None:
    return next((each for each in pods if each["metadata"]["name"] == name), None)


def _serving(pods: list[Json]) -> list[Json]:
    return [each for each in pods if is_ready(each) and not _is_leaving(each)]


def _desired(workload: Workload) -> int:
    return int(workload.spec.get("replicas") or workload.status.get("desiredNumberScheduled", 0))


async def prepare_eviction(clusters: Clusters, call: Call) -> Write:
    workload, name = await clusters.workload_to_change(call), call.parameters["pod"]
    pods = await workload.pods()
    # Policy has ruled on the workload, so only a pod that it owns may be evicted.
    pod = _named(pods, name)
    if pod is None:
        raise ToolError(f"the {workload.kind} {workload.name} has no pod {name}")
    if _is_leaving(pod):
        raise ToolError(f"the pod {name} is already terminating")
    uid, node = pod["metadata"]["uid"], pod["spec"].get("nodeName")
    left = sum(each is not pod for each in _serving(pods))
    state = ("ready" if is_ready(pod) else "not ready") + f", on {node}" * bool(node)
    dry_run = DryRun(
        summary=f"evict the pod {name} of {workload.name}",
        changes=(
            f"{name} is {state}",
            f"{left} of {_desired(workload)} pods stay ready until it is replaced",
        ),
        warnings=tuple(_warnings(workload, pod, left)),
        before=derive_id(uid),
    )

    async def evict(dry: bool) -> None:
        options = {"preconditions": {"uid": uid}} | ({"dryRun": ["All"]} if dry else {})
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = workload.beside("api/v1", f"pods/{name}/eviction")
        await workload.api.post(path, eviction | {"deleteOptions": options}, dry=dry)

    return Write(dry_run, evict, if_moved="the pod has been replaced", output={"evicted": name})


def _warnings(workload: Workload, pod: Json, left: int) -> Iterator[str]:
    if is_ready(pod) and not left:
        yield f"It is the only ready pod of {workload.name}."
    if lost := [each["name"] for each in pod["spec"].get("volumes", ()) if "emptyDir" in each]:
        yield f"What its emptyDir volumes hold is lost: {', '.join(lost)}."


async def pod_status(clusters: Clusters, call: Call) -> Json:
    """Counts the pods themselves: just after an eviction, the workload's status is out of date."""
    workload = await clusters.workload(call.target)
    pods = await workload.pods()
    pod, desired, ready = _named(pods, call.parameters["pod"]), _desired(workload), _serving(pods)
    state = "gone"
    if pod:
        state = "terminating" if _is_leaving(pod) else "ready" if is_ready(pod) else "not ready"
    healthy = state in ("gone", "ready") and len(ready) >= desired > 0
    return {"healthy": healthy, "state": state, "desired": desired, "ready": len(ready)}
