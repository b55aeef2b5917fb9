"""The demo's world: a worker under supervisord, and the alert that its failure raises."""

import json
import secrets
import shlex
import sys
from importlib.resources import files
from pathlib import Path

import httpx

from noema_cli.embedded.folder import LOOPBACK, free_port
from noema_cli.private_files import write_private
from noema_cli.processes import Child
from noema_core.clock import wall_clock
from noema_core.values import Json

WORKER = "atlas-worker"
MIND_FILE = Path(str(files(__package__) / "atlas.yaml"))

_CONFIGURATION = """\
[supervisord]
nodaemon = true
logfile = /dev/null
logfile_maxbytes = 0
childlogdir = .

[inet_http_server]
port = {host}:{port}
username = noema
password = {password}

[rpcinterface:supervisor]
supervisor.rpcinterface_factory = supervisor.rpcinterface:make_main_rpcinterface

[program:{name}]
command = {command}
startsecs = 0
"""


class Stage:
    def __init__(self, folder: Path) -> None:
        password, control_port, worker_port = secrets.token_hex(20), free_port(), free_port()
        self._health_url = f"http://{LOOPBACK}:{worker_port}/health"
        # What the executor is told of this world.
        self.environment = {
            "NOEMA_SUPERVISOR_URL": f"http://noema:{password}@{LOOPBACK}:{control_port}",
            "NOEMA_HEALTH_URLS": json.dumps({WORKER: self._health_url}),
        }
        script = str(files(__package__) / "worker.py")
        configuration = _CONFIGURATION.format(
            host=LOOPBACK,
            port=control_port,
            password=password,
            name=WORKER,
            command=shlex.join([sys.executable, "-I", script, str(worker_port)]).replace("%", "%%"),
        )
        write_private(folder / "supervisord.conf", configuration.encode())
        self.log = folder / "supervisord.log"
        command = [sys.executable, "-m", "supervisor.supervisord", "-c", "supervisord.conf"]
        self.supervisord = Child("supervisord", command, {"cwd": folder}, log=self.log)

    def worker(self) -> tuple[int | None, bool]:
        """Its process id, as it reports it, and whether it is healthy."""
        try:
            answer = httpx.get(self._health_url, trust_env=False, verify=False)
        except httpx.TransportError:
            return None, False
        return int(answer.text), answer.is_success

    def break_worker(self) -> None:
        httpx.post(self._health_url, trust_env=False, verify=False)


def unhealthy_alert() -> Json:
    """As Alertmanager sends it."""
    alert = {
        "status": "firing",
        "labels": {"alertname": "WorkerUnhealthy", "service": WORKER, "severity": "critical"},
        "annotations": {"summary": f"{WORKER} fails its health check"},
        "startsAt": wall_clock().isoformat(),
        "endsAt": "0001-01-01T00:00:00Z",
    }
    return {"version": "4", "receiver": "noema", "status": "firing", "alerts": [alert]}
