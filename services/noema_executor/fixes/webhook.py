"""`service.rollback` outside Kubernetes: one POST to a webhook that the operator configures."""

from contextlib import suppress

import httpx2
from pydantic import SecretStr

from noema_core.domain.authority.dry_runs import DryRun
from noema_executor.capabilities import tool
from noema_executor.fixes.capabilities import WEBHOOK_ROLLBACK
from noema_executor.fixes.writes import Write, write_tool

_PEER = "the rollback webhook"
_MAX_BODY_BYTES = 16 * 1024
# These lead to the result of a POST that was carried out, or else to a page for signing in.
_AMBIGUOUS_REDIRECTS = (httpx2.codes.FOUND, httpx2.codes.SEE_OTHER)


def webhook_rollback(
    web: httpx2.AsyncClient, url: SecretStr, token: SecretStr | None, *, has_backend: bool
) -> tool.Tool:
    """With no backend to ask about the service, only its alert can show that it helped."""

    async def post(call: tool.Call) -> None:
        versions = {name: call.parameters.get(name) for name in ("from_version", "to_version")}
        body = {"service": call.target, "mind": call.mind, "execution_id": call.execution_id}
        headers = {"Idempotency-Key": call.execution_id}
        if token:
            headers["Authorization"] = f"Bearer {token.get_secret_value()}"
        with tool.reaching(_PEER):
            async with web.stream(
                "POST", url.get_secret_value(), json=body | versions, headers=headers
            ) as response:
                if not response.is_success:
                    raise await _failure(response)

    async def prepare(call: tool.Call) -> Write:
        version, previous = (call.parameters.get(each) for each in ("from_version", "to_version"))
        if version and version == previous:
            raise tool.ToolError(f"{call.target} cannot be rolled back from {version} to itself")
        leaving = f" from {version}" * bool(version)
        dry_run = DryRun(
            summary=f"roll back {call.target}{leaving} to {previous or 'its previous version'}",
            changes=(f"one POST to {_PEER}, which has not been asked what is running now",),
        )

        async def apply(dry: bool) -> None:
            # A webhook that knew nothing of dry runs would roll back for real.
            if not dry:
                await post(call)

        output = {"rolled_back": call.target, "from": version, "to": previous}
        return Write(dry_run, apply, "its version has moved", output)

    checked = WEBHOOK_ROLLBACK if has_backend else WEBHOOK_ROLLBACK.but(expectation=None)
    return write_tool(checked, prepare)


async def _failure(response: httpx2.Response) -> Exception:
    status, body = response.status_code, None
    # A rollback that broke off may have been done in part.
    if response.is_server_error or status in _AMBIGUOUS_REDIRECTS:
        return tool.Inconclusive(f"{_PEER} answered {status}")
    with suppress(httpx2.HTTPError):
        body = await tool.bounded_body(response, _MAX_BODY_BYTES)
    said = f": {body.decode(errors='replace')[:500]}" if body else ""
    moved = "its version has moved; " * (status == httpx2.codes.CONFLICT)
    return tool.ToolError(f"{moved}{_PEER} answered {status}{said}")
