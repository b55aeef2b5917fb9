"""Summarises what the executor is configured to use, without the URLs that are secrets."""

from noema_core.api.models import ExecutorSetup
from noema_core.config.settings import from_environment
from noema_core.domain.definition.escalation import DEFAULT_ROUTE
from noema_executor.notices.settings import NoticeSettings
from noema_executor.settings import ExecutorSettings


def setup() -> ExecutorSetup:
    settings, notices = from_environment(ExecutorSettings), from_environment(NoticeSettings)
    return ExecutorSetup(
        backend=settings.backend if settings.has_backend else None,
        prometheus=settings.prometheus_url is not None,
        loki=settings.loki_url is not None,
        mcp_servers=list(settings.mcp_servers),
        notice_routes=list(notices.routes),
        notice_route_kinds={name: route.kind for name, route in notices.routes.items()},
        default_notice_route=DEFAULT_ROUTE in notices.routes,
        public_url=notices.public_url,
    )
