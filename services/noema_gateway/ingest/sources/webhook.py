"""Standard Webhooks: any JSON, ideally `{type, timestamp, data}`."""

from collections.abc import Mapping
from typing import Any

from noema_core.base.masking.structures import masked_json
from noema_core.base.values import dig
from noema_gateway.ingest.formats.events import IncomingEvent
from noema_gateway.ingest.formats.fields import one_line, parse_time
from noema_gateway.ingest.source import WebhookSource


def parse_event(headers: Mapping[str, str], sent: Any) -> IncomingEvent:
    data = dig(sent, "data")
    type_key = "type" if one_line(dig(sent, "type")) else "event"
    type, time = one_line(masked_json(dig(sent, type_key))), parse_time(dig(sent, "timestamp"))
    # Keep every other field, and these too unless they were understood in full.
    understood = {"data": True, type_key: type == dig(sent, type_key), "timestamp": time}
    extra = {} if data is None else {k: v for k, v in sent.items() if not understood.get(k)}
    return IncomingEvent(
        type=type or one_line(masked_json(_implied_type(sent))) or "event",
        data=sent if data is None else data,
        extra=extra,
        occurred_at=time or parse_time(headers.get("webhook-timestamp")),
        id=headers.get("webhook-id"),
    )


def _implied_type(sent: Any) -> Any:
    """A CDEvent has its type in its context. Kubernetes' and Flux's events give a reason."""
    return dig(sent, "reason") if dig(sent, "involvedObject") else dig(sent, "context", "type")


SOURCE = WebhookSource(
    name="webhook",
    read=lambda request: [parse_event(request.headers, request.json)],
    description="A Standard Webhooks signature can stand in for the token.",
    signature="webhook",
)
