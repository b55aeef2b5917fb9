"""Alertmanager's webhook, which Grafana also sends.

Neither retries a refusal, so a bad field or alert is dropped and the rest is kept.
"""

from collections.abc import Iterator
from typing import Any

from noema_core.base.errors import Refusal
from noema_core.base.values import Json, dig
from noema_core.events.perception import Alert, AlertStatus
from noema_gateway.ingest.formats.alerts import IncomingAlert, masked_name, text_values
from noema_gateway.ingest.formats.batch import AlertGroup, WebhookBatch, collect
from noema_gateway.ingest.formats.fields import as_text, one_line

_STATUSES: dict[str, AlertStatus] = {"firing": "firing", "resolved": "resolved"}
# Grafana's own fields, and the annotations that they are kept as.
_GRAFANA_FIELDS = {"valueString": "values", "dashboardURL": "dashboard", "panelURL": "panel"}


def parse_webhook(body: Any) -> Iterator[AlertGroup | IncomingAlert]:
    if not isinstance(dig(body, "alerts"), list):
        raise Refusal(422, "alerts: an Alertmanager or Grafana webhook has a list of alerts")
    receiver, url = masked_name(body.get("receiver")), masked_name(body.get("externalURL"))
    truncated, status = one_line(body.get("truncatedAlerts"), 18), _status(body) or "firing"
    yield AlertGroup(receiver, url, int(truncated) if truncated.isdecimal() else 0)
    for sent in body["alerts"]:
        yield _alert(sent, status)


def read_alerts(body: Any) -> WebhookBatch:
    return collect("alertmanager", parse_webhook(body))


def read_listed(sent: Json) -> Alert:
    """Parses an alert from Alertmanager's API, whose `endsAt` only says when it would expire."""
    if not (alert := _alert(sent, "firing").normalise()):
        raise ValueError("an alert has no labels")
    return alert.but(ends_at=None)


def _alert(sent: Any, group_status: AlertStatus) -> IncomingAlert:
    annotations = text_values(dig(sent, "annotations"))
    for field, name in _GRAFANA_FIELDS.items():
        if text := as_text(dig(sent, field)):
            annotations.setdefault(name, text)
    return IncomingAlert(
        labels=dig(sent, "labels"),
        # Older senders give a status for the group alone.
        status=_status(sent) or group_status,
        starts_at=dig(sent, "startsAt"),
        ends_at=dig(sent, "endsAt"),
        annotations=annotations,
        link=dig(sent, "generatorURL"),
    )


def _status(sent: Any) -> AlertStatus | None:
    return _STATUSES.get(one_line(dig(sent, "status")).lower())


def read_alert_list(body: Any) -> tuple[list[Alert], list[int]]:
    """For a preview: the alerts of a webhook or an API's list, and the indexes of skipped ones."""
    listed = _listed(body)
    # An API's own `status`, such as "success", is no alert status, and so is ignored.
    batch = read_alerts({"alerts": listed, "status": dig(body, "status")})
    skipped = set(batch.skipped)
    read = (sent for index, sent in enumerate(listed) if index not in skipped)
    alerts = [
        alert.but(silenced=bool(dig(sent, "status", "silencedBy")))
        for alert, sent in zip(batch.alerts, read, strict=True)
    ]
    return alerts, batch.skipped


def _listed(body: Any) -> list[Any]:
    data = dig(body, "data")
    for found in (body, dig(body, "alerts"), data, dig(data, "alerts")):
        if isinstance(found, list):
            return [alert for each in found for alert in _members(each)]
    raise Refusal(
        422, "it holds no list of alerts; give a webhook body, or what GET /api/v2/alerts answers"
    )


def _members(item: Any) -> list[Any]:
    """A group has labels too, and must not be mistaken for an alert."""
    members = dig(item, "alerts")
    return members if isinstance(members, list) else [item]
