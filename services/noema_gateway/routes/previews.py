"""What a mind would make of some alerts. Nothing is changed."""

import asyncio
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import Body

from noema_core.api import models
from noema_core.base.values import Json
from noema_core.events.perception import Alert
from noema_core.hosting import queries
from noema_gateway.http.calls import M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.ingest.formats.alertmanager import read_alert_list
from noema_gateway.limits import DOCUMENT_BYTES, KIB
from noema_gateway.routes.notices import executor_setup

# A query is one NATS message, and so is its answer, which adds each matching runbook.
_BATCH_ALERTS, _BATCH_BYTES = 20, 200 * KIB

router = api_router("on call")


def _batches(alerts: list[Alert]) -> Iterator[list[Alert]]:
    batch, size = list[Alert](), 0
    for alert in alerts:
        batch.append(alert)
        size += len(alert.model_dump_json().encode())
        if len(batch) == _BATCH_ALERTS or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@router.post(f"{M}/preview", openapi_extra=needs("read", DOCUMENT_BYTES, "webhook"))
async def preview(mind: Mind, sent: Annotated[Any, Body()], call: Reading) -> models.Preview:
    """Takes an Alertmanager or Grafana webhook body, or Alertmanager's list of alerts."""
    await call.gateway.minds.require(mind, "volition")
    alerts, skipped = await asyncio.to_thread(read_alert_list, sent)
    items = list[Json]()
    for batch in _batches(alerts):
        items += await call.ask_at_head(queries.Preview(alerts=batch), mind)
    setup = await executor_setup(call)
    has_default = setup.default_notice_route if setup else None
    for response in (each for item in items for each in item["responses"]):
        route = response["route"]
        response["route_configured"] = setup and (
            route in setup.notice_routes if route else has_default
        )
    shown = [models.PreviewedAlert(**each) for each in items]
    return models.Preview(items=shown, skipped=skipped, default_route_configured=has_default)
