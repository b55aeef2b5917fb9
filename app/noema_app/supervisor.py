import asyncio
import os
import socket
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress

import httpx2

from noema_app.connection import CONNECTION_FILE, Connection
from noema_app.embedded.folder import LOOPBACK
from noema_app.installation import Installation
from noema_app.private_files import write_private
from noema_app.processes import Child
from noema_app.signals import stop_deferred
from noema_app.terminal import say
from noema_app.unsent_notices import UnsentNotices
from noema_app.upgrade import upgrade
from noema_core.base.names import SERVICES
from noema_core.client import AsyncClient, Client
from noema_core.config.settings import Settings, from_environment, own_variable
from noema_core.hosting.sibling import SIBLING_SERVICES
from noema_core.telemetry.settings import TelemetrySettings

_WATCH_EVERY_S = 0.05
_SIBLING = ", ".join(SIBLING_SERVICES)
# Prefixes of the variables that hold one service's secrets.
OWN_SECRETS = {
    "cognition": ("ANTHROPIC_", "OPENAI_", "AWS_BEARER_TOKEN_BEDROCK", "NOEMA_MODEL_PROVIDERS"),
    "gateway": (
        "NOEMA_GITHUB_",
        "NOEMA_WEBHOOK_",
        "NOEMA_PAGERDUTY_",
        "NOEMA_OIDC_",
        "NOEMA_ALERTMANAGER_",
        "NOEMA_HEARTBEAT_",
        "NOEMA_SLACK_APP_",
        "NOEMA_SLACK_SIGNING_",
        "NOEMA_SLACK_BOT_",
    ),
    "executor": (
        "NOEMA_SUPERVISOR_",
        "NOEMA_HEALTH_",
        "NOEMA_PROMETHEUS_",
        "NOEMA_LOKI_",
        "NOEMA_ROLLBACK_",
        "NOEMA_MCP_",
        "NOEMA_NOTICE_",
        "NOEMA_SLACK_BOT_",
    ),
}


def _groups(*, split: bool, single: bool) -> Mapping[str, Sequence[str]]:
    """The services of each process, by its name."""
    if split:
        return {name: [name] for name in SERVICES}
    if single or os.cpu_count() == 1:
        return {"all": SERVICES}
    # Each process decodes the log, so more than two cost about as much as they gain.
    with_gateway = [name for name in SERVICES if name not in SIBLING_SERVICES]
    return {", ".join(with_gateway): with_gateway, _SIBLING: SIBLING_SERVICES}


