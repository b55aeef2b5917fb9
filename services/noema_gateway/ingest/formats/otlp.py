"""OTLP metrics, of which only the latest point of each series is kept."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from noema_core.base.clock_steps import NO_STEPS, ClockSteps
from noema_core.base.errors import Refusal
from noema_core.base.masking.structures import masked_labels
from noema_core.base.masking.text import masked
from noema_core.base.values import Json, dig
from noema_core.events.perception import Sample
from noema_core.log.commit import in_commits
from noema_gateway.ingest.formats.fields import as_text, limit_labels, objects, one_line, parse_time

MAX_POINTS = 50_000
MAX_SERIES = 10_000
_MAX_BATCH_SAMPLES = 1000
_MAX_LABELS_BYTES = 2000
_PRIORITY_LABELS = (
    *("service.name", "service.namespace", "service.instance.id", "service.version", "host.name"),
    *("k8s.cluster.name", "k8s.namespace.name", "k8s.deployment.name", "k8s.pod.name"),
    *("deployment.environment", "deployment.environment.name"),
)
# These attributes do not identify a process, and may hold secrets or a person's name.
_IGNORED = ("telemetry.", "process.command", "process.owner", "process.runtime.", "os.")
_SCALARS = ("stringValue", "intValue", "doubleValue", "boolValue")
_SINGLE = ("gauge", "sum")
_AGGREGATED = ("histogram", "exponentialHistogram", "summary")
_NO_RECORDED_VALUE = 1


@dataclass
class MetricsExport:
    """The latest sample of each series in one request, and how many points were rejected."""

    latest: dict[tuple[str, frozenset[tuple[str, str]]], Sample] = field(default_factory=dict)
    rejected: int = 0
    cause: str = ""

    def keep(self, sample: Sample) -> bool:
        series = sample.metric, frozenset(sample.labels.items())
        known = self.latest.get(series)
        if known is None and len(self.latest) == MAX_SERIES:
            return False
        if known is None or known.at <= sample.at:
            self.latest[series] = sample
        return True

    def reject(self, cause: str, points: int = 1) -> None:
        self.rejected, self.cause = self.rejected + points, self.cause or cause

    def answer(self) -> Json:
        if not self.rejected:
            return {}
        partial = {"rejectedDataPoints": str(self.rejected), "errorMessage": self.cause}
        return {"partialSuccess": partial}


def in_batches(samples: Iterable[Sample]) -> Iterator[list[Sample]]:
    """Each fits in one query, or in one event."""
    return in_commits(samples, Sample.json_size, _MAX_BATCH_SAMPLES)


def too_many_points() -> Refusal:
    return Refusal(413, f"an export holds at most {MAX_POINTS:,} data points")


def read_metrics(body: Any, now: datetime, steps: ClockSteps = NO_STEPS) -> MetricsExport:
    # An export with nothing in it is `{}`.
    if body != {} and not isinstance(dig(body, "resourceMetrics"), list):
        raise Refusal(422, "resourceMetrics: this takes OTLP metrics, not logs or traces")
    export = MetricsExport()
    for count, (resource, metric, kind, point) in enumerate(_points(body)):
        if count == MAX_POINTS:
            raise too_many_points()
        if int(_number(point.get("flags")) or 0) & _NO_RECORDED_VALUE:
            continue
        name, values = masked(one_line(metric.get("name"), 255)), _values(kind, point)
        if not name or not values:
            export.reject("a data point needs a metric's name and a finite value")
            continue
        labels = limit_labels(resource | _attributes(point), _PRIORITY_LABELS, _MAX_LABELS_BYTES)
        labels = masked_labels(labels)
        unit, when = one_line(metric.get("unit"), 63), parse_time(point.get("timeUnixNano"))
        samples = [
            Sample(
                metric=name + suffix,
                labels=labels,
                value=value,
                unit="" if suffix == "_count" else unit,
                at=min(now, steps.to_log(when, now)) if when else now,
            )
            for suffix, value in values.items()
        ]
        if not all(map(export.keep, samples)):
            export.reject(f"an export holds at most {MAX_SERIES:,} series")
    return export


def _points(body: Json) -> Iterator[tuple[dict[str, str], Json, str, Json]]:
    for group in objects(body.get("resourceMetrics")):
        attributes = _attributes(group.get("resource")).items()
        named = {name: text for name, text in attributes if not name.startswith(_IGNORED)}
        resource = limit_labels(named, _PRIORITY_LABELS, _MAX_LABELS_BYTES // 2)
        for scope in objects(group.get("scopeMetrics")):
            for metric in objects(scope.get("metrics")):
                for kind in (*_SINGLE, *_AGGREGATED):
                    for point in objects(dig(metric, kind, "dataPoints")):
                        yield resource, metric, kind, point


def _values(kind: str, point: Json) -> dict[str, float]:
    """The point's values, keyed by the suffix that each adds to the metric's name."""
    if kind in _SINGLE:
        sent = {"": point.get("asDouble", point.get("asInt"))}
    else:
        # A zero is left out of the JSON, except where its absence means "not measured".
        sent = {
            "_count": point.get("count", 0),
            "_sum": point.get("sum", 0 if kind == "summary" else None),
        }
    return {
        suffix: number for suffix, each in sent.items() if (number := _number(each)) is not None
    }


def _number(sent: Any) -> float | None:
    try:
        number = float(one_line(sent))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _attributes(holder: Any) -> dict[str, str]:
    found = {}
    for attribute in objects(dig(holder, "attributes")):
        texts = (as_text(dig(attribute, "value", kind)) for kind in _SCALARS)
        if (name := as_text(attribute.get("key"))) and (text := next(filter(None, texts), "")):
            found[name] = text
    return found
