"""How an install stands."""

from noema_core.client.models.base import Model


class ServiceStatus(Model):
    name: str
    ready: bool
    # Why it is not.
    detail: str | None


class Quarantine(Model):
    mind: str
    service: str
    cause: str


class ExecutorSetup(Model):
    """Names, and never an address or a secret. With no `backend`, restarts fail."""

    backend: str | None
    prometheus: bool
    mcp_servers: list[str]
    notice_routes: list[str]
    default_notice_route: bool
    public_url: str


class Status(Model):
    version: str
    position: int
    services: list[ServiceStatus]
    quarantined: list[Quarantine]
    # None while the executor is not ready.
    executor: ExecutorSetup | None
