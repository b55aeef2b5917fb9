"""Events from other systems, whatever format they came in."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import orjson
from pydantic import ValidationError

from noema_core.base.clock import log_clock
from noema_core.base.errors import Refusal
from noema_core.base.masking.structures import masked_json
from noema_core.base.masking.text import masked
from noema_core.base.storable import storable
from noema_core.base.values import Json, dig
from noema_core.events.minds import Caller
from noema_core.events.perception import Fact, Happening, ObservationReceived
from noema_gateway.ingest.formats.facts import StatedFact
from noema_gateway.ingest.formats.fields import as_text, operational_name, parse_time
from noema_gateway.limits import EVENT_BYTES, KIB

_MAX_LINE_CHARACTERS = 300
# These come first, as a page or a list shows only the start of the sentence.
_HEADLINES = ("title", "summary", "message", "text", "description")
# Where an event's data may name the service that it is about, best first.
_SERVICE_FIELDS = (
    *(("service",), ("service", "name"), ("service_name",), ("serviceName",)),
    *(("app",), ("app", "name"), ("app", "metadata", "name"), ("application",)),
    *(("subject", "id"), ("involvedObject", "name")),
)
_CHANGE = re.compile(
    r"\b((re)?deploy|release|roll(ed)? ?(out|back)|upgrad|migrat|restart|scal(e|ing)|fail ?over"
    r"|(re)?config|feature ?flag)"
)
_WORD_START = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class ExternalEvent:
    """An event that is masked and within the limits, and so ready for the log."""

    text: str
    happening: Happening
    occurred_at: datetime | None
    fact: Fact | None
    # Empty if the sender gave none.
    delivery_id: tuple[str, ...]

    def observed(self, channel: str, by: Caller) -> ObservationReceived:
        return ObservationReceived(
            channel=channel,
            trust="source",
            by=by,
            actor=by.name,
            # A sender's fast clock must not make this look newer than later events.
            occurred_at=min(log_clock.dated(self.occurred_at), log_clock()),
            text=self.text,
            happening=self.happening,
            fact=self.fact,
        )


@dataclass(frozen=True, kw_only=True)
class IncomingEvent:
    """Something that happened elsewhere, such as a deploy. The gateway masks and limits it."""

    type: str
    # By default, the source's name.
    sender: str = ""
    subject: str = ""
    # Any JSON.
    data: Any = None
    # Fields that came beside the data.
    extra: Json | None = None
    # As for an alert's `starts_at`.
    occurred_at: datetime | str | float | None = None
    # The sender's id for the event. A second delivery with the same id is dropped.
    id: str | tuple[str, ...] | None = None

    def normalise(self, source: str) -> ExternalEvent:
        # Check the size before masking, to bound its work, and after, as a mask may be longer
        # than its secret. Parsing the dump leaves only the JSON types that masking looks into.
        sent = _dump_within_limit(
            self.type, self.sender or source, self.subject, self.data, self.extra
        )
        *names, data, extra = (storable(each, lenient=True) for each in orjson.loads(sent))
        type, sender, subject = (" ".join(masked(each).split()) for each in names)
        data, extra = masked_json(data), masked_json(extra)
        _dump_within_limit(type, sender, subject, data, extra)
        notable = describes_change(type)
        places = (dig(part, *path) for part in (data, extra) for path in _SERVICE_FIELDS)
        service = next(filter(None, map(operational_name, places)), "")
        # The subject of a change is what was changed. That of another event may be a person.
        name = service or (operational_name(subject) if notable else "") or operational_name(sender)
        own: Json = data if isinstance(data, dict) else {} if data is None else {"value": data}
        kept = extra | {"data": data} if extra else own
        about = f" for {subject or service}" if subject or service else ""
        text = f"{sender} reported {type}{about} {_details(kept)}".rstrip() + "."
        happening = Happening(
            type=operational_name(type) or "unnamed",
            subject=name or "unnamed",
            data=kept,
            notable=notable,
        )
        id = self.id if isinstance(self.id, tuple) else (self.id,) if self.id else ()
        return ExternalEvent(text, happening, parse_time(self.occurred_at), _fact_in(own), id)


def describes_change(name: str) -> bool:
    return _CHANGE.search(_WORD_START.sub(" ", name).lower()) is not None


def _dump_within_limit(*parts: Any) -> bytes:
    if len(dumped := orjson.dumps(parts)) > EVENT_BYTES:
        raise Refusal(413, f"an event is at most {EVENT_BYTES // KIB} KiB; send more as a document")
    return dumped


def _details(data: Json) -> str:
    """Long details get one line per field, since recall picks what to quote by line."""
    text = _render(data, ", ")
    return text if len(text) <= _MAX_LINE_CHARACTERS else _render(data, ",\n ")


def _render(value: Any, comma: str) -> str:
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: (name.lower() not in _HEADLINES, name))
        fields = ((name, _render(value[name], comma)) for name in names)
        inner = comma.join(f"{name}: {text}" for name, text in fields if text)
        return inner and f"({inner})"
    if isinstance(value, list):
        # A line for each number would take a full event past what the log can hold.
        between = comma if all(isinstance(each, str | dict) for each in value) else ", "
        inner = between.join(filter(None, (_render(each, comma) for each in value)))
        return inner and f"[{inner}]"
    return " ".join(as_text(value).split())


def _fact_in(data: Json) -> Fact | None:
    stated = {name: data.get(name) for name in ("subject", "predicate", "value")}
    scope = data.get("scope") if data.get("scope") in ("persistent", "transient") else None
    try:
        return StatedFact.model_validate({**stated, "scope": scope}).fact
    except ValidationError:
        return None
