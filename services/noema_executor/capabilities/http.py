"""`http.fetch` and `http.post`."""

import zlib
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

import httpx2

from noema_core.base.values import Json
from noema_core.domain.authority.capabilities import BadParameters, Capability, TargetRule
from noema_executor.capabilities import tool
from noema_executor.capabilities.address_guard import AddressGuard

_MAX_BODY_BYTES = 16 * 1024
_MAX_REDIRECTS = 5
# These lead to the result of a POST that was carried out, or else to a page for signing in.
_AMBIGUOUS_REDIRECTS = (httpx2.codes.FOUND, httpx2.codes.SEE_OTHER)
_URL = {"type": "string", "pattern": r"^[^\s\\]+$(?!\n)", "maxLength": 4096}

POST = Capability(
    name="http.post",
    description="Sends one POST with a JSON body, and follows no redirect.",
    parameters_schema=tool.parameters_schema({"url": _URL}, {"json": {}}),
    target_rule=TargetRule(parameter="url", form="url"),
    access="write",
    risk="medium",
    default_effect="ASK",
    idempotent=False,
    output_trust="low",
)
FETCH = POST.but(
    name="http.fetch",
    description="Sends one GET, and follows redirects within the same host.",
    parameters_schema=tool.parameters_schema({"url": _URL}),
    access="read",
    idempotent=True,
)


def http_tools(web: httpx2.AsyncClient, guard: AddressGuard) -> list[tool.Tool]:
    async def post(call: tool.Call) -> Json:
        url = _on_host(call.target, call.parameters["url"])
        response = await _send(
            web,
            "POST",
            url,
            await _addresses(guard, url),
            json=call.parameters.get("json", {}),
            headers={"Idempotency-Key": call.execution_id},
        )
        if response.status_code in (*_AMBIGUOUS_REDIRECTS, *tool.PROXY_ERRORS):
            await response.aclose()
            raise tool.Inconclusive(f"{call.target} answered {response.status_code}")
        return await _outcome(call, response)

    async def fetch(call: tool.Call) -> Json:
        target, url = call.target, _on_host(call.target, call.parameters["url"])
        for _ in range(1 + _MAX_REDIRECTS):
            addresses = await _addresses(guard, url)
            if target != call.target:
                raise tool.ToolError(
                    f"{call.target} redirects to a host that policy has not ruled on; "
                    f"to follow it, fetch {url}"
                )
            response = await _send(web, "GET", url, addresses, headers={})
            if not response.has_redirect_location:
                return {"url": str(url), **await _outcome(call, response)}
            await response.aclose()
            try:
                location = str(httpx2.URL(urljoin(str(url), response.headers["location"])))
                target = FETCH.target_of({"url": location})
            except (BadParameters, ValueError, httpx2.InvalidURL):
                raise tool.ToolError(
                    f"{call.target} redirects to what is not an HTTP URL"
                ) from None
            url = _on_host(target, location)
        raise tool.ToolError(f"{call.target} redirects more than {_MAX_REDIRECTS} times")

    return [tool.Tool(FETCH, fetch), tool.Tool(POST, post)]


def _on_host(target: str, text: str) -> httpx2.URL:
    """Uses the host that policy ruled on, however httpx2 would parse the URL."""
    try:
        given = httpx2.URL(text)
        return httpx2.URL(f"{given.scheme}://{target}").copy_with(raw_path=given.raw_path)
    except httpx2.InvalidURL:
        raise tool.ToolError("the URL is not valid") from None


async def _addresses(guard: AddressGuard, url: httpx2.URL) -> list[str]:
    port = url.port or (443 if url.scheme == "https" else 80)
    return await guard.resolve(url.raw_host.decode(), port)


async def _send(
    web: httpx2.AsyncClient,
    method: str,
    url: httpx2.URL,
    addresses: list[str],
    *,
    headers: dict[str, str],
    json: Any = None,
) -> httpx2.Response:
    async def send_to(address: str) -> httpx2.Response:
        request = web.build_request(
            method,
            url.copy_with(host=address),
            json=json,
            headers={"Host": url.netloc.decode(), "Accept-Encoding": "identity", **headers},
            extensions={"sni_hostname": url.raw_host.decode()},
        )
        return await web.send(request, stream=True)

    with tool.reaching(url.netloc.decode()):
        for address in addresses[:-1]:
            # Nothing was sent to an address that did not connect.
            with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
                return await send_to(address)
        return await send_to(addresses[-1])


async def _outcome(call: tool.Call, response: httpx2.Response) -> Json:
    body, whole = b"", False
    # Object stores send what was stored compressed, whatever is asked for.
    gzipped = response.headers.get("content-encoding", "").lower() == "gzip"
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)
    try:
        # The status is the outcome, whether or not the body arrives whole.
        with suppress(httpx2.HTTPError, zlib.error):
            async for chunk in response.aiter_raw():
                body += inflater.decompress(chunk, _MAX_BODY_BYTES + 1) if gzipped else chunk
                if len(body) > _MAX_BODY_BYTES or inflater.unused_data:
                    break
            else:
                whole = True
    finally:
        await response.aclose()
    text = body[:_MAX_BODY_BYTES].decode(response.encoding or "utf-8", errors="replace")
    if not response.is_success:
        raise tool.ToolError(f"{call.target} answered {response.status_code}: {text[:500]}")
    return {"status": response.status_code, "body": text, "truncated": not whole}
