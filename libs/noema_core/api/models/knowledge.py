"""What a mind has read, believes, remembers and expects."""

from datetime import datetime
from typing import Generic

from pydantic import Field

from noema_core.api.models.base import M, Model, Page, Record, Resource
from noema_core.base.values import Json


class Assertion(Record):
    """Something that an observation says."""

    observation_id: str
    proposition: str
    attributed_to: str
    stance: str
    negated: bool
    hypothetical: bool
    reported: bool
    quoted: bool
    confidence: float
    trust: str
    occurred_at: datetime
    claim: Json | None = None
    read_by: str | None = None


ASSERTIONS = Resource(
    "assertions",
    Assertion,
    "perception",
    "assertion",
    filters=("observation", "stance", "attributed_to"),
    key_filter="observation",
)


class Entity(Record):
    """A person or thing that the mind has heard of."""

    name: str
    kind: str
    status: str
    merged_into: str | None


ENTITIES = Resource("entities", Entity, "perception", "entity", filters=("name", "kind", "status"))


class Document(Record):
    """A document that the mind has read, in parts."""

    source: str
    title: str
    digest: str
    parts: int
    complete: bool


DOCUMENTS = Resource("documents", Document, "perception", "document", filters=("source",))


class Evidence(Model):
    """One piece of evidence for or against a belief."""

    source_id: str
    observation_id: str | None
    family: str
    direction: str
    weight: float
    credibility: float
    trust: str
    status: str
    at: datetime
    memory_ids: list[str] = []
    via: str | None = None
    derivation: str = ""
    kind: str = ""
    doubt: bool = False


class Breakdown(Model):
    """The arithmetic of a belief's score."""

    prior: float
    families_for: dict[str, float]
    families_against: dict[str, float]
    diversity: float
    score: float
    trusted_score: float | None = None
    status: str = ""


class BeliefVersion(Model):
    """A belief as it was after one change. `id` is the belief's."""

    id: str
    proposition: str
    subject: str
    predicate: str
    value: str
    labels: dict[str, str]
    kind: str
    scope: str
    status: str
    score: float
    valid_from: datetime
    valid_to: datetime | None
    superseded_by: str | None
    version: int
    updated_at: datetime
    evidence: list[Evidence]
    breakdown: Breakdown
    alternatives: list[str] = []


BELIEF_VERSIONS = Resource(
    "belief-versions",
    BeliefVersion,
    "cognition",
    "belief_version",
    filters=("belief",),
    key_filter="belief",
    inner="belief",
)


class Belief(BeliefVersion, Record):
    """A proposition, with its evidence and score."""

    rivals: list[str]
    family_names: dict[str, str] = {}
    calibrated: float | None = None


BELIEFS = Resource(
    "beliefs",
    Belief,
    "cognition",
    "belief",
    filters=("status", "subject", "predicate", "value", "kind", "about", "superseded_by"),
    time_filters=("valid_at", "known_at"),
)


class Correction(Model):
    """An operator's correction. `target` is the corrected belief, memory or entity."""

    id: str
    action: str
    target: Json


class EdgeSource(Model):
    """Who or what supports an edge, and when it last showed it."""

    name: str
    seen_at: datetime


class MapEdge(Record):
    """`subject` needs `target`. `id` is the belief's, and only a `trusted` edge holds a write."""

    subject: str
    target: str
    kind: str
    cluster: str
    subject_namespace: str
    target_namespace: str
    trusted: bool
    status: str
    score: float
    sources: list[EdgeSource]
    seen_at: datetime


MAP = Resource("map", MapEdge, "cognition", "map_entry", filters=("subject", "target", "kind"))


class Contradiction(Record):
    """Beliefs that cannot all be true."""

    status: str
    belief_ids: list[str]


CONTRADICTIONS = Resource(
    "contradictions",
    Contradiction,
    "cognition",
    "contradiction",
    filters=("status",),
    live_statuses=("open",),
)


class Reliability(Record):
    """How often a family of sources has been right about a subject."""

    family: str
    subject: str
    right: int
    outcomes: int


RELIABILITY = Resource(
    "reliability", Reliability, "cognition", "reliability", filters=("family", "subject")
)


class Memory(Record):
    """A memory. One that a search found has a `score`, its `terms` and `relevant`."""

    kind: str
    status: str
    content: str
    actor: str
    trust: str
    observation_id: str | None
    occurred_at: datetime
    importance: float
    epistemic_kind: str = ""
    channel: str = ""
    salience: float | None = None
    credibility: float | None = None
    asks: bool = False
    derived_from: list[str] = []
    activation: float | None = None
    score: float | None = None
    terms: dict[str, float] | None = None
    relevant: bool | None = None


class SearchPage(Page[M], Generic[M]):
    """A page of a list that can be searched. For a search, `retrieval` says how it ranked."""

    retrieval: Json | None = None


MEMORIES = Resource(
    "memories",
    Memory,
    "cognition",
    "memory",
    filters=("q", "kind", "status", "observation"),
    key_filter="observation",
    page=SearchPage,
)


class Relation(Record):
    """A link between two records."""

    source_id: str
    relation: str
    target_id: str
    weight: float
    by_operator: bool = False


RELATIONS = Resource(
    "relations",
    Relation,
    "cognition",
    "relation",
    filters=("source_id", "relation", "target_id"),
    key_filter="source_id",
)


class RelationReceipt(Model):
    """A relation that an operator stated. `id` is the command's."""

    id: str
    source_id: str
    relation: str
    target_id: str


class Goal(Record):
    """Something that the mind works towards."""

    title: str
    subject: str
    status: str
    priority: float
    progress: float
    parent_id: str | None
    blocked_by: list[str]
    criteria: Json | None = None


GOALS = Resource(
    "goals",
    Goal,
    "cognition",
    "goal",
    filters=("status", "parent_id"),
    live_statuses=("active", "blocked", "stalled"),
)


class Prediction(Record):
    """Something that the mind expects by a deadline."""

    subject: str
    status: str
    confidence: float
    criteria: Json
    deadline: datetime
    belief_id: str | None


PREDICTIONS = Resource(
    "predictions",
    Prediction,
    "cognition",
    "prediction",
    filters=("status", "subject"),
    live_statuses=("open",),
)


class Band(Model):
    """The decided predictions whose confidence lay in one range."""

    lowest: float = Field(alias="from")
    highest: float = Field(alias="to")
    decided: int
    mean_confidence: float | None
    confirmed_share: float | None


class Calibration(Model):
    """How well the confidence of a mind's predictions matched their outcomes."""

    decided: int
    brier_score: float | None
    bands: list[Band]


class Metric(Record):
    """The latest sample of one metric series."""

    metric: str
    labels: dict[str, str]
    value: float
    unit: str
    at: datetime


METRICS = Resource("metrics", Metric, "cognition", "metric", filters=("metric",))
