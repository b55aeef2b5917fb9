"""Probes. They need no token, so they name no mind unless a setting asks for that."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from noema_core.errors import Unavailable
from noema_core.names import FOLDING_SERVICES
from noema_core.telemetry.probes import METRICS_TYPE
from noema_core.values import Json

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> Json:
    return {"status": "alive"}


@router.get("/readyz")
async def ready(request: Request) -> Json:
    """200 when every service answers and has caught up with the log."""
    gateway = request.app.state.gateway
    head = await gateway.log.head()
    asked = (
        gateway.services.ask_all(service, "ready", position=head, patience_s=0.5)
        for service in FOLDING_SERVICES
    )
    answers = await asyncio.gather(*asked, return_exceptions=True)
    if failures := [str(answer) for answer in answers if isinstance(answer, BaseException)]:
        raise Unavailable("; ".join(failures))
    quarantined = {
        mind
        for replies in answers
        if isinstance(replies, list)
        for each in replies
        for mind in each["quarantined"]
    }
    return {"status": "ready", "position": head, "quarantined_minds": len(quarantined)}


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Those of the services in the gateway's process, for Prometheus."""
    return Response(await request.app.state.probes.metrics(), media_type=METRICS_TYPE)
