"""`service.rollback` on Kubernetes, as `kubectl rollout undo` does it."""

import asyncio
from collections.abc import Iterator
from copy import deepcopy

from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_core.domain.authority.dry_runs import DryRun
from noema_executor.capabilities.kubernetes import Clusters
from noema_executor.capabilities.revisions import (
    changed_images,
    differences,
    number_of,
    template_of,
    versions,
)
from noema_executor.capabilities.rollouts import rollout_blocker
from noema_executor.capabilities.tool import Call, ToolError
from noema_executor.capabilities.workloads import Workload, is_ready
from noema_executor.fixes.gitops import undo_warnings
from noema_executor.fixes.writes import Write

_CHANGE_CAUSE = "kubernetes.io/change-cause"
_WAITS_FOR_CONTROLLER_S = (0.2, 0.5, 1, 2, 0)


async def prepare_rollback(clusters: Clusters, call: Call) -> Write:
    workload = await _observed(clusters, call)
    name, history = workload.name, await workload.history()
    if reason := rollout_blocker(workload.spec):
        raise ToolError(f"{name} cannot be rolled back: {reason}")
    if len(history) < 2:
        raise ToolError(f"{name} has no earlier revision")
    current, wanted = history[0], call.parameters.get("revision")
    chosen = _named(name, history, wanted) if wanted else _previous(name, history)
    before, after = template_of(current), template_of(chosen)
    version, previous = versions(current, chosen)
    changes = [
        f"revision {number_of(current)} → {number_of(chosen)}",
        *(f"image {old} → {new}" for old, new in changed_images(before, after)),
    ]
    if others := [each for each in differences(before, after) if "the image of" not in each]:
        changes.append(f"changes {', '.join(others)}")
    stuck = await _stuck_pods(workload)
    dry_run = DryRun(
        summary=f"roll back {name} from {version} to {previous}",
        changes=tuple(changes),
        warnings=(*undo_warnings(workload.metadata), *stuck),
        before=derive_id(current["metadata"]["uid"], number_of(current)),
        after=derive_id(chosen["metadata"]["uid"]),
    )
    patch = list(_patch(workload, chosen))
    return Write(
        dry_run,
        lambda dry: workload.api.patch(workload.path, patch, dry=dry),
        if_moved="its revision has moved",
        output={"rolled_back": call.target, "from": version, "to": previous},
    )


async def _observed(clusters: Clusters, call: Call) -> Workload:
    """Until its controller has seen the latest change, the newest revision is not the current."""
    for wait_s in _WAITS_FOR_CONTROLLER_S:
        workload = await clusters.workload_to_change(call)
        if workload.status.get("observedGeneration", 0) >= workload.metadata["generation"]:
            return workload
        await asyncio.sleep(wait_s)
    raise ToolError(f"{workload.name} has a change that its controller has not taken up yet")


def _alike(one: Json, other: Json) -> bool:
    """Whether two revisions differ by no more than a restart."""
    return not any(differences(template_of(one), template_of(other)))


def _named(name: str, history: list[Json], wanted: int) -> Json:
    chosen = next((each for each in history if number_of(each) == wanted), None)
    if chosen is None:
        kept = ", ".join(str(number_of(each)) for each in history[:20])
        raise ToolError(f"{name} has no revision {wanted}; it has {kept}")
    if _alike(chosen, history[0]):
        raise ToolError(f"{name} already runs what revision {wanted} has")
    return chosen


def _previous(name: str, history: list[Json]) -> Json:
    def first_made(revision: Json) -> str:
        alike = (each for each in history if _alike(each, revision))
        return str(min(each["metadata"]["creationTimestamp"] for each in alike))

    current = history[0]
    chosen = next((each for each in history if not _alike(each, current)), None)
    if chosen is None:
        raise ToolError(f"{name} has no earlier revision that differs by more than a restart")
    # After a rollback, the previous revision is the one that was found to be bad.
    if first_made(chosen) > first_made(current):
        version, previous = versions(current, chosen)
        raise ToolError(
            f"{name} was already rolled back from {previous} to {version}; "
            "to change it again, name a revision"
        )
    return chosen


async def _stuck_pods(workload: Workload) -> list[str]:
    if workload.spec.get("podManagementPolicy") != "OrderedReady":
        return []
    unready = [pod["metadata"]["name"] for pod in await workload.pods() if not is_ready(pod)]
    names = ", ".join(unready[:5])
    warning = f"The StatefulSet replaces no pod while one is not ready: evict {names} afterwards."
    return [warning] * bool(unready)


def _patch(workload: Workload, revision: Json) -> Iterator[Json]:
    template = deepcopy(template_of(revision))
    # The controllers add these two to their copy.
    template.pop("$patch", None)
    if workload.kind == "deployment":
        template["metadata"]["labels"].pop("pod-template-hash", None)
    # The controller copies this to the revision, which must keep its own.
    annotations = dict(workload.metadata.get("annotations", {}))
    annotations.pop(_CHANGE_CAUSE, None)
    if cause := revision["metadata"].get("annotations", {}).get(_CHANGE_CAUSE):
        annotations[_CHANGE_CAUSE] = cause
    for path, value in (
        ("/metadata/resourceVersion", workload.metadata["resourceVersion"]),
        ("/metadata/annotations", annotations),
        ("/spec/template", template),
    ):
        yield {"op": "add", "path": path, "value": value}
