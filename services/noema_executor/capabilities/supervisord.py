import re
import subprocess
import sys
import xmlrpc.client
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any
from xml.parsers.expat import ExpatError

import httpx2

from noema_core.base.values import Json
from noema_executor.capabilities import tool

_NOT_RUNNING = 70
_TAIL_BYTES = 128 * 1024
_MAX_CHARACTER_BYTES = 4
# supervisord passes these on from a log, though XML cannot hold them.
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_AWAIT_ANSWER = """
import select, sys
answer = select.poll()
answer.register(int(sys.argv[1]), select.POLLIN)
answer.poll(600_000)
"""


@contextmanager
def _held_connection() -> Iterator[Json]:
    """Yields request extensions that make a second process hold the connection open.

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


def _visible(control: re.Match[str]) -> str:
    return "\u241b" if control[0] == "\x1b" else "\ufffd"


class _ServerError(tool.ToolError):
    pass


class Supervisord:
    """The backend for services that supervisord runs, through its XML-RPC interface."""

    def __init__(self, client: httpx2.AsyncClient, url: str) -> None:
        self._client = client
        self._url = url.rstrip("/").removesuffix("/RPC2")
        # By service, its group and name as they were last listed.
        self._full_names: dict[str, str] = {}

    async def status(self, service: str) -> Json:
        process = await self._read(service)
        state = process["statename"]
        return {"healthy": state == "RUNNING", "state": state, "pid": process["pid"]}

    async def restart(self, service: str) -> Json:
        process = await self._find(service)
        name = f"{process['group']}:{process['name']}"
        calls = [
            {"methodName": "supervisor.stopProcess", "params": [name, True]},
            {"methodName": "supervisor.startProcess", "params": [name, False]},
        ]
        with _held_connection() as extensions:
            outcomes = await self._call("system.multicall", calls, extensions=extensions)
        for outcome in outcomes:
            if isinstance(outcome, dict) and outcome["faultCode"] != _NOT_RUNNING:
                raise tool.ToolError(f"supervisord refused: {outcome['faultString']}")
        return {"restarted": service, "previous_pid": process["pid"]}

    async def logs(self, service: str, since: timedelta, limit: int) -> list[str]:
        """supervisord records no times, so `since` cannot narrow these."""
        process = await self._read(service)
        name = f"{process['group']}:{process['name']}"
        out, err = [await self._tail(name, stream) for stream in ("Stdout", "Stderr")]
        # Neither stream may crowd out the other.
        room = max(limit - len(out), (limit + 1) // 2)
        return out + err[-room:]

    async def _tail(self, name: str, stream: str) -> list[str]:
        # supervisord answers 500 if the requested bytes begin inside a character.
        for length in range(_TAIL_BYTES, _TAIL_BYTES + _MAX_CHARACTER_BYTES):
            with suppress(_ServerError):
                method = f"supervisor.tailProcess{stream}Log"
                text, _, began_earlier = await self._call(method, name, 0, length)
                return str(text).splitlines()[1 if began_earlier else 0 :]
        raise tool.ToolError(
            f"supervisord could not read the log of {name}; it must be a UTF-8 file"
        )

    async def _read(self, service: str) -> Json:
        """An investigation reads many services, and to list all for each takes quadratic time."""
        if name := self._full_names.get(service):
            with suppress(tool.ToolError, tool.Inconclusive):
                process: Json = await self._call("supervisor.getProcessInfo", name)
                return process
        return await self._find(service)

    async def _find(self, service: str) -> Json:
        try:
            processes: list[Json] = await self._call("supervisor.getAllProcessInfo")
        except tool.Inconclusive as error:
            raise tool.ToolError(str(error)) from None
        counts = Counter(each["name"].lower() for each in processes)
        self._full_names = {
            name: f"{each['group']}:{each['name']}"
            for each in processes
            if counts[name := each["name"].lower()] == 1
        }
        found = [each for each in processes if each["name"].lower() == service]
        if len(found) != 1:
            kind = tool.ToolError if found else tool.NotFound
            raise kind(f"supervisord has {len(found) or 'no'} processes named {service}")
        return found[0]

    async def _call(self, method: str, *arguments: Any, extensions: Json | None = None) -> Any:
        if not self._url:
            raise tool.ToolError(
                "no service backend is configured; "
                "set NOEMA_SUPERVISOR_URL, NOEMA_KUBECONFIG or NOEMA_SERVICE_BACKEND"
            )
        with tool.reaching("supervisord"):
            response = await self._client.post(
                f"{self._url}/RPC2",
                content=xmlrpc.client.dumps(arguments, method),
                headers={"Content-Type": "text/xml"},
                extensions=extensions,
            )
        if response.status_code == httpx2.codes.INTERNAL_SERVER_ERROR:
            raise _ServerError("supervisord answered 500; see its own log")
        if response.status_code in tool.PROXY_ERRORS:
            raise tool.Inconclusive(f"a proxy answered {response.status_code} for supervisord")
        if not response.is_success:
            raise tool.ToolError(
                f"supervisord answered {response.status_code}; check NOEMA_SUPERVISOR_URL"
            )
        try:
            return xmlrpc.client.loads(_NOT_XML.sub(_visible, response.text))[0][0]
        except xmlrpc.client.Fault as fault:
            raise tool.ToolError(f"supervisord refused: {fault.faultString}") from None
        except (ExpatError, xmlrpc.client.ResponseError):
            raise tool.Inconclusive(
                "the answer is not supervisord's; check NOEMA_SUPERVISOR_URL"
            ) from None
