"""Services that supervisord runs, through its XML-RPC interface."""

import subprocess
import sys
import xmlrpc.client
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx

from noema_core.values import Json
from noema_executor.capabilities.tool import Inconclusive, ToolError, reaching

_NOT_RUNNING = 70
_AWAIT_ANSWER = """
import select, sys
answer = select.poll()
answer.register(int(sys.argv[1]), select.POLLIN)
answer.poll(600_000)
"""


@contextmanager
def _outliving_this_process() -> Iterator[Json]:
    """Extensions for a request, with which a second process holds its connection open.

    supervisord drops a request whose caller has gone. If the executor died between the stop and
    the start of a restart, the service would stay down.
    """
    with ExitStack() as stack:

        async def trace(step: str, details: Json) -> None:
            if step.startswith("connection.connect_") and step.endswith(".complete"):
                handle = details["return_value"].get_extra_info("socket").fileno()
                holder = stack.enter_context(_start_holder(handle))
                stack.callback(holder.kill)

        yield {"trace": trace}


def _start_holder(handle: int) -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-I", "-S", "-c", _AWAIT_ANSWER, str(handle)]
    return subprocess.Popen(command, pass_fds=[handle], start_new_session=True)


class Supervisord:
    def __init__(self, client: httpx.AsyncClient, url: str) -> None:
        self._client = client
        self._url = url.rstrip("/").removesuffix("/RPC2")

    async def status(self, service: str) -> Json:
        process = await self._find(service)
        state = process["statename"]
        return {"healthy": state == "RUNNING", "state": state, "pid": process["pid"]}

    async def restart(self, service: str) -> Json:
        process = await self._find(service)
        name = f"{process['group']}:{process['name']}"
        calls = [
            {"methodName": "supervisor.stopProcess", "params": [name, True]},
            {"methodName": "supervisor.startProcess", "params": [name, False]},
        ]
        with _outliving_this_process() as extensions:
            outcomes = await self._call("system.multicall", calls, extensions=extensions)
        for outcome in outcomes:
            if isinstance(outcome, dict) and outcome["faultCode"] != _NOT_RUNNING:
                raise ToolError(f"supervisord refused: {outcome['faultString']}")
        return {"restarted": service, "previous_pid": process["pid"]}

    async def _find(self, service: str) -> Json:
        try:
            processes: list[Json] = await self._call("supervisor.getAllProcessInfo")
        except Inconclusive as error:
            raise ToolError(str(error)) from None
        found = [each for each in processes if each["name"].lower() == service]
        if len(found) != 1:
            raise ToolError(f"supervisord has {len(found) or 'no'} processes named {service}")
        return found[0]

    async def _call(self, method: str, *arguments: Any, extensions: Json | None = None) -> Any:
        if not self._url:
            raise ToolError("no service backend is configured; set NOEMA_SUPERVISOR_URL")
        with reaching("supervisord"):
            response = await self._client.post(
                f"{self._url}/RPC2",
                content=xmlrpc.client.dumps(arguments, method),
                headers={"Content-Type": "text/xml"},
                extensions=extensions,
            )
        if not response.is_success:
            raise ToolError(
                f"supervisord answered {response.status_code}; check NOEMA_SUPERVISOR_URL"
            )
        try:
            return xmlrpc.client.loads(response.text)[0][0]
        except xmlrpc.client.Fault as fault:
            raise ToolError(f"supervisord refused: {fault.faultString}") from None
