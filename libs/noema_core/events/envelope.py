"""What all events have in common."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Generic, Literal, NamedTuple, TypeVar

from pydantic import PlainSerializer, PlainValidator

from noema_core.base.clock_steps import NO_LAG
from noema_core.base.errors import NoemaError
from noema_core.base.names import ServiceName
from noema_core.base.sealing import SealedText
from noema_core.base.values import Json, Value

Category = Literal[
    "perception",
    "cognition",
    "memory",
    "belief",
    "prediction",
    "goal",
    "affect",
    "volition",
    "action",
    "llm",
    "operator",
    "system",
]

# An event's `seq` is its commit's place in the log times this, plus its place in the commit.
EVENTS_PER_COMMIT = 1000


class TooNew(NoemaError):
    """The log holds something that only a newer Noema can read."""

    def __init__(self, what: str) -> None:
        super().__init__(f"the log holds {what}, which a newer Noema wrote; upgrade this one")
        self.what = what


EVENT_TYPES: dict[str, type["Payload"]] = {}


class Payload(Value):
    """What happened. `class X(Payload, event="x")` declares the event type that the log calls x.

    `record=` is the kind of record that the event opens or changes, and `id=` the field that
    names that record. Without such a field, the record takes the event's own id.
    """

    event_type: ClassVar[str]
    category: ClassVar[Category]
    # The services that may write it. Readers ignore it on any other service's subject.
    writers: ClassVar[tuple[ServiceName, ...]]
    version: ClassVar[int] = 1
    # For `str.format`, with the event's fields. For anything less plain, override `summary`.
    summary_template: ClassVar[str] = ""
    record_kind: ClassVar[str] = "event"
    record_field: ClassVar[str | None] = None

    def __init_subclass__(cls, event: str | None = None, record: str = "", id: str = "") -> None:
        super().__init_subclass__()
        if record:
            cls.record_kind = record
        if id:
            cls.record_field = id
        if "summary_template" in vars(cls) and cls.summary is not Payload.summary:
            raise TypeError(f"{cls.__name__} has a `summary` method, which would hide its template")
        if event is None:
            if hasattr(cls, "event_type"):
                raise TypeError(f"{cls.__name__} needs a name of its own: add `event=`")
        elif cls.summary is Payload.summary and not cls.summary_template:
            raise TypeError(f"the event {event} needs a summary")
        elif EVENT_TYPES.setdefault(event, cls) is not cls:
            raise TypeError(f"two event types are named {event}")
        else:
            cls.event_type = event

    def summary(self) -> str:
        """A one-line summary that uses no sealed field, and so is safe to publish."""
        return self.summary_template.format_map(self.__dict__)

    def describe(self) -> str:
        """One line for readers who may see sealed text."""
        return self.summary()

    def copies(self) -> Iterable[str]:
        """The ids of the records that its text was copied from, for redaction to follow."""
        return ()

    def copied_to(self) -> Iterable[str]:
        """The ids of other records that store a copy of its text."""
        return ()

    @classmethod
    def upgraded(cls, payload: Json, version: int) -> Json:
        """Converts a payload of `version` to the shape of the next version."""
        raise NotImplementedError


class Command(Payload):
    """An input that the gateway accepted, for the service `owner` to act on."""

    writers: ClassVar[tuple[ServiceName, ...]] = ("gateway",)
    owner: ClassVar[ServiceName]
    # Whether the caller waits for the owner's answer.
    answered: ClassVar[bool] = False

    # Both are set when the caller sent an Idempotency-Key.
    command_id: str | None = None
    fingerprint: SealedText = ""

    # A dropped repeat of the command may be in the log, with the same id and text.
    def copies(self) -> Iterable[str]:
        return filter(None, [self.command_id])

    def copied_to(self) -> Iterable[str]:
        return self.copies()


class Cause(NamedTuple):
    """The event that led to another, and the id of the chain that both belong to."""

    id: str
    correlation_id: str


P_co = TypeVar("P_co", bound=Payload, covariant=True)


@dataclass(slots=True)
class Event(Generic[P_co]):
    """A payload with its envelope: its id, place in the log, time and links to other events."""

    id: str
    mind: str
    source: str
    seq: int
    at: datetime
    payload: P_co
    correlation_id: str
    causation_id: str | None = None
    # The records that it is based on: the edges that "why" follows.
    parents: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    # The events that its sealed text came from.
    derived_from: tuple[str, ...] = ()
    salience: float = 0.5
    confidence: float = 1.0
    valence: float | None = None
    arousal: float | None = None
    metadata: Json = field(default_factory=dict)
    # Whether a redaction has erased its sealed text.
    erased: bool = False
    # How far its writer's wall clock was behind `at`.
    lag: timedelta = NO_LAG

    @property
    def wall_at(self) -> datetime:
        return self.at - self.lag

    @property
    def cause(self) -> Cause:
        """This event, as the cause of another."""
        return Cause(self.id, self.correlation_id)

    @property
    def record_id(self) -> str:
        named = self.payload.record_field
        return getattr(self.payload, named) if named else self.id

    def as_json(self) -> Json:
        """The stored form. The API shows the same, once its times are converted to wall time."""
        payload = self.payload
        return {
            "id": self.id,
            "seq": self.seq,
            "mind": self.mind,
            "type": payload.event_type,
            "version": payload.version,
            "category": payload.category,
            "source": self.source,
            "at": self.at.isoformat().replace("+00:00", "Z"),
            "summary": payload.describe(),
            "causation_id": self.causation_id,
            "correlation_id": self.correlation_id,
            "parents": self.parents,
            "evidence": self.evidence,
            "derived_from": self.derived_from,
            "salience": self.salience,
            "confidence": self.confidence,
            "valence": self.valence,
            "arousal": self.arousal,
            "metadata": self.metadata,
            "redacted": self.erased,
            "payload": payload.model_dump(mode="json"),
            **lag_field(self.lag),
        }


def lag_field(lag: timedelta) -> Json:
    return {"lag_s": lag.total_seconds()} if lag else {}


def lag_in(fields: Json) -> timedelta:
    return timedelta(seconds=fields["lag_s"]) if "lag_s" in fields else NO_LAG


def read_payload(event_type: str, version: int, payload: Json) -> Payload:
    model = EVENT_TYPES.get(event_type)
    if model is None or version > model.version:
        raise TooNew(f"version {version} of the event {event_type}")
    for older in range(version, model.version):
        # An imported file may hold anything. Validation then says what is wrong with it.
        with suppress(LookupError, TypeError, AttributeError, ValueError):
            payload = model.upgraded(payload, older)
    valid: Payload = model.__pydantic_validator__.validate_python(payload)
    return valid


def read_event(
    entry: Json, mind: str, source: str, seq: int, at: datetime, lag: timedelta
) -> Event[Payload]:
    # Positional arguments take half the time of keywords.
    return Event(
        entry["id"],
        mind,
        source,
        seq,
        at,
        read_payload(entry["type"], entry["version"], entry["payload"]),
        entry["correlation_id"],
        entry.get("causation_id"),
        tuple(entry.get("parents", ())),
        tuple(entry.get("evidence", ())),
        tuple(entry.get("derived_from", ())),
        entry.get("salience", 0.5),
        entry.get("confidence", 1.0),
        entry.get("valence"),
        entry.get("arousal"),
        entry.get("metadata") or {},
        entry.get("redacted", False),
        lag,
    )


def event_from_json(shown: Json | Event[Payload]) -> Event[Payload]:
    if isinstance(shown, Event):
        return shown
    at = datetime.fromisoformat(shown["at"])
    return read_event(shown, shown["mind"], shown["source"], shown["seq"], at, lag_in(shown))


# An event as a field of a record.
KeptEvent = Annotated[
    Event[Any], PlainValidator(event_from_json), PlainSerializer(Event.as_json, return_type=Any)
]
