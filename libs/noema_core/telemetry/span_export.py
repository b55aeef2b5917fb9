from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from threading import Thread

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.trace import (
    INVALID_SPAN_CONTEXT,
    Link,
    NonRecordingSpan,
    SpanContext,
    StatusCode,
    set_span_in_context,
)

from noema_core.base.masking.structures import masked_json
from noema_core.base.names import SERVICES
from noema_core.telemetry.spans import Span

_FLUSH_TIMEOUT_S = 2


class _GivenIds(IdGenerator):
    given = INVALID_SPAN_CONTEXT

    def generate_span_id(self) -> int:
        return self.given.span_id

    def generate_trace_id(self) -> int:
        return self.given.trace_id


class SdkRecorder:
    """Hands spans to the OpenTelemetry SDK.

    It sets no global provider. That would switch on the spans of FastAPI, the Anthropic SDK and
    MCP, which hold addresses, queries and error messages.
    """

    def __init__(self, processor: SpanProcessor) -> None:
        self._ids = _GivenIds()
        self._tracers = {}
        for service in SERVICES:
            ours = {"service.name": f"noema-{service}", "service.version": version("noema")}
            resource = Resource.create(ours).merge(OTELResourceDetector().detect())
            provider = TracerProvider(
                resource=resource, id_generator=self._ids, shutdown_on_exit=False
            )
            provider.add_span_processor(processor)
            self._tracers[str(service)] = provider.get_tracer("noema")
        self._sampler = provider.sampler

    def samples(self, trace_id: int, parent: SpanContext | None) -> bool:
        sampling = self._sampler.should_sample(_context_of(parent), trace_id, "")
        return sampling.decision is Decision.RECORD_AND_SAMPLE

    def record(self, span: Span) -> None:
        """Ends the span at the present time."""
        if not span.context.trace_flags.sampled:
            return
        self._ids.given = span.context
        recorded = self._tracers[span.service].start_span(
            span.name,
            _context_of(span.parent),
            span.kind,
            masked_json(span.attributes),
            [Link(context) for context in span.links],
            span.started_ns,
        )
        if span.failed:
            recorded.set_status(StatusCode.ERROR)
        recorded.end()


def _context_of(parent: SpanContext | None) -> Context:
    return set_span_in_context(NonRecordingSpan(parent or INVALID_SPAN_CONTEXT), Context())


@contextmanager
def over_otlp() -> Iterator[SdkRecorder]:
    processor = BatchSpanProcessor(OTLPSpanExporter())
    try:
        yield SdkRecorder(processor)
    finally:
        # If the collector is down, the SDK would keep trying for longer than a shutdown may take.
        sending = Thread(target=processor.shutdown, daemon=True)
        sending.start()
        sending.join(_FLUSH_TIMEOUT_S)
