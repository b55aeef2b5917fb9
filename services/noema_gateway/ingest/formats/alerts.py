"""Masks and limits alerts, whatever format they came in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from noema_core.base.masking.structures import masked_json, masked_labels
from noema_core.base.masking.text import masked
from noema_core.base.storable import storable_text
from noema_core.domain.alerts.subjects import OBJECT_LABELS, SERVICE_LABELS
from noema_core.domain.definition.configuration import Configuration
from noema_core.events.perception import Alert, AlertStatus
from noema_gateway.ingest.formats import fields

_MAX_LABELS_BYTES = 24_000
_MAX_ANNOTATIONS = 16
_MAX_ANNOTATIONS_BYTES = 48_000
_MAX_ANNOTATION_CHARACTERS = 4000
_SUBJECT_LABELS = ("cluster", "namespace", "pod", "node", *SERVICE_LABELS, *OBJECT_LABELS)
# The labels that are kept first when an alert has too many.
_PRIORITY_LABELS = (
    *("alertname", "severity", "rulename"),
    *(f"{prefix}{name}" for name in _SUBJECT_LABELS for prefix in ("exported_", "")),
    *Configuration().replica_labels,
)


@dataclass(frozen=True, kw_only=True, slots=True)
class IncomingAlert:
    """An alert as its sender gave it. The gateway masks and limits it."""

    # As in Prometheus, these identify the alert: its resolve must have the same ones.
    labels: Mapping[str, Any]
    status: AlertStatus = "firing"
    # A time with a zone, or a Unix time. Any other value is ignored.
    starts_at: datetime | str | float | None = None
    ends_at: datetime | str | float | None = None
    annotations: Mapping[str, Any] = field(default_factory=dict)
    link: str | None = None

    def normalise(self) -> Alert | None:
        """Returns None if it has no labels."""
        if not (labels := text_values(self.labels)):
            return None
        texts = text_values(self.annotations).items()
        annotations = {masked_name(name): _clip(text, name) for name, text in texts}
        return Alert(
            # Masked last, to match the labels that an earlier release stored unmasked.
            labels=masked_labels(fields.limit_labels(labels, _PRIORITY_LABELS, _MAX_LABELS_BYTES)),
            status=self.status,
            starts_at=fields.parse_time(self.starts_at),
            ends_at=fields.parse_time(self.ends_at),
            annotations=fields.fit_entries(annotations, _MAX_ANNOTATIONS_BYTES, _MAX_ANNOTATIONS),
            link=_clip(storable_text(self.link)) if isinstance(self.link, str) else "",
        )


def masked_name(sent: Any) -> str:
    return masked(fields.shorten(fields.as_text(sent)), distinct=True)


def text_values(sent: Any) -> dict[str, str]:
    """As in Prometheus, an empty label is the same as none."""
    pairs = sent.items() if isinstance(sent, Mapping) else ()
    return {storable_text(name): text for name, value in pairs if (text := fields.as_text(value))}


def _clip(text: str, name: str = "") -> str:
    """Masks first and then cuts, so that a secret that spans the cut is still recognised."""
    limit = _MAX_ANNOTATION_CHARACTERS
    return str(masked_json(text[: 2 * limit], name))[:limit]
