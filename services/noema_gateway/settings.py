import socket

from pydantic import Field, SecretStr

from noema_core.errors import NoemaError
from noema_core.hosting.settings import Environment

DEFAULT_PORT = 8420


class GatewaySettings(Environment):
    http_host: str = "127.0.0.1"
    http_port: int = Field(default=DEFAULT_PORT, ge=1, le=65535)
    # A listening socket from the parent, which holds callers in line while the gateway restarts.
    http_socket: int | None = None
    # Lets the first administrator in, to make the other tokens.
    admin_token: SecretStr | None = Field(default=None, min_length=20)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise NoemaError(f"port {port} on {host} cannot be used: {error.strerror}") from None
