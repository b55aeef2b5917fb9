"""The install's status, with the names that the unauthenticated probes leave out."""

import asyncio
from contextlib import suppress
from importlib.metadata import version

from noema_core.api import models
from noema_core.base.errors import NoemaError
from noema_core.base.values import Json
from noema_core.hosting.internal_lists import PROFILES
from noema_gateway.backend.readiness import readiness
from noema_gateway.http.calls import Call, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.routes.notices import executor_setup

_TIMEOUT_S = 3

_RECENT_SENDERS = """
SELECT used.mind, coalesce(token.name, used.caller_id) AS sender, max(accepted_at) AS accepted_at
FROM senders used LEFT JOIN tokens token ON token.id = used.token_id
WHERE accepted_at > now() - interval '1 day' AND token.revoked_at IS NULL
GROUP BY 1, 2 ORDER BY 1, 2
"""

router = api_router("health")


async def _senders_to_sandboxes(call: Call) -> list[Json]:
    """That is likely a mistake, as a sandbox notifies nobody."""
    if not (recent := await call.gateway.database.fetch(_RECENT_SENDERS)):
        return []
    minds = await call.every("", PROFILES)
    sandboxes = {each.mind for each in minds if each.is_sandbox and each.status == "active"}
    return [dict(row) for row in recent if row["mind"] in sandboxes]


@router.get("/status", openapi_extra=needs("administer"))
async def install_status(call: Reading) -> models.Status:
    """Each service's readiness, quarantined minds, senders in trouble, and outside connections."""
    head = await call.gateway.log.head()
    found = await readiness(call.gateway.services, head, _TIMEOUT_S)
    executor = await executor_setup(call, _TIMEOUT_S)
    gateway, senders, alertmanager = call.gateway, None, None
    # The rest is still worth having while the database is away.
    with suppress(NoemaError, TimeoutError):
        async with asyncio.timeout(_TIMEOUT_S):
            await gateway.usage.store()
            alertmanager = await gateway.poller.lease.status() if gateway.poller else None
            senders = {
                "refused": await gateway.refusals.standing(),
                "expiring_tokens": await gateway.expiry.tokens(),
            }
            senders["to_sandboxes"] = await _senders_to_sandboxes(call)
    status = {
        "version": version("noema"),
        "position": head,
        "services": [
            {"name": each.service, "ready": each.failure is None, "detail": each.failure}
            for each in found
        ],
        "quarantined": [
            {"mind": mind, "service": each.service, "cause": cause}
            for each in found
            for mind, cause in each.quarantined.items()
        ],
        "executor": executor,
        "senders": senders,
        "alertmanager": alertmanager,
        "pagerduty_webhook": bool(gateway.settings.pagerduty_secret),
        "heartbeat": gateway.heartbeat.status() if gateway.heartbeat else None,
    }
    return models.Status.model_validate(status)
