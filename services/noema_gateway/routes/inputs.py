"""What a mind is told."""

from typing import Annotated, Any

from fastapi import Body

from noema_core.clock import wall_clock
from noema_core.events.perception import ObservationReceived
from noema_core.values import Json
from noema_gateway.calls import M, Mind, Writing, api_router
from noema_gateway.formats.alertmanager import read_alerts
from noema_gateway.guard import DOCUMENT_BYTES, needs

router = api_router("inputs")


@router.post(f"{M}/ingest/alertmanager", openapi_extra=needs("report", DOCUMENT_BYTES, "webhook"))
async def ingest_alertmanager(mind: Mind, sent: Annotated[Any, Body()], call: Writing) -> Json:
    now = wall_clock()
    observations = [
        ObservationReceived(
            channel="alertmanager",
            trust="source",
            by=call.by,
            actor=call.by.name,
            occurred_at=min(now, alert.changed_at or now),
            alert=alert,
        )
        for alert in read_alerts(sent)
    ]
    outcome = await call.write(mind, observations)
    return {"items": [{"observation_id": id} for id in outcome.event_ids]}
