from pydantic import SecretStr

from noema_core.hosting.settings import Environment


class ExecutorSettings(Environment):
    # http://user:password@host:port, or unix:///path/to/supervisor.sock
    supervisor_url: SecretStr | None = None
    # By service name: a URL that must answer 2xx for a running service to count as healthy.
    health_urls: dict[str, SecretStr] = {}
    # Private addresses that the HTTP capabilities may reach, as host:port with commas between.
    http_allow: str = ""
    prometheus_url: SecretStr | None = None
    prometheus_token: SecretStr | None = None
