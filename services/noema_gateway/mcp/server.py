"""Minds as tools for other agents. Nothing is kept between requests, so any replica may answer."""

import asyncio
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import orjson
from fastapi import Request, Response
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from noema_core.api.models import Origin
from noema_core.base.errors import Refusal, explain
from noema_core.base.values import Json
from noema_gateway.auth.access import ROLES_WITH
from noema_gateway.http.guard import bearer_token
from noema_gateway.http.internal_api import InternalApi
from noema_gateway.limits import MESSAGE_BYTES
from noema_gateway.mcp.policy_tools import POLICY_TOOLS
from noema_gateway.mcp.tools import BASIC_TOOLS, Tool, WritingTool

TOOLS = BASIC_TOOLS | POLICY_TOOLS

# JSON's escapes can turn one byte of a message into six.
_MAX_BYTES = 8 * MESSAGE_BYTES
_QUICK_TIMEOUT_S = 2
# Refuse every browser origin. Any Host is accepted, since every request needs a token.
_NO_BROWSERS = TransportSecuritySettings(validate_host=False, allowed_origins=[])
_INSTRUCTIONS = (
    "Noema's minds keep beliefs and memories, with their evidence. Only a person can approve an "
    "action that a mind asks for, and not through these tools. An answer with "
    "`mind_origin` is from a fork or an import of another mind."
)

Context = ServerRequestContext[Any, Request]


def _described(name: str, tool: type[Tool]) -> types.Tool:
    return types.Tool(
        name=name,
        description=tool.__doc__,
        input_schema=tool.model_json_schema(),
        annotations=types.ToolAnnotations(read_only_hint=not issubclass(tool, WritingTool)),
    )


_LISTED = {name: _described(name, tool) for name, tool in TOOLS.items()}


async def _list_tools(context: Context, params: object) -> types.ListToolsResult:
    assert context.request
    role = context.request.state.credential.caller.role
    usable = (name for name, tool in TOOLS.items() if role in tool.roles)
    return types.ListToolsResult(tools=[_LISTED[name] for name in usable])


async def _run(tool: Tool, request: Request) -> Json:
    api = InternalApi(request.app, bearer_token(request))
    if not (tool.mind or tool.needs_a_mind):
        return await tool.run(api, "")
    path = f"minds/{tool.mind or await _only_mind(api, request)}"
    answer = await tool.run(api, path)
    # The tool has already run, so a failure here must not be reported as its failure.
    with suppress(Refusal, TimeoutError):
        async with asyncio.timeout(_QUICK_TIMEOUT_S):
            if origin := (await api.get(path))["origin"]:
                answer["mind_origin"] = str(Origin.model_validate(origin))
    return answer


async def _only_mind(api: InternalApi, request: Request) -> str:
    credential = request.state.credential
    if not credential.minds and credential.caller.role not in ROLES_WITH["read"]:
        raise Refusal(422, "mind: name one, since this token may not list them")
    if credential.minds and len(credential.minds) == 1:
        return str(credential.minds[0])
    if credential.caller.role not in ROLES_WITH["read"]:
        raise Refusal(422, f"mind: name one of [{', '.join(credential.minds)}]")
    minds = await api.items("minds")
    if len(minds) == 1 and not credential.minds:
        return str(minds[0]["mind"])
    labels = dict.fromkeys(credential.minds or [each["mind"] for each in minds], "")
    for each in minds:
        if each["origin"]:
            labels[each["mind"]] = f" ({Origin.model_validate(each['origin'])})"
    named = ", ".join(name + label for name, label in labels.items())
    raise Refusal(422, f"mind: name one of [{named}]")


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    assert context.request
    if params.name not in TOOLS:
        raise MCPError(types.INVALID_PARAMS, f"the tools are {', '.join(TOOLS)}")
    try:
        tool = TOOLS[params.name].model_validate(params.arguments or {})
        answer = await _run(tool, context.request)
    except ValidationError as error:
        return _said(explain(error.errors()), is_error=True)
    except Refusal as refusal:
        return _said(refusal.detail, is_error=True)
    return _said(orjson.dumps(answer).decode(), structured_content=answer)


def _said(text: str, **more: Any) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], **more)


_SERVER = Server(
    "noema",
    version=version("noema"),
    instructions=_INSTRUCTIONS,
    on_list_tools=_list_tools,
    on_call_tool=_call_tool,
)


class McpResponse(Response):
    """A response that hands the whole request to the MCP library."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        manager = StreamableHTTPSessionManager(
            _SERVER,
            json_response=True,
            stateless=True,
            security_settings=_NO_BROWSERS,
            max_request_body_size=_MAX_BYTES,
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)
