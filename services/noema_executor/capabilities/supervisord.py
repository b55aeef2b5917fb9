"""Services that supervisord runs, through its XML-RPC interface."""

import xmlrpc.client
from typing import Any

import httpx

from noema_core.values import Json
from noema_executor.capabilities.tool import Inconclusive, ToolError, reaching

_NOT_RUNNING = 70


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
        # One request, to keep short the moment in which a crash would leave the service stopped.
        outcomes = await self._call(
            "system.multicall",
            [
                {"methodName": "supervisor.stopProcess", "params": [name, True]},
                {"methodName": "supervisor.startProcess", "params": [name, False]},
            ],
        )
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

    async def _call(self, method: str, *arguments: Any) -> Any:
        if not self._url:
            raise ToolError("no service backend is configured; set NOEMA_SUPERVISOR_URL")
        with reaching("supervisord"):
            response = await self._client.post(
                f"{self._url}/RPC2",
                content=xmlrpc.client.dumps(arguments, method),
                headers={"Content-Type": "text/xml"},
            )
        if not response.is_success:
            raise ToolError(
                f"supervisord answered {response.status_code}; check NOEMA_SUPERVISOR_URL"
            )
        try:
            return xmlrpc.client.loads(response.text)[0][0]
        except xmlrpc.client.Fault as fault:
            raise ToolError(f"supervisord refused: {fault.faultString}") from None
