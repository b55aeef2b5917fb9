from collections.abc import Iterable

from noema_core.events import deliberation, execution
from noema_core.events.envelope import EVENT_TYPES, Payload
from noema_core.log.metrics import expect_appends
from noema_core.telemetry import metrics

_OUTCOMES: dict[type[Payload], str] = {
    execution.ToolExecuted: "executed",
    execution.ToolFailed: "failed",
    execution.ToolOutcomeUnknown: "outcome_unknown",
    execution.ToolWithheld: "withheld",
}
# Bounds the label's values, since a mind's file may name any model.
MOST_MODELS = 32


def expect_executions(capabilities: Iterable[str]) -> None:
    for capability in capabilities:
        for outcome in _OUTCOMES.values():
            metrics.EXECUTIONS.labels(capability, outcome)


class EventCounter:
    """Counts events in the process that logged them, so that no later fold counts them again."""

    def __init__(self, service: str, *, by_mind: bool) -> None:
        self._service = service
        self._by_mind = by_mind
        self._models: set[str] = set()
        self._events = {
            kind: metrics.EVENTS.labels(service, name)
            for name, kind in EVENT_TYPES.items()
            if service in kind.writers
        }
        expect_appends(service)

    def count(self, mind: str, payload: Payload) -> None:
        kind = type(payload)
        self._events[kind].inc()
        if self._by_mind:
            metrics.MIND_EVENTS.labels(self._service, mind).inc()
        if kind in _OUTCOMES and isinstance(payload, execution.ToolEvent):
            metrics.EXECUTIONS.labels(payload.capability, _OUTCOMES[kind]).inc()
        elif type(payload) is deliberation.ModelCalled:
            self._count_call(mind, payload)

    def _count_call(self, mind: str, call: deliberation.ModelCalled) -> None:
        if len(self._models) < MOST_MODELS:
            self._models.add(call.model)
        model = call.model if call.model in self._models else "other"
        metrics.MODEL_CALLS.labels(model, call.outcome).inc()
        for name, tokens in call.usage:
            metrics.MODEL_TOKENS.labels(model, name.removesuffix("_tokens")).inc(tokens)
        if self._by_mind:
            metrics.MIND_TOKENS.labels(mind).inc(call.usage.total)
