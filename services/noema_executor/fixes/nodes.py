"""`node.cordon`, `node.uncordon` and `node.status`."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from noema_core.base.clock import wall_clock
from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_core.domain.authority.dry_runs import DryRun
from noema_executor.capabilities.kubernetes import Clusters
from noema_executor.capabilities.kubernetes_api import Api
from noema_executor.capabilities.tool import Call, Inconclusive, ToolError
from noema_executor.capabilities.workloads import is_ready
from noema_executor.fixes.writes import Write

_NODES = "api/v1/nodes"
# When a cordon of the node began. One that a killed executor left stops counting in the end.
_CORDONING = "noema/cordoning-since"
_CORDONING_LASTS = timedelta(minutes=10)


class Nodes:
    """The nodes of all clusters."""

    def __init__(self, clusters: Clusters) -> None:
        self._clusters = clusters
        # Without a turn each, two cordons could refuse each other where one may go ahead.
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def _read(self, target: str) -> tuple[Api, Json]:
        api = self._clusters.api_of(target)
        return api, await api.get(f"{_NODES}/{target.rpartition('/')[2]}")

    async def status(self, call: Call) -> Json:
        _, node = await self._read(call.target)
        return {"ready": is_ready(node), "cordoned": _is_cordoned(node)}

    async def prepare_cordon(self, call: Call) -> Write:
        api, node = await self._read(call.target)
        name = node["metadata"]["name"]
        if _is_cordoned(node):
            raise ToolError(f"the node {name} is cordoned already")
        other = await _another_node(api, node)

        async def cordon(dry: bool) -> None:
            if dry:
                await _set_cordoned(api, node, True, dry)
                return
            async with self._turns[call.target.partition("/")[0]]:
                await _cordon(api, node)

        stays = f"its pods keep running, and new ones go to other nodes, such as {other}"
        dry_run = _dry_run("cordon", node, stays)
        return Write(dry_run, cordon, "the node has been replaced", {"cordoned": name})

    async def prepare_uncordon(self, call: Call) -> Write:
        api, node = await self._read(call.target)
        name = node["metadata"]["name"]
        if not _is_cordoned(node):
            raise ToolError(f"the node {name} is not cordoned")
        dry_run = _dry_run("uncordon", node, "it takes new pods again whenever it is ready")
        uncordon = partial(_set_cordoned, api, node, False)
        return Write(dry_run, uncordon, "the node has been replaced", {"uncordoned": name})


def _dry_run(verb: str, node: Json, effect: str) -> DryRun:
    name, state = node["metadata"]["name"], "ready" if is_ready(node) else "not ready"
    return DryRun(
        summary=f"{verb} the node {name}",
        changes=(f"{name} is {state}", effect),
        before=derive_id(node["metadata"]["uid"]),
    )


def _is_cordoned(node: Json) -> bool:
    return bool(node["spec"].get("unschedulable"))


def _is_being_cordoned(node: Json) -> bool:
    with suppress(KeyError, ValueError, TypeError):
        since = datetime.fromisoformat(node["metadata"]["annotations"][_CORDONING])
        return wall_clock() < since + _CORDONING_LASTS
    return False


def _barriers(node: Json) -> set[tuple[str, str]]:
    taints = (each for each in node["spec"].get("taints", ()))
    return {(t["key"], t.get("value", "")) for t in taints if t["effect"] != "PreferNoSchedule"}


async def _another_node(api: Api, node: Json) -> str:
    """One that can take the node's pods. A further taint, as on a control plane, rules it out."""
    name = node["metadata"]["name"]
    async for other in api.items(_NODES, fieldSelector="spec.unschedulable=false"):
        if (
            other["metadata"]["name"] != name
            and is_ready(other)
            and _barriers(other) <= _barriers(node)
            and not _is_being_cordoned(other)
        ):
            return str(other["metadata"]["name"])
    raise ToolError(f"{name} is the last node: no other is ready and can take its pods")


async def _set_cordoned(api: Api, node: Json, cordoned: bool, dry: bool) -> None:
    as_read = {"resourceVersion": node["metadata"]["resourceVersion"]}
    change = {"metadata": as_read, "spec": {"unschedulable": cordoned or None}}
    await api.patch(f"{_NODES}/{node['metadata']['name']}", change, dry=dry)


async def _cordon(api: Api, node: Json) -> None:
    """Marks the node, and only then looks at the others.

    A precondition covers one object, so two executors could each count on the other's node.
    With the mark, at least one of them sees the other's cordon coming.
    """
    path = f"{_NODES}/{node['metadata']['name']}"
    mark = {"annotations": {_CORDONING: wall_clock().isoformat()}}
    unmark = {"annotations": {_CORDONING: None}}
    as_read = {"resourceVersion": node["metadata"]["resourceVersion"]}
    try:
        marked = await api.patch(path, {"metadata": as_read | mark})
    except Inconclusive as error:
        raise ToolError(f"the node was not cordoned: {error}") from None
    try:
        await _another_node(api, node)
        as_marked = {"resourceVersion": marked["metadata"]["resourceVersion"]}
        await api.patch(path, {"metadata": as_marked | unmark, "spec": {"unschedulable": True}})
    except ToolError:
        with suppress(ToolError, Inconclusive):
            await api.patch(path, {"metadata": unmark})
        raise
