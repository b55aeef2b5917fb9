"""A Deployment, StatefulSet or DaemonSet, and its pods and revisions."""

from dataclasses import dataclass

from noema_core.base.values import Json
from noema_executor.capabilities.kubernetes_api import Api
from noema_executor.capabilities.revisions import number_of, owners_of


@dataclass(frozen=True, slots=True)
class Workload:
    """A workload as it was read, and its cluster's API."""

    api: Api
    kind: str
    metadata: Json
    spec: Json
    status: Json

    @classmethod
    async def read(cls, api: Api, namespace: str, kind: str, name: str) -> "Workload":
        found = await api.get(f"apis/apps/v1/namespaces/{namespace}/{kind}s/{name}")
        return cls(api, kind, found["metadata"], found["spec"], found.get("status", {}))

    @property
    def name(self) -> str:
        return str(self.metadata["name"])

    @property
    def path(self) -> str:
        return self.beside("apis/apps/v1", f"{self.kind}s/{self.name}")

    def beside(self, group: str, resource: str) -> str:
        """The path of a resource in the same namespace."""
        return f"{group}/namespaces/{self.metadata['namespace']}/{resource}"

    async def pods(self) -> list[Json]:
        """Selectors may overlap, and policy has ruled on this workload alone."""
        return [*filter(self._owns, await self._selected("api/v1", "pods"))]

    async def history(self) -> list[Json]:
        """Its ReplicaSets or ControllerRevisions, the current one first."""
        resource = "replicasets" if self.kind == "deployment" else "controllerrevisions"
        listed = await self._selected("apis/apps/v1", resource)
        own = (each for each in listed if self.metadata["uid"] in owners_of(each))
        return sorted(own, key=number_of, reverse=True)

    async def _selected(self, group: str, resource: str) -> list[Json]:
        labels = self.spec["selector"].get("matchLabels", {})
        selector = ",".join(f"{label}={value}" for label, value in labels.items())
        return await self.api.all(self.beside(group, resource), labelSelector=selector)

    def _owns(self, pod: Json) -> bool:
        kind, name = self.kind, self.name
        if kind == "deployment":
            template = pod["metadata"].get("labels", {}).get("pod-template-hash")
            kind, name = "replicaset", f"{name}-{template}"
        return any((e["kind"].lower(), e["name"]) == (kind, name) for e in owners_of(pod).values())


def is_ready(item: Json) -> bool:
    """For a pod or a node."""
    conditions = item.get("status", {}).get("conditions", ())
    return any((each["type"], each["status"]) == ("Ready", "True") for each in conditions)
