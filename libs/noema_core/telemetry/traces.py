from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import structlog
from cachetools import FIFOCache
from opentelemetry.trace import SpanContext, TraceFlags

from noema_core.base.trace_context import CURRENT_SPAN
from noema_core.events.approvals import ApprovalDenied, ApprovalGranted
from noema_core.events.deliberation import ModelCalled
from noema_core.events.envelope import Cause, Event, Payload
from noema_core.events.execution import ToolEvent, ToolFailed, ToolOutcomeUnknown
from noema_core.events.notices import NoticeFailed
from noema_core.log.commit import Commit
from noema_core.telemetry import spans

if TYPE_CHECKING:
    from noema_core.telemetry.span_export import SdkRecorder

_MAX_REMEMBERED = 50_000

logger = structlog.get_logger()


class Traces:
    """Makes a trace for each correlation id, with a span for each event under that of its cause."""

    def __init__(self, recorder: "SdkRecorder") -> None:
        self.recorder = recorder
        # By event id. An event names its cause, but not the trace that the cause is in.
        self._correlations = FIFOCache[str, str](_MAX_REMEMBERED)
        # By correlation id, for inputs that came with a traceparent.
        self._senders = FIFOCache[str, SpanContext](_MAX_REMEMBERED)

    def remember(self, commits: Sequence[Commit]) -> None:
        for commit in commits:
            sender = spans.read_traceparent(commit.message.trace) if commit.message.trace else None
            for event in commit.events:
                self._correlations[event.id] = event.correlation_id
                if sender:
                    self._senders[event.correlation_id] = sender

    def begun(self, trace_id: int, span_id: int, sender: SpanContext | None = None) -> SpanContext:
        flags = TraceFlags(self.recorder.samples(trace_id, sender))
        return SpanContext(trace_id, span_id, False, flags)

    def context_of(self, event: Cause) -> SpanContext:
        if sender := self._senders.get(event.correlation_id):
            return spans.within(sender, spans.span_id_of(event.id))
        return self.begun(spans.trace_id_of(event.correlation_id), spans.span_id_of(event.id))

    def logged(self, event: Event[Payload]) -> None:
        """Its span runs from the decision until now."""
        context, parent_id, links = self.context_of(event.cause), event.causation_id, []
        correlation = self._correlations.get(parent_id or "", event.correlation_id)
        if parent_id and correlation != event.correlation_id:
            # Such as an operator's answer, which ends a wait in another trace.
            links.append(self.context_of(Cause(parent_id, correlation)))
            parent_id = self._parent_in_trace(event)
        parent = spans.within(context, spans.span_id_of(parent_id)) if parent_id else None
        span = spans.Span(event.source, event.payload.event_type, context, parent, links=links)
        span.started_ns = min(span.started_ns, int(event.wall_at.timestamp() * 1e9))
        self.record_event(span, event.mind, event.id, event.payload)

    def _parent_in_trace(self, event: Event[Payload]) -> str:
        """The earlier event in the same trace that this one continues."""
        if isinstance(event.payload, ApprovalGranted | ApprovalDenied):
            # This process may have started during the wait.
            return event.payload.approval_id
        for id in (event.record_id, *event.parents):
            if id != event.id and self._correlations.get(id) == event.correlation_id:
                return id
        return event.correlation_id

    def record_event(self, span: spans.Span, mind: str, event_id: str, payload: Payload) -> None:
        span.attributes = {"noema.mind": mind, "noema.event.id": event_id, **_described(payload)}
        span.failed = isinstance(payload, ToolFailed | ToolOutcomeUnknown | NoticeFailed)
        self.recorder.record(span)
        token = CURRENT_SPAN.set(lambda: span.context)
        logger.debug("logged", service=span.service, mind=mind, type=span.name, id=event_id)
        CURRENT_SPAN.reset(token)

    @contextmanager
    def performing(self, service: str, name: str, cause: Cause) -> Iterator[None]:
        parent = self.context_of(cause)
        span = spans.Span(
            service, f"perform {name}", spans.within(parent, spans.random_span_id()), parent
        )
        # An effect has a task to itself. Not reset, so that the log line of a failure has it.
        CURRENT_SPAN.set(lambda: span.context)
        try:
            yield
        except Exception:
            span.failed = True
            raise
        finally:
            self.recorder.record(span)


def _described(payload: Payload) -> spans.Attributes:
    match payload:
        case ToolEvent():
            return {"noema.capability": payload.capability}
        case ModelCalled():
            return {
                "gen_ai.request.model": payload.model,
                "gen_ai.usage.input_tokens": payload.usage.total - payload.usage.output_tokens,
                "gen_ai.usage.output_tokens": payload.usage.output_tokens,
                "noema.outcome": payload.outcome,
            }
    return {}
