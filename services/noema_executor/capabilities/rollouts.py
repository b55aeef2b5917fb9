"""Whether a Kubernetes workload has rolled out, by the rules of `kubectl rollout status`."""

from noema_core.values import Json

# By kind, the fields of its status that count its pods: all, updated, and ready.
_COUNTS = {
    "deployment": ("replicas", "updatedReplicas", "availableReplicas"),
    "statefulset": ("replicas", "updatedReplicas", "readyReplicas"),
    "daemonset": ("currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"),
}


def rollout_status(kind: str, workload: Json) -> Json:
    spec, status = workload["spec"], workload.get("status", {})
    existing, updated, ready = (status.get(field, 0) for field in _COUNTS[kind])
    desired = spec.get("replicas", status.get("desiredNumberScheduled", 0))
    strategy = spec.get("updateStrategy", {})
    held_back = strategy.get("rollingUpdate", {}).get("partition", 0)
    rolls = strategy.get("type") != "OnDelete"
    troubles = {
        "not yet observed": status.get("observedGeneration", 0)
        < workload["metadata"]["generation"],
        "scaled to zero": desired == 0,
        "rolling out": rolls and updated + held_back < max(desired, existing),
        "pods not ready": ready < desired,
    }
    trouble = next((name for name, holds in troubles.items() if holds), None)
    counts = {"desired": desired, "updated": updated, "ready": ready}
    return {"healthy": trouble is None, "state": trouble or "rolled out", **counts}


def why_it_would_not_roll(workload: Json) -> str | None:
    if workload["spec"].get("paused"):
        return "its rollout is paused"
    if workload["spec"].get("updateStrategy", {}).get("type") == "OnDelete":
        return "its update strategy is OnDelete"
    return None