class Supervisor:
    """Runs the services of an install as child processes, and keeps them running."""

    def __init__(self, installation: Installation, listener: socket.socket) -> None:
        self._installation = installation
        self._listener = listener
        self._groups: Mapping[str, Sequence[str]] = {}
        host, port = listener.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self.token = os.environ.get("NOEMA_ADMIN_TOKEN") or installation.admin_token
        self.public_url = os.environ.get("NOEMA_PUBLIC_URL") or self.url

    @contextmanager
    def running(
        self, settings: Settings, *, split: bool, environment: Mapping[str, str]
    ) -> Iterator[None]:
        installation = self._installation
        asyncio.run(upgrade(installation.addresses, settings, say))
        self._groups = _groups(split=split, single=settings.single_process)
        has_sibling = _SIBLING in self._groups
        with socket.create_server((LOOPBACK, 0)) if has_sibling else nullcontext() as probes:
            installation.processes.start(
                *(self._child(name, environment, probes) for name in self._groups)
            )
            installation.processes.wait_until(self._is_ready, "the services")
            try:
                self._publish()
                yield
            finally:
                (installation.folder / CONNECTION_FILE).unlink(missing_ok=True)

    def print_banner(self, running: str) -> None:
        """Makes the link first, since a script that waits for this may then stop a service."""
        with Client(self.url, self.token) as client:
            link = client.sign_in_link().url
        say(running)
        say(f"The console: {link}")
        say("That link works once, and not for long. `noema console` prints another.")

    def watch(self, since_s: float) -> None:
        """Restarts children and prints notices unsent since that monotonic time, until a signal."""
        feed_url, reports = self._installation.addresses.nats_url_of("feed"), list[str]()
        notices = UnsentNotices(feed_url, AsyncClient(self.url, self.token), self.public_url)
        # The event loop runs between checks, not in a thread, which would make forks unsafe.
        with asyncio.Runner() as runner:
            following = runner.get_loop().create_task(notices.follow(since_s))
            while True:
                reports = self._restart_dead(reports)
                with stop_deferred():
                    runner.run(asyncio.sleep(_WATCH_EVERY_S))
                with suppress(OSError):
                    notices.print_new()
                if following.done():
                    following.result()

    def _restart_dead(self, unreported: list[str]) -> list[str]:
        """Returns the exit reports that it could not print yet."""
        processes = self._installation.processes
        reports = [*unreported, *processes.revive()][-len(processes.children) :]
        if reports:
            # A full disk is a likely cause of a death, and the files can wait until there is room.
            with suppress(OSError):
                processes.write_record()
                self._publish()
                for report in reports:
                    print(f"{report}\nStarted it again.", file=sys.stderr, flush=True)
                return []
        return reports

    def _child(
        self, group: str, environment: Mapping[str, str], probes: socket.socket | None
    ) -> Child:
        """A process is given its own services' credentials, and no others."""
        addresses, names = self._installation.addresses, self._groups[group]
        secret = ("_NATS_URL", "_DATABASE_URL", "_ADMIN_TOKEN", "NOEMA_TOKEN")
        own = {prefix for name in names for prefix in OWN_SECRETS.get(name, ())}
        others = tuple(p for prefixes in OWN_SECRETS.values() for p in prefixes if p not in own)
        env = {
            name: value
            for name, value in environment.items()
            if not (name.startswith("NOEMA_") and name.endswith(secret))
            and not name.startswith(others)
        }
        env["NOEMA_PUBLIC_URL"] = self.public_url
        for name in names:
            env[own_variable(name, "NATS_URL")] = addresses.nats_url_of(name)
            env[own_variable(name, "DATABASE_URL")] = addresses.database_url_of(name)
        if len(set(names) - {"gateway"}) > 1:
            env[own_variable("reader", "NATS_URL")] = addresses.nats_url_of("reader")
        sockets = [self._listener.fileno()] if "gateway" in names else []
        if sockets:
            env |= {"NOEMA_HTTP_SOCKET": str(sockets[0]), "NOEMA_ADMIN_TOKEN": self.token}
        # The gateway's process answers probes for both, so that there is one target to scrape.
        if probes and group == _SIBLING:
            sockets.append(probes.fileno())
            env["NOEMA_PROBE_SOCKET"] = str(probes.fileno())
        elif probes:
            env["NOEMA_PROBE_SIBLING"] = f"http://{LOOPBACK}:{probes.getsockname()[1]}"
        elif first := from_environment(TelemetrySettings).probe_port:
            env["NOEMA_PROBE_PORT"] = str(first + SERVICES.index(names[0]))
        # -P keeps the working folder's files from shadowing installed modules.
        command = [sys.executable, "-P", "-m", "noema_cli", "serve", *names]
        return Child(group, command, {"env": env, "pass_fds": sockets})

    def _is_ready(self) -> bool:
        with suppress(httpx2.TransportError):
            return httpx2.get(
                f"{self.url}/readyz", timeout=1, trust_env=False, verify=False
            ).is_success
        return False

    def _publish(self) -> None:
        installation = self._installation
        pids = {
            name: child.process.pid
            for child in installation.processes.children
            for name in self._groups.get(child.name, [child.name])
        }
        connection = Connection(
            url=self.url,
            token=self.token,
            nats_url=installation.addresses.nats_url_of("feed"),
            database_url=installation.addresses.database_url_of("admin"),
            pids=pids,
        )
        data = connection.model_dump_json(indent=2).encode()
        write_private(installation.folder / CONNECTION_FILE, data)
