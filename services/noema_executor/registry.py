"""All capabilities, fixed when the executor starts."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from noema_core.base.http_client import http_client
from noema_core.config.settings import from_environment
from noema_core.domain.diagnosis import KUBERNETES_INSPECT, LOGS_PATTERNS, METRICS_RANGE
from noema_executor.capabilities.address_guard import AddressGuard
from noema_executor.capabilities.host import HOST_TOOLS
from noema_executor.capabilities.http import http_tools
from noema_executor.capabilities.locked import LOCKED_TOOLS
from noema_executor.capabilities.logs import logs_tool
from noema_executor.capabilities.metrics import metrics_tool
from noema_executor.capabilities.plugins import plugin_tools
from noema_executor.capabilities.prometheus import Prometheus
from noema_executor.capabilities.secrets import Secrets
from noema_executor.capabilities.services import STATUS, Backend, service_tools
from noema_executor.capabilities.supervisord import Supervisord
from noema_executor.capabilities.systemd import Systemd
from noema_executor.capabilities.tool import Tool
from noema_executor.evidence.logs import LogsReader
from noema_executor.evidence.loki import Loki
from noema_executor.evidence.metrics import MetricsReader, QueriesOf
from noema_executor.evidence.reading import Reader
from noema_executor.evidence.status import StatusReader
from noema_executor.evidence.tools import evidence_tools
from noema_executor.fixes.webhook import webhook_rollback
from noema_executor.notices.capability import SEND
from noema_executor.notices.settings import NoticeSettings
from noema_executor.settings import ExecutorSettings


@dataclass(frozen=True)
class Registry:
    """The tools, and by capability the readers that investigations use."""

    tools: list[Tool]
    readers: dict[str, Reader]
    secrets: Secrets
    prometheus: Prometheus | None


@asynccontextmanager
async def open_registry(
    settings: ExecutorSettings, queries_of: QueriesOf = lambda mind: ()
) -> AsyncIterator[Registry]:
    secrets = Secrets(settings, from_environment(NoticeSettings))
    health_urls = {name.lower(): u.get_secret_value() for name, u in settings.health_urls.items()}
    readers: dict[str, Reader] = {}
    backend: Backend
    async with http_client() as web, AsyncExitStack() as stack:
        cluster, fixes = None, []
        if settings.backend == "kubernetes":
            # Its library is slow to import.
            from noema_executor.capabilities.kubernetes import open_clusters
            from noema_executor.evidence.kubernetes.reader import ClustersReader
            from noema_executor.fixes.kubernetes import kubernetes_fixes

            backend = clusters = await stack.enter_async_context(open_clusters(settings, secrets))
            cluster, fixes = clusters.cluster, kubernetes_fixes(clusters)
            readers[KUBERNETES_INSPECT] = ClustersReader(clusters)
        elif settings.backend == "systemd":
            backend = Systemd()
        else:
            address = settings.supervisor_url.get_secret_value() if settings.supervisor_url else ""
            path = address.removeprefix("unix://") if address.startswith("unix://") else None
            control = await stack.enter_async_context(http_client(path))
            backend = Supervisord(control, "http://localhost" if path else address)
        prometheus = None
        if settings.prometheus_url:
            prometheus = Prometheus(web, settings.prometheus_url, settings.prometheus_token)
            readers[METRICS_RANGE] = MetricsReader(prometheus, cluster, queries_of)
        loki = Loki(web, settings.loki_url, settings) if settings.loki_url else None
        usable = backend if settings.has_backend else None
        readers[STATUS.name] = StatusReader(usable, settings.backend, cluster, web, health_urls)
        if loki or usable:
            readers[LOGS_PATTERNS] = LogsReader(loki, usable, cluster, secrets)
        if url := settings.rollback_url:
            token = settings.rollback_token
            fixes = [webhook_rollback(web, url, token, has_backend=settings.has_backend)]
        tools = [
            *service_tools(backend, web, health_urls, cluster),
            *fixes,
            logs_tool(backend, secrets, cluster),
            metrics_tool(prometheus),
            *evidence_tools(readers, cluster),
            *HOST_TOOLS,
            *http_tools(web, AddressGuard(settings.http_allow)),
            *LOCKED_TOOLS,
        ]
        if settings.mcp_servers:
            # Its library is slow to import.
            from noema_executor.capabilities.mcp_servers import mcp_tools

            tools += await mcp_tools(settings.mcp_servers, secrets)
        # The service adds `notify.send` later, but its name is already reserved.
        tools += plugin_tools([SEND, *(tool.capability for tool in tools)], web, secrets)
        yield Registry([secrets.guard(tool) for tool in tools], readers, secrets, prometheus)
