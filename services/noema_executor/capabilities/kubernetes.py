from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

import httpx2
from lightkube import ConfigError, KubeConfig, SingleConfig
from lightkube.config import client_adapter
from lightkube.config.models import User

from noema_core.base.clock import wall_clock
from noema_core.base.errors import NoemaError
from noema_core.base.values import Json
from noema_core.domain.alerts.subjects import WORKLOAD_KINDS
from noema_core.domain.authority.capabilities import Cluster
from noema_core.domain.pods import owner_of
from noema_executor.capabilities.kubernetes_api import Api, api_errors
from noema_executor.capabilities.kubernetes_transport import KubernetesTransport
from noema_executor.capabilities.owners import confirm_owner
from noema_executor.capabilities.pod_logs import pod_logs
from noema_executor.capabilities.revisions import RESTARTED_AT
from noema_executor.capabilities.rollouts import restart_blocker, rollout_status
from noema_executor.capabilities.secrets import Secrets
from noema_executor.capabilities.tool import Call, ToolError
from noema_executor.capabilities.workloads import Workload, is_ready
from noema_executor.settings import ClusterSource, ExecutorSettings

_MAX_PODS = 5


class Clusters:
    """The backend for the workloads of all the executor's clusters. A target begins with one."""

    def __init__(self, opened: Sequence[tuple[Cluster, Api]]) -> None:
        first, *others = (cluster for cluster, _ in opened)
        self.cluster = first.but(others={each.name: each.namespace for each in others})
        self.apis = {each.name: api for each, api in opened}

    async def status(self, service: str) -> Json:
        return rollout_status(await self.workload(service))

    async def restart(self, service: str) -> Json:
        workload = await self.workload(service)
        if reason := restart_blocker(workload):
            raise ToolError(f"{service} cannot be restarted: {reason}")
        template = {"metadata": {"annotations": {RESTARTED_AT: wall_clock().isoformat()}}}
        changed = await workload.api.patch(workload.path, {"spec": {"template": template}})
        return {"restarted": service, "generation": changed["metadata"].get("generation")}

    async def logs(self, service: str, since: timedelta, limit: int) -> list[str]:
        workload = await self.workload(service)
        with api_errors():
            pods = sorted(await workload.pods(), key=is_ready)[:_MAX_PODS]
            return await pod_logs(workload.api.web, pods, since, limit)

    async def confirm_owner(self, service: str, pod: str) -> None:
        api, namespace, kind, name = self._split_target(service)
        # Any other target is one that a person chose.
        if owner_of(pod) == (kind, name):
            await confirm_owner(api, namespace, pod, kind, name)

    async def workload(self, target: str) -> Workload:
        return await Workload.read(*self._split_target(target))

    async def workload_to_change(self, call: Call) -> Workload:
        if pod := call.parameters.get("pod"):
            await self.confirm_owner(call.target, pod)
        workload = await self.workload(call.target)
        if "deletionTimestamp" in workload.metadata:
            raise ToolError(f"{workload.name} is being deleted")
        return workload

    def api_of(self, target: str) -> Api:
        if found := self.apis.get(target.partition("/")[0]):
            return found
        raise ToolError(f"{target} is not in {' or '.join(self.apis)}, which this executor serves")

    def _split_target(self, target: str) -> tuple[Api, str, str, str]:
        api, (cluster, *parts) = self.api_of(target), target.split("/")
        match parts:
            case [namespace, kind, name] if kind in WORKLOAD_KINDS:
                return api, namespace, kind, name
        raise ToolError(f"{target} is not a workload in {cluster}")


def _client(config: SingleConfig, user: User) -> httpx2.AsyncClient:
    options: Json = {
        "transport": KubernetesTransport(config, user),
        "timeout": httpx2.Timeout(None, connect=10),
    }
    # The transport presents certificates and runs the plugin. The library does the rest.
    rest = User(
        token=user.token,
        token_file=user.token_file,
        username=None if user.exec else user.username,
        password=user.password,
        auth_provider=None if user.exec else user.auth_provider,
    )
    params = client_adapter.ConnectionParams(**options, trust_env=False)
    return client_adapter.AsyncClient(config._replace(user=rest), params)


@asynccontextmanager
async def _connect(
    source: ClusterSource, name: str | None, setting: str, secrets: Secrets
) -> AsyncIterator[tuple[Cluster, Api]]:
    """Loads only what the settings name: a stray default kubeconfig must give no authority."""
    try:
        if source.kubeconfig:
            config = KubeConfig.from_file(source.kubeconfig).get(source.context)
        else:
            config = KubeConfig.from_service_account().get()
        if config is None or (user := config.user) is None:
            raise ConfigError("its context names no user")
        web = _client(config, user)
    except Exception as error:
        # A parser's message may quote a credential.
        cause = error if isinstance(error, ConfigError | OSError) else "it is not a kubeconfig"
        raise NoemaError(f"{setting} must name a usable kubeconfig: {cause}") from None
    for credential in (user.token, user.password):
        secrets.add(credential or "")
    # The name of an EKS cluster is an ARN, with a slash before the part that people use.
    known_as = (name or config.context.cluster.rpartition("/")[2]).lower()
    async with web:
        yield Cluster(name=known_as, namespace=config.namespace.strip(), named=bool(name)), Api(web)


@asynccontextmanager
async def open_clusters(settings: ExecutorSettings, secrets: Secrets) -> AsyncIterator[Clusters]:
    own = ClusterSource.model_construct(
        kubeconfig=settings.kubeconfig, context=settings.kubernetes_context
    )
    async with AsyncExitStack() as stack:
        first = _connect(own, settings.kubernetes_cluster, "NOEMA_KUBECONFIG", secrets)
        opened = [await stack.enter_async_context(first)]
        for name, source in settings.kubernetes_clusters.items():
            setting = f"{name} in NOEMA_KUBERNETES_CLUSTERS"
            kubeconfig = source.kubeconfig or settings.kubeconfig
            if kubeconfig is None:
                raise NoemaError(f"{setting} needs a kubeconfig, as NOEMA_KUBECONFIG is not set")
            if any(each.name == name.lower() for each, _ in opened):
                raise NoemaError(f"{setting} has the name of another cluster")
            further = _connect(source.but(kubeconfig=kubeconfig), name, setting, secrets)
            opened.append(await stack.enter_async_context(further))
        yield Clusters(opened)
