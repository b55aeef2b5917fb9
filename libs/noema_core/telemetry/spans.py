from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from secrets import randbits
from time import time_ns

from opentelemetry.trace import SpanContext, SpanKind, get_current_span
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

Attributes = dict[str, str | int]


@dataclass(slots=True)
class Span:
    """A span, recorded once it is over, under ids that any process can derive from the log."""

    service: str
    name: str
    context: SpanContext
    parent: SpanContext | None
    started_ns: int = field(default_factory=time_ns)
    attributes: Attributes = field(default_factory=dict)
    links: Sequence[SpanContext] = ()
    kind: SpanKind = SpanKind.INTERNAL
    failed: bool = False


def trace_id_of(correlation_id: str) -> int:
    return _hashed(correlation_id, 16)


def span_id_of(event_id: str) -> int:
    return _hashed(event_id, 8)


def random_span_id() -> int:
    return randbits(64) or 1


def _hashed(id: str, size: int) -> int:
    return int.from_bytes(blake2b(id.encode(), digest_size=size).digest())


def within(trace: SpanContext, span_id: int) -> SpanContext:
    return SpanContext(trace.trace_id, span_id, False, trace.trace_flags)


def read_traceparent(header: str | None) -> SpanContext | None:
    """None for one that is malformed. `tracestate` is never read: it may hold any text."""
    extracted = TraceContextTextMapPropagator().extract({"traceparent": header or ""})
    context = get_current_span(extracted).get_span_context()
    return context if context.is_valid else None


def traceparent(context: SpanContext) -> str:
    return f"00-{context.trace_id:032x}-{context.span_id:016x}-{context.trace_flags:02x}"
