"""Alertmanager's webhook. A bad optional field costs that field, and never the alert."""

from datetime import datetime
from itertools import islice
from typing import Any

from pydantic import TypeAdapter, ValidationError

from noema_core.errors import Refusal
from noema_core.events.perception import Alert, AlertStatus
from noema_core.names import derive_id
from noema_core.values import Json, Moment

MOST_ALERTS = 20_000
_MOST_LABELS = 64
_LABEL_CHARACTERS = 512
_MOST_ANNOTATIONS = 16
_ANNOTATION_CHARACTERS = 4000
_STATUSES: dict[str, AlertStatus] = {"firing": "firing", "resolved": "resolved"}
_MOMENT: TypeAdapter[datetime] = TypeAdapter(Moment)


def read_alerts(body: Any) -> list[Alert]:
    if not isinstance(body, dict) or not isinstance(body.get("alerts"), list):
        raise Refusal(422, "alerts: an Alertmanager webhook has a list of alerts")
    if len(body["alerts"]) > MOST_ALERTS:
        raise Refusal(413, f"a webhook holds at most {MOST_ALERTS:,} alerts")
    return [_alert(index, sent, body) for index, sent in enumerate(body["alerts"])]


def _alert(index: int, sent: Any, group: Json) -> Alert:
    labels = _texts(sent.get("labels")) if isinstance(sent, dict) else {}
    if not labels:
        raise Refusal(422, f"alerts.{index}.labels: an alert needs at least one label")
    if len(labels) > _MOST_LABELS:
        raise Refusal(422, f"alerts.{index}.labels: an alert has at most {_MOST_LABELS} labels")
    # Older senders give a status for the group alone.
    statuses = (_STATUSES.get(str(each.get("status")).lower()) for each in (sent, group))
    annotations = islice(_texts(sent.get("annotations")).items(), _MOST_ANNOTATIONS)
    link = sent.get("generatorURL")
    return Alert(
        labels={_short(name): _short(value) for name, value in labels.items()},
        status=next(filter(None, statuses), "firing"),
        starts_at=_moment(sent.get("startsAt")),
        ends_at=_moment(sent.get("endsAt")),
        annotations={_short(name): text[:_ANNOTATION_CHARACTERS] for name, text in annotations},
        link=link[:_ANNOTATION_CHARACTERS] if isinstance(link, str) else "",
    )


def _texts(sent: Any) -> dict[str, str]:
    pairs = sent.items() if isinstance(sent, dict) else ()
    return {name: str(value) for name, value in pairs if isinstance(value, str | int | float)}


def _short(text: str) -> str:
    """Two long values that start alike stay different."""
    if len(text) <= _LABEL_CHARACTERS:
        return text
    return f"{text[: _LABEL_CHARACTERS - 21]}…{derive_id(text)}"


def _moment(sent: Any) -> datetime | None:
    """The year 1, which stands for an alert that is still open, is no moment."""
    try:
        return _MOMENT.validate_python(sent)
    except ValidationError:
        return None
