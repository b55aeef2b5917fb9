"""`service.scale`, through the scale subresource."""

from contextlib import suppress

from noema_core.base.english import counted
from noema_core.base.names import derive_id
from noema_core.domain.authority.dry_runs import DryRun
from noema_executor.capabilities.kubernetes import Clusters
from noema_executor.capabilities.tool import Call, NotFound, ToolError
from noema_executor.capabilities.workloads import Workload
from noema_executor.fixes.gitops import undo_warnings
from noema_executor.fixes.writes import Write

# KEDA comes first, as it makes a HorizontalPodAutoscaler of its own, and has none while paused.
_AUTOSCALERS = (
    ("KEDA ScaledObject", "apis/keda.sh/v1alpha1", "scaledobjects"),
    ("HorizontalPodAutoscaler", "apis/autoscaling/v2", "horizontalpodautoscalers"),
)


async def prepare_scale(clusters: Clusters, call: Call) -> Write:
    workload, given = await clusters.workload_to_change(call), call.parameters
    name = workload.name
    if workload.kind == "daemonset":
        raise ToolError(f"{name} is a DaemonSet, which has one pod for each node")
    present = workload.spec["replicas"]
    wanted = int(given["replicas"] if "replicas" in given else present + given["by"])
    reason = _objection(workload, wanted, given["max_replicas"]) or await _autoscaler(workload)
    if reason:
        raise ToolError(f"{name} cannot be scaled from {present} to {wanted}: {reason}")
    dry_run = DryRun(
        summary=f"scale {name} from {present} to {counted(wanted, 'replica')}",
        changes=(f"replicas {present} → {wanted}, of at most {given['max_replicas']}",),
        warnings=tuple(undo_warnings(workload.metadata, ", if Git sets the replicas,")),
        before=derive_id(workload.metadata["uid"], present),
        after=derive_id(wanted),
    )
    as_read = {"resourceVersion": workload.metadata["resourceVersion"]}
    patch = {"metadata": as_read, "spec": {"replicas": wanted}}
    return Write(
        dry_run,
        lambda dry: workload.api.patch(f"{workload.path}/scale", patch, dry=dry),
        if_moved="it has been scaled or replaced",
        output={"scaled": call.target, "from": present, "to": wanted},
    )


def _objection(workload: Workload, wanted: int, most: int) -> str | None:
    present = workload.spec["replicas"]
    retention = workload.spec.get("persistentVolumeClaimRetentionPolicy", {})
    if wanted > most:
        return f"that is past its max_replicas of {most}"
    if wanted < 1:
        return "that would leave it no pod"
    if wanted == present:
        return "it has that many already"
    if wanted < present and retention.get("whenScaled") == "Delete":
        return "that would delete its volumes (whenScaled: Delete)"
    return None


async def _autoscaler(workload: Workload) -> str | None:
    for kind, group, resource in _AUTOSCALERS:
        # A cluster without KEDA has no such resource.
        with suppress(NotFound):
            async for each in workload.api.items(workload.beside(group, resource)):
                scaled = each["spec"]["scaleTargetRef"]
                target = scaled.get("kind", "Deployment").lower(), scaled["name"]
                if target == (workload.kind, workload.name):
                    return f"the {kind} {each['metadata']['name']} sets its replicas"
    return None
