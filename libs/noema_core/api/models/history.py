"""A mind's past."""

from datetime import datetime
from typing import Any

from noema_core.api.models.base import Model, Record, Resource
from noema_core.base.values import Json


class Event(Model):
    """An entry in a mind's timeline."""

    id: str
    seq: int
    mind: str
    type: str
    version: int
    category: str
    source: str
    at: datetime
    summary: str
    causation_id: str | None
    correlation_id: str
    parents: list[str]
    redacted: bool
    payload: Json
    evidence: list[str] = []
    derived_from: list[str] = []
    salience: float = 0.5
    confidence: float = 1.0
    valence: float | None = None
    arousal: float | None = None
    metadata: Json = {}


EVENTS = Resource(
    "events",
    Event,
    "snapshot",
    "event",
    filters=(
        *("type", "category", "causation_id", "correlation_id"),
        *("parent", "record", "channel", "trust", "q"),
    ),
    key_filter="record",
    inner="event",
)


class LinkEvent(Model):
    """One event of a record in an explanation."""

    id: str
    summary: str
    seq: int
    at: datetime
    parents: list[str]


class Link(Model):
    """A record in an explanation. `at` is when it began."""

    kind: str
    id: str
    summary: str
    seq: int
    at: datetime
    parents: list[str]
    events: list[LinkEvent] = []
    more_events: int = 0


class Why(Model):
    """The records that one rests on, and what the log does not hold."""

    chain: list[Link]
    not_recorded: list[str]


class ArchivedPart(Model):
    """One service's part of a snapshot's archive."""

    records: int
    checksum: str


class Snapshot(Record):
    """A named position in a mind's history."""

    seq: int
    events: int
    checksum: str
    label: str
    by: str
    # The build, format, prompts and rules that the mind ran on.
    identity: Json = {}
    # By service. Only the answer to taking the snapshot has it.
    archive: dict[str, ArchivedPart] | None = None


SNAPSHOTS = Resource("snapshots", Snapshot, "snapshot", "snapshot", filters=("label",))


class HeldBelief(Model):
    """A belief as one of two compared minds holds it."""

    id: str
    status: str
    score: float
    proposition: str = ""
    kind: str = ""


class BeliefDifference(Model):
    """A belief that differs between two minds, or that only one of them has."""

    proposition: str
    difference: str
    mind: HeldBelief | None
    other: HeldBelief | None


class HeldRecord(Model):
    """An incident, action, rule or commitment as one side has it. A rule has no `id`."""

    id: str | None
    state: str


class Difference(Model):
    """A record that differs between the two sides, or that only one of them has."""

    summary: str
    difference: str
    mind: HeldRecord | None
    other: HeldRecord | None


class Differences(Model):
    """How the records of one kind differ. `items` has the latest."""

    same: int
    different: int
    items: list[Difference]


COMPARED_KINDS = ("incidents", "actions", "rules", "commitments")


class Comparison(Model):
    """A page of the beliefs that differ. The first page also has the other kinds."""

    mind: str
    other: str
    same: int
    # On all pages.
    different: int | None = None
    items: list[BeliefDifference]
    next: str | None = None
    incidents: Differences | None = None
    actions: Differences | None = None
    rules: Differences | None = None
    commitments: Differences | None = None


class BuildDifference(Model):
    """Something that differs between the build that recorded a history and this one."""

    field: str
    recorded: Any
    now: Any


class FieldDifference(Model):
    """A field of an event that a replay gave another value."""

    field: str
    recorded: Any
    replayed: Any


class Divergence(Model):
    """An event that a replay did not reproduce."""

    service: str
    seq: int
    event_id: str
    type: str
    fields: list[FieldDifference]
    at: datetime | None = None


class Approximation(Model):
    """A model's recorded answer, and its live answer to the changed request."""

    seq: int
    recorded: Any
    live: Any


class Replay(Model):
    """The result of making a mind's recorded decisions again."""

    compatibility: str
    events: int
    steps: dict[str, int]
    differences: list[BuildDifference]
    first_divergence: Divergence | None
    first_older_build: Divergence | None = None
    unattributed: int = 0
    first_unattributed: Divergence | None = None
    approximations: list[Approximation]


class Affected(Model):
    """An event that a redaction would erase."""

    mind: str
    id: str
    type: str
    summary: str


class Untouched(Model):
    """An event or token that matches a redaction and is not erased."""

    mind: str
    id: str
    type: str
    because: str


class SuggestedRedaction(Model):
    """A further redaction: of another spelling, another mind, or a record's source message."""

    mind: str
    kind: str
    aim: str
    events: int


class RedactionProgress(Model):
    """The answer to a redaction. A dry run has `items`, and a real one a Redaction's fields.

    `suggestions` is None if they were not looked for.
    """

    status: str
    id: str | None = None
    events: int | None = None
    minds: list[str] = []
    shared_with: list[str] = []
    items: list[Affected] = []
    preview: str | None = None
    suggestions: list[SuggestedRedaction] | None = None
    tokens: int = 0
    # Metric series whose latest sample, which no log holds, was dropped.
    samples: int = 0
    untouched: list[Untouched] = []
    waiting_for: list[str] = []
    waiting_in: list[str] = []
    by_type: dict[str, int] = {}
    command_id: str | None = None
    mind: str | None = None
    created_at: datetime | None = None
    kind: str | None = None
    by: str | None = None
    reason: str | None = None
    asked_in: str | None = None
    hashes: dict[str, str] = {}
    completed_at: datetime | None = None


class Redaction(Record):
    """An erasure. While it is running, it names the services and minds that it waits for."""

    status: str
    kind: str
    by: str
    reason: str
    events: int | None
    minds: list[str]
    asked_in: str | None = None
    shared_with: list[str] = []
    untouched: list[Untouched]
    completed_at: datetime | None
    waiting_for: list[str] = []
    waiting_in: list[str] = []
    hashes: dict[str, str] = {}


REDACTIONS = Resource(
    "redactions",
    Redaction,
    "snapshot",
    "redaction",
    filters=("status",),
    live_statuses=("running",),
)
