"""Confirms from a cluster's owner references that a workload owns a pod."""

from contextlib import suppress

from noema_core.base.values import Json
from noema_executor.capabilities.kubernetes_api import Api
from noema_executor.capabilities.tool import NotFound, ToolError

_SUFFIX_LENGTH = 5


async def confirm_owner(api: Api, namespace: str, pod: str, kind: str, name: str) -> None:
    """Raises ToolError unless the workload owns the pod."""
    guess = f"the {kind} {name}"
    replica_sets = f"apis/apps/v1/namespaces/{namespace}/replicasets"
    if found := await pods_named(api, namespace, pod):
        owner = _controller_of(found[0]["metadata"])
        if owner and _is(owner, "replicaset", owner["name"]):
            replica_set = await _replica_set(api, replica_sets, owner["name"])
            owner = (replica_set and _controller_of(replica_set)) or owner
    elif kind == "deployment" and (left := await _former_replica_set(api, replica_sets, pod)):
        owner = _controller_of(left) or {"apiVersion": "apps/v1", "kind": "ReplicaSet", **left}
    else:
        raise ToolError(f"the pod {namespace}/{pod} is gone, and nothing shows that {guess} had it")
    if owner is None:
        raise ToolError(f"the pod {namespace}/{pod} has no owner, so it is not of {guess}")
    if not _is(owner, kind, name):
        actual = f"the {owner['kind']} {owner['name']} ({owner['apiVersion']})"
        raise ToolError(f"the pod {namespace}/{pod} belongs to {actual}, and not to {guess}")


def _controller_of(metadata: Json) -> Json | None:
    owners: list[Json] = metadata.get("ownerReferences", [])
    return max(owners, key=lambda owner: bool(owner.get("controller")), default=None)


def _is(owner: Json, kind: str, name: str) -> bool:
    """Some operators have a StatefulSet or a DaemonSet of their own, in another API group."""
    group = owner["apiVersion"].partition("/")[0]
    return (group, owner["kind"].lower(), owner["name"]) == ("apps", kind, name)


async def pods_named(api: Api, namespace: str, name: str) -> list[Json]:
    """One or none. Uses `list`, not `get`, as reading logs already needs that right."""
    named = f"metadata.name={name}"
    return await api.all(f"api/v1/namespaces/{namespace}/pods", fieldSelector=named)


async def _replica_set(api: Api, replica_sets: str, name: str) -> Json | None:
    with suppress(NotFound):
        return dict((await api.get(f"{replica_sets}/{name}"))["metadata"])
    return None


async def _former_replica_set(api: Api, replica_sets: str, pod: str) -> Json | None:
    """A pod's name begins with its ReplicaSet's, or with as much of that as fits."""
    start = pod[:-_SUFFIX_LENGTH]
    if start.endswith("-"):
        return await _replica_set(api, replica_sets, start[:-1])
    every: list[Json] = [each["metadata"] async for each in api.items(replica_sets)]
    fitting = [each for each in every if each["name"].startswith(start)]
    owners = {(_controller_of(each) or each)["uid"] for each in fitting}
    return fitting[0] if len(owners) == 1 else None
