"""`http.post`."""

from contextlib import suppress

import httpx

from noema_core.authority.capabilities import Capability, TargetRule
from noema_core.values import Json
from noema_executor.capabilities.address_guard import AddressGuard
from noema_executor.capabilities.tool import Call, Tool, ToolError, parameters_schema, reaching

_MAX_BODY_BYTES = 16 * 1024

POST = Capability(
    name="http.post",
    description="Sends one POST with a JSON body, and follows no redirect.",
    parameters_schema=parameters_schema(
        {"url": {"type": "string", "pattern": r"^[^\s\\]+$(?!\n)", "maxLength": 4096}}, {"json": {}}
    ),
    target_rule=TargetRule(parameter="url", form="url"),
    access="write",
    risk="medium",
    default_effect="ASK",
    idempotent=False,
    output_trust="low",
)


def http_tools(web: httpx.AsyncClient, guard: AddressGuard) -> list[Tool]:
    async def post(call: Call) -> Json:
        try:
            given = httpx.URL(call.parameters["url"])
            # The host is the one that policy ruled on, however this library would read the URL.
            url = httpx.URL(f"{given.scheme}://{call.target}").copy_with(raw_path=given.raw_path)
        except httpx.InvalidURL:
            raise ToolError("the URL is not valid") from None
        host = url.raw_host.decode()
        *others, last = await guard.resolve(
            host, url.port or (443 if url.scheme == "https" else 80)
        )

        async def send(address: str) -> httpx.Response:
            request = web.build_request(
                "POST",
                url.copy_with(host=address),
                json=call.parameters.get("json", {}),
                headers={
                    "Host": url.netloc.decode(),
                    "Idempotency-Key": call.execution_id,
                    "Accept-Encoding": "identity",
                },
                extensions={"sni_hostname": host},
            )
            return await web.send(request, stream=True)

        with reaching(call.target):
            for address in others:
                # Nothing was sent to an address that took no connection.
                with suppress(httpx.ConnectError, httpx.ConnectTimeout):
                    response = await send(address)
                    break
            else:
                response = await send(last)
        return await _outcome(call, response)

    return [Tool(POST, post)]


async def _outcome(call: Call, response: httpx.Response) -> Json:
    body = b""
    try:
        # The status is the outcome, whether or not the body arrives whole.
        with suppress(httpx.HTTPError):
            async for chunk in response.aiter_raw():
                body += chunk
                if len(body) > _MAX_BODY_BYTES:
                    break
    finally:
        await response.aclose()
    text = body[:_MAX_BODY_BYTES].decode(errors="replace")
    if not response.is_success:
        raise ToolError(f"{call.target} answered {response.status_code}: {text[:500]}")
    return {"status": response.status_code, "body": text, "truncated": len(body) > _MAX_BODY_BYTES}
