"""Whether a workload has rolled out, as for `kubectl rollout status`, and can be restarted."""

from noema_core.base.values import Json
from noema_executor.capabilities.workloads import Workload

# By kind, the fields of its status that count its pods: all, updated, and ready.
_COUNTS = {
    "deployment": ("replicas", "updatedReplicas", "availableReplicas"),
    "statefulset": ("replicas", "updatedReplicas", "readyReplicas"),
    "daemonset": ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"),
}


def rollout_status(workload: Workload) -> Json:
    spec, status = workload.spec, workload.status
    existing, updated, ready = (status.get(field, 0) for field in _COUNTS[workload.kind])
    desired = spec.get("replicas", status.get("desiredNumberScheduled", 0))
    strategy = spec.get("updateStrategy", {})
    held_back = strategy.get("rollingUpdate", {}).get("partition", 0)
    rolls = strategy.get("type") != "OnDelete"
    observed = status.get("observedGeneration", 0)
    problems = {
        "not yet observed": observed < workload.metadata["generation"],
        "scaled to zero": desired == 0,
        "rolling out": rolls and updated + held_back < max(desired, existing),
        "pods not ready": ready < desired,
    }
    problem = next((name for name, holds in problems.items() if holds), None)
    counts = {"desired": desired, "updated": updated, "ready": ready}
    found = {"healthy": problem is None, "state": problem or "rolled out", **counts}
    blocker = restart_blocker(workload)
    return found | {"restart_blocker": blocker} if blocker else found


def restart_blocker(workload: Workload) -> str | None:
    """Kubernetes accepts a restart in each of these cases, and carries it out later or never."""
    spec, status = workload.spec, workload.status
    conditions = {each["type"]: each["status"] for each in status.get("conditions", ())}
    if "deletionTimestamp" in workload.metadata:
        return "it is being deleted"
    if reason := rollout_blocker(spec):
        return reason
    if status.get("observedGeneration") and status.get("desiredNumberScheduled") == 0:
        return "no node is meant to run it"
    if conditions.get("ReplicaFailure") == "True":
        return "the cluster refuses to create or delete its pods (ReplicaFailure)"
    return _stateful_set_blocker(spec, status) if workload.kind == "statefulset" else None


def rollout_blocker(spec: Json) -> str | None:
    """Why a change to the pods' template would replace no pod."""
    if spec.get("paused"):
        return "its rollout is paused"
    if spec.get("updateStrategy", {}).get("type") == "OnDelete":
        return "its update strategy is OnDelete"
    return "it is scaled to zero" if spec.get("replicas") == 0 else None


def _stateful_set_blocker(spec: Json, status: Json) -> str | None:
    rolling = spec["updateStrategy"].get("rollingUpdate", {})
    if partition := rolling.get("partition"):
        return f"its partition of {partition} holds pods back"
    pods = max(spec["replicas"], status.get("replicas", 0))
    unready = pods - status.get("readyReplicas", 0)
    waits = f"no pod is replaced while {unready} of {pods} are not ready; delete those instead"
    if unready and spec["podManagementPolicy"] == "OrderedReady":
        return f"under OrderedReady {waits}"
    # The field exists only with the feature MaxUnavailableStatefulSet, under which Parallel waits.
    if (limit := rolling.get("maxUnavailable")) and unready >= _count(limit, pods):
        return f"with a maxUnavailable of {limit} {waits}"
    return None


def _count(amount: int | str, total: int) -> int:
    return amount if isinstance(amount, int) else max(1, total * int(amount.rstrip("%")) // 100)
