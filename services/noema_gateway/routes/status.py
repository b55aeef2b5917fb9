"""How the install stands, with the names that the probes leave out."""

import asyncio
from contextlib import suppress
from importlib.metadata import version

from noema_core.errors import NoemaError
from noema_core.names import FOLDING_SERVICES
from noema_core.values import Json
from noema_gateway.calls import Call, Reading, api_router
from noema_gateway.guard import needs

_PATIENCE_S = 3

router = api_router("health")


@router.get("/status", openapi_extra=needs("administer"))
async def install_status(call: Reading) -> Json:
    """Each service's readiness, the quarantined minds, and what the executor is connected to."""
    head, executor = await call.gateway.log.head(), None
    found = await asyncio.gather(*(_of_service(call, name, head) for name in FOLDING_SERVICES))
    with suppress(NoemaError):
        executor = await call.gateway.services.ask("executor", "setup", patience_s=_PATIENCE_S)
    return {
        "version": version("noema"),
        "position": head,
        "services": [service for service, _ in found],
        "quarantined": [each for _, quarantined in found for each in quarantined],
        "executor": executor,
    }


async def _of_service(call: Call, name: str, head: int) -> tuple[Json, list[Json]]:
    try:
        answers = await call.gateway.services.ask_all(
            name, "ready", position=head, patience_s=_PATIENCE_S
        )
    except NoemaError as error:
        return {"name": name, "ready": False, "detail": str(error)}, []
    quarantined = [
        {"mind": mind, "service": name, "cause": cause}
        for answer in answers
        for mind, cause in answer["quarantined"].items()
    ]
    return {"name": name, "ready": True, "detail": None}, quarantined
