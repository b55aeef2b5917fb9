"""Collects what a source read in one request, masked and within the limits."""

from collections.abc import Iterable
from typing import NamedTuple, assert_never

from noema_core.base.errors import Refusal
from noema_core.events.perception import Alert
from noema_gateway.ingest.formats.alerts import IncomingAlert
from noema_gateway.ingest.formats.events import ExternalEvent, IncomingEvent
from noema_gateway.limits import MOST_ITEMS

_MAX_ALERTS = 20_000


class AlertGroup(NamedTuple):
    """What Alertmanager's webhook says about all of its alerts, already masked."""

    receiver: str = ""
    sender_url: str = ""
    # How many alerts the sender left out.
    truncated: int = 0


# `collect` does not mask an AlertGroup or an ExternalEvent, so plug-ins are not offered those.
SourceItem = IncomingAlert | IncomingEvent | AlertGroup | ExternalEvent


class WebhookBatch(NamedTuple):
    """The content of one request, ready for the log."""

    alerts: list[Alert]
    events: list[ExternalEvent]
    # The indexes of the alerts that had no labels.
    skipped: list[int]
    truncated: int


def collect(source: str, items: Iterable[SourceItem]) -> WebhookBatch:
    incoming, events, group = list[IncomingAlert](), list[ExternalEvent](), AlertGroup()
    for item in items:
        match item:
            case IncomingAlert():
                incoming.append(item)
            case IncomingEvent():
                events.append(item.normalise(source))
            case ExternalEvent():
                events.append(item)
            case AlertGroup():
                group = item
            case _:
                assert_never(item)
        if len(incoming) > _MAX_ALERTS:
            raise Refusal(413, f"a webhook holds at most {_MAX_ALERTS:,} alerts")
        if len(events) > MOST_ITEMS:
            raise Refusal(413, f"a batch holds at most {MOST_ITEMS:,} events")
    batch = WebhookBatch([], events, [], group.truncated)
    for index, each in enumerate(incoming):
        if alert := each.normalise():
            batch.alerts.append(alert.but(receiver=group.receiver, sender_url=group.sender_url))
        else:
            batch.skipped.append(index)
    if batch.skipped and not (batch.alerts or events):
        raise Refusal(422, "alerts, item 1, labels: an alert needs at least one label")
    return batch
