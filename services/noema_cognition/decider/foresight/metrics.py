"""Tests predictions on logged samples, and says which must be logged. No memory is formed."""

from collections.abc import Collection

from noema_cognition.decider.foresight.criteria import sample_agrees
from noema_cognition.decider.foresight.predictions import is_in_window, observe
from noema_cognition.decider.records.foresight import MetricSeries
from noema_cognition.decider.state import Cognition
from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.events.envelope import Event
from noema_core.events.perception import MetricsReceived, Sample
from noema_core.events.predictions import MetricCriteria

MAX_SERIES = 10_000

rules = Rules[Cognition](__name__, owns="metrics", writes="predictions")


def series_id(sample: Sample) -> str:
    return derive_id(sample.metric, *sorted(sample.labels.items()))


def verdict_samples(state: Cognition, samples: Collection[Sample]) -> list[Sample]:
    """For each open prediction, the first sample that meets it, or else the first that does not."""
    needed: dict[str, Sample] = {}
    for prediction in state.predictions.find(MetricCriteria):
        criteria, first = prediction.criteria, dict[bool, Sample]()
        assert isinstance(criteria, MetricCriteria)
        for sample in () if prediction.met_in else samples:
            met = sample_agrees(criteria, sample)
            if met is not None and is_in_window(state, prediction, sample.at):
                first.setdefault(met, sample)
        if found := first.get(True) or (None if prediction.unmet_in else first.get(False)):
            needed[series_id(found)] = found
    return list(needed.values())


@rules.on(MetricsReceived)
def _sampled(state: Cognition, event: Event[MetricsReceived]) -> None:
    waiting = state.predictions.find(MetricCriteria)
    for sample in event.payload.samples:
        id = series_id(sample)
        if (held := state.metrics.get(id)) and held.at > sample.at:
            continue
        state.metrics.put(MetricSeries(id=id, **dict(sample)))
        for prediction in waiting:
            assert isinstance(prediction.criteria, MetricCriteria)
            met = sample_agrees(prediction.criteria, sample)
            observe(state, prediction, met, event.id, sample.at, event)
    if len(state.metrics) > MAX_SERIES:
        state.metrics.remove_all(sorted(state.metrics, key=lambda series: series.at)[:-MAX_SERIES])
