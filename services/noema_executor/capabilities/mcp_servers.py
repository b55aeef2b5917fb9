"""Offers MCP servers' tools as capabilities. A server's own claims of safety are ignored."""

import asyncio
import logging
import os
from base64 import b64decode
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import httpx2
import structlog
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client
from pydantic import SecretStr

from noema_core.base.errors import first_of
from noema_core.base.storable import storable_text
from noema_core.base.tls import trusted_authorities
from noema_core.base.values import Json
from noema_core.domain.authority.capabilities import BadParameters, Capability, TargetRule
from noema_executor.capabilities.schemas import closed_schema, translate_schema
from noema_executor.capabilities.secrets import Secrets
from noema_executor.capabilities.tool import Call, Inconclusive, Tool, ToolError
from noema_executor.settings import McpServer, McpTool

_CONNECT_TIMEOUT_S = 20
_MAX_PAGES = 50
_NOT_RUN = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)

logger = structlog.get_logger()


async def mcp_tools(servers: Mapping[str, McpServer], secrets: Secrets) -> list[Tool]:
    # The library logs what a server sent it, which may hold a secret.
    for name in ("client", "mcp.client", "mcp.shared"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    connections = [_Server(name, server, secrets) for name, server in servers.items()]
    offered = await asyncio.gather(*(each.tools() for each in connections))
    return [tool for tools in offered for tool in tools]


class _Server:
    """Each call has a connection of its own, so a redeployed server needs no reconnecting."""

    def __init__(self, name: str, settings: McpServer, secrets: Secrets) -> None:
        self._name = name
        self._peer = f"the MCP server {name}"
        self._settings = settings
        self._secrets = secrets

    async def tools(self) -> list[Tool]:
        listed: dict[str, types.Tool] = {}
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S), self._connect([]) as client:
                listed = await _list_tools(client)
        except Exception as error:
            logger.warning("an MCP server is down", server=self._name, error=_error_name(error))
        return [self._tool(name, config, listed) for name, config in self._settings.tools.items()]

    def _tool(self, name: str, config: McpTool, listed: Mapping[str, types.Tool]) -> Tool:
        try:
            capability = self._describe(name, config, listed)
        except ToolError as error:
            # Each call is checked against the server's current schema anyway.
            logger.warning("an MCP tool has no schema yet", tool=name, reason=str(error))
            capability = self._capability(name, config, "", {"type": "object"})
        return Tool(capability, lambda call: self._call(name, config, call))

    def _describe(self, name: str, config: McpTool, listed: Mapping[str, types.Tool]) -> Capability:
        if name not in listed:
            raise ToolError(f"{self._peer} offers no tool named {name}; check NOEMA_MCP_SERVERS")
        try:
            schema = closed_schema(
                translate_schema(self._secrets.hide_json(listed[name].input_schema))
            )
        except ValueError as error:
            raise ToolError(f"{self._peer} cannot be used for {name}: {error}") from None
        description = storable_text(self._secrets.hide(listed[name].description or ""))
        return self._capability(name, config, description[:500], schema)

    def _capability(self, name: str, config: McpTool, description: str, schema: Json) -> Capability:
        return Capability(
            name=f"mcp.{self._name}.{name}",
            description=config.description or description or f"A tool of {self._peer}.",
            parameters_schema=schema,
            target_rule=TargetRule(parameter=config.target) if config.target else None,
            access=config.access,
            risk=config.risk,
            default_effect=config.default,
            idempotent=config.idempotent or config.access == "read",
            timeout=config.timeout,
            output_trust=config.trust,
            personal_output=config.personal,
        )

    async def _call(self, name: str, config: McpTool, call: Call) -> Json:
        sent, result, statuses = False, None, list[int]()
        timeout_s = min(_CONNECT_TIMEOUT_S, config.timeout.total_seconds())
        try:
            async with asyncio.timeout(timeout_s) as connecting, self._connect(statuses) as client:
                self._describe(name, config, await _list_tools(client)).target_of(call.parameters)
                connecting.reschedule(None)
                sent = True
                result = await client.call_tool(name, call.parameters)
        except Exception as error:
            # A result counts, however the connection then ended.
            if result is None and not sent and statuses[-1:] in ([401], [403]):
                raise ToolError(
                    f"{self._peer} answered {statuses[-1]}; check its headers in NOEMA_MCP_SERVERS"
                ) from None
            if result is None:
                raise self._failure(first_of(error), sent=sent) from None
        text = "\n".join(map(_as_text, result.content))
        if result.is_error:
            raise ToolError(f"{self._peer} reports a failure: {text}")
        return {"text": text, "structured": result.structured_content}

    def _failure(self, error: BaseException, *, sent: bool) -> Exception:
        if isinstance(error, ToolError | BadParameters):
            return ToolError(str(error))
        if not sent:
            return ToolError(
                f"{self._peer} could not be reached ({_error_name(error)}); check NOEMA_MCP_SERVERS"
            )
        if isinstance(error, MCPError) and error.code in _NOT_RUN:
            return ToolError(f"{self._peer} refused: {error.message}")
        return Inconclusive(f"{self._peer} gave no result ({_error_name(error)})")

    @asynccontextmanager
    async def _connect(self, statuses: list[int]) -> AsyncIterator[Client]:
        """Notes the status of each POST, which the library's errors leave out."""

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                statuses.append(response.status_code)

        server = self._settings
        async with AsyncExitStack() as stack:
            if server.url:
                web = httpx2.AsyncClient(
                    headers=_revealed(server.headers),
                    timeout=None,
                    trust_env=False,
                    verify=trusted_authorities(),
                    event_hooks={"response": [note]},
                )
                url = server.url.get_secret_value()
                await stack.enter_async_context(web)
                transport = streamable_http_client(url, http_client=web)
            else:
                program = StdioServerParameters(
                    command=str(server.command), args=list(server.args), env=_revealed(server.env)
                )
                # What it writes to standard error may hold its secrets.
                nowhere = stack.enter_context(open(os.devnull, "w"))  # noqa: ASYNC230, SIM115
                transport = stdio_client(program, errlog=nowhere)
            yield await stack.enter_async_context(Client(transport, validate_tool_results=False))


async def _list_tools(client: Client) -> dict[str, types.Tool]:
    listed: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        listed |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            break
    return listed


def _revealed(values: Mapping[str, SecretStr]) -> dict[str, str]:
    return {name: value.get_secret_value() for name, value in values.items()}


def _error_name(error: BaseException) -> str:
    """Leaves out the message, which is the server's own text."""
    cause = first_of(error)
    return f"error {cause.code}" if isinstance(cause, MCPError) else type(cause).__name__


def _as_text(block: types.ContentBlock) -> str:
    """What cannot be text is named, so that its absence shows."""
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return f"[{block.type} left out: {block.mime_type}]"
        case types.ResourceLink():
            return f"[link to {block.name}: {block.uri}] {block.description or ''}".rstrip()
        case types.EmbeddedResource():
            return _resource(block.resource)


def _resource(resource: types.TextResourceContents | types.BlobResourceContents) -> str:
    if isinstance(resource, types.TextResourceContents):
        return f"[resource {resource.uri}]\n{resource.text}"
    # Servers send any file as a blob, text files too.
    with suppress(ValueError):
        if "\0" not in (text := b64decode(resource.blob).decode()):
            return f"[resource {resource.uri}]\n{text}"
    return f"[resource {resource.uri} left out: {resource.mime_type or 'binary'}]"
