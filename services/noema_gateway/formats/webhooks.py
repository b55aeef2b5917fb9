"""Standard Webhooks: any JSON, at best as `{type, timestamp, data}`."""

from collections.abc import Mapping
from typing import Any

from noema_gateway.formats.fields import at, line, moment
from noema_gateway.formats.reports import Report, general_report


def read_webhook(headers: Mapping[str, str], sent: Any) -> Report:
    data, id = at(sent, "data"), headers.get("webhook-id")
    return general_report(
        type=line(at(sent, "type")) or line(at(sent, "event")) or "event",
        sender="webhook",
        subject="",
        data=sent if data is None else data,
        occurred_at=moment(at(sent, "timestamp")) or moment(headers.get("webhook-timestamp")),
        delivery=(id,) if id else None,
    )
