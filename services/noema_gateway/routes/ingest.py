"""A route for each webhook source. Input has source trust, whatever the token."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any

import structlog
from fastapi import Body, Request

from noema_core.api.models import AlertReceipts, Receipt, SkippedAlert
from noema_core.base.clock import log_clock
from noema_core.base.english import counted
from noema_core.events.monitoring import SenderWarned
from noema_core.events.perception import ObservationReceived
from noema_gateway.backend.deliveries import Delivery, receipts
from noema_gateway.http.calls import M, Mind, Writing, WritingCall, api_router
from noema_gateway.http.guard import needs, takes
from noema_gateway.ingest.discovery import built_in_sources, find_sources
from noema_gateway.ingest.formats.batch import WebhookBatch
from noema_gateway.ingest.resends import to_log
from noema_gateway.ingest.senders.warnings import best_effort
from noema_gateway.ingest.source import SourceFailed, WebhookRequest, WebhookSource, read_request
from noema_gateway.limits import DOCUMENT_BYTES

# A built-in source reads this much in less time than it takes to pass it to a thread and back.
_QUICK_BYTES = 2048

router = api_router("inputs")


def _add_route(source: WebhookSource) -> None:
    # Its own threads, so that a slow source cannot hold up another's alerts.
    threads = ThreadPoolExecutor(thread_name_prefix=source.name)
    is_built_in = source in built_in_sources()

    async def raw_route(mind: Mind, request: Request, call: Writing) -> AlertReceipts:
        headers = request.headers.mutablecopy()
        del headers["authorization"], headers["cookie"]
        sent = WebhookRequest(headers=headers, body=await request.body(), json=await request.json())
        try:
            if is_built_in and len(sent.body) <= _QUICK_BYTES:
                batch = read_request(source, sent)
            else:
                batch = await asyncio.wrap_future(threads.submit(read_request, source, sent))
        except SourceFailed as failure:
            # `http/guard.py` records a refused sender, but not for a 5xx, since most are
            # temporary. A source that fails would fail again, so record it here.
            await call.gateway.refusals.refused(call.credential, mind, failure.status)
            raise
        return await _ingest(source.name, mind, batch, call)

    # With a body parameter, FastAPI requires JSON and says so in OpenAPI.
    async def json_route(
        mind: Mind, sent: Annotated[Any, Body()], request: Request, call: Writing
    ) -> AlertReceipts:
        return await raw_route(mind, request, call)

    rules = needs(
        "report",
        DOCUMENT_BYTES,
        "raw" if source.media_types else "webhook",
        signed=source.signature,
    )
    router.post(
        f"{M}/ingest/{source.name}",
        name=f"ingest_{source.name.replace('-', '_')}",
        description=source.description,
        openapi_extra=rules | takes(*source.media_types) if source.media_types else rules,
    )(raw_route if source.media_types else json_route)


async def _ingest(channel: str, mind: str, batch: WebhookBatch, call: WritingCall) -> AlertReceipts:
    now, steps = log_clock(), log_clock.steps
    reports = [
        ObservationReceived(
            channel=channel,
            trust="source",
            by=call.by,
            actor=call.by.name,
            occurred_at=min(now, steps.to_log(alert.changed_at, now)) if alert.changed_at else now,
            alert=alert,
            resends_unlogged=True,
        )
        for alert in batch.alerts
    ]
    # A key is remembered by its commands, so a request that has one is logged whole.
    answers = await call.gateway.resends.sift(mind, reports, log_all=bool(call.idempotency))
    deliveries = [Delivery(each, None) for each in to_log(reports, answers)]
    deliveries += (Delivery(it.observed(channel, call.by), it.delivery_id) for it in batch.events)
    if reports and not deliveries:
        await call.settle(mind)
        logged = iter(list[Receipt]())
    else:
        logged = iter(receipts(await call.deliver(mind, deliveries)))
    items = [Receipt(observation_id=it.repeats) if it.repeats else next(logged) for it in answers]
    answer = AlertReceipts(items=[*items, *logged])
    if call.gateway.poller and channel == "alertmanager":
        # The poller looks for these to learn whether this sender is the Alertmanager it polls.
        call.gateway.poller.matches.sample(mind, call.by.id, batch.alerts)
    if batch.truncated:
        await _warn_of_truncation(mind, batch.truncated, call)
    if skipped := batch.skipped:
        # Log it too, since no person reads a webhook's response.
        structlog.get_logger().warning("alerts had no labels", mind=mind, count=len(skipped))
        answer.skipped = [SkippedAlert(index=index, detail="it has no labels") for index in skipped]
    return answer


async def _warn_of_truncation(mind: str, count: int, call: WritingCall) -> None:
    warning = SenderWarned(
        by=call.by,
        warning=f"it left {counted(count, 'alert')} out of a webhook",
        details="Nobody is told of those. The cause is `max_alerts` on its webhook receiver (in "
        "Grafana, Max Alerts): set it to 0, or make the groups smaller.",
    )
    async with best_effort(mind):
        await call.gateway.warnings.append(mind, "truncated", warning)


for _source in find_sources():
    _add_route(_source)
