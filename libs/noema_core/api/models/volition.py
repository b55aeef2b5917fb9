"""What a mind owes, wants and sets out to do."""

from datetime import datetime

from noema_core.api.models.alerts import AlertFacts, ModelConclusion
from noema_core.api.models.base import Model, Record, Resource
from noema_core.base.values import Json


class Commitment(Record):
    """Something that the mind must do, or must refrain from."""

    name: str
    kind: str
    polarity: str
    status: str
    weight: float
    terms: Json
    next_due_at: datetime | None
    expires_at: datetime | None = None
    given_id: str | None = None
    promised_in: str | None = None
    lifted: bool = False


COMMITMENTS = Resource(
    "commitments",
    Commitment,
    "volition",
    "commitment",
    filters=("status", "kind"),
    live_statuses=("active",),
)


class Attempt(Model):
    """An action that was tried. `helped` is null unless known. `seen` is what followed."""

    request_id: str
    action: str
    outcome: str
    decided_by: str | None
    helped: bool | None
    seen: str = ""


class Clearing(Model):
    """How the last of an incident's alerts ended.

    `at` is the sender's time. `no_recovery` says why the ending was no recovery, and `after` names
    another change that may explain it.
    """

    at: datetime
    heard_at: datetime
    no_recovery: str = ""
    after: str = ""
    after_id: str | None = None


class Incident(Record):
    """An incident, with its most severe `alerts`. `occurrence` counts its starts in an hour."""

    status: str
    origin: str
    subject: str
    subject_kind: str = "service"
    severity: str = ""
    priority: float = 0.5
    alerts: list[AlertFacts] = []
    more_alerts: int = 0
    changes: list[str] = []
    occurrence: int = 1
    cleared: Clearing | None = None
    labels: dict[str, str]
    responsibility: str
    seen: str
    reason: str | None
    want_id: str | None
    commitment_id: str | None = None
    belief_ids: list[str] = []
    outage_id: str | None = None
    # Why its write is held back, while it is.
    held: str | None = None
    route: str | None = None
    notices: int = 0
    # When it counts as stalled or, once it is escalated, when people are notified again.
    notice_at: datetime | None = None
    attempts: list[Attempt]
    findings: list[str]
    model_conclusion: ModelConclusion | None = None
    opened_at: datetime
    escalated_at: datetime | None
    acknowledged_at: datetime | None
    acknowledged_by: str | None
    closed_at: datetime | None
    # Such as "a fork of atlas", if its mind began from another.
    mind_origin: str | None = None


INCIDENTS = Resource(
    "incidents",
    Incident,
    "volition",
    "incident",
    filters=("status", "subject", "origin", "outage_id", "q"),
    searched=("subject", "seen", "labels", "alerts", "reason", "responsibility", "acknowledged_by"),
    live_statuses=("open", "escalated"),
    across_minds=True,
)


class Activity(Record):
    """Something that a person did about an incident or an outage, whose id is `about_id`.

    `kind` is acknowledged, handed_over, note, closed, or close_deferred if it could not end yet.
    With the `about_id` "mind", it is paused or resumed.
    """

    about_id: str
    kind: str
    by: str
    to: str
    note: str
    summary: str


ACTIVITY = Resource(
    "activity", Activity, "volition", "activity", filters=("about_id",), key_filter="about_id"
)


class Silence(Record):
    """A period in which the mind ignores what matches."""

    status: str
    subject: str
    until: datetime
    by: str
    reason: str
    count: int
    silenced: list[str]
    match: Json = {}


SILENCES = Resource(
    "silences", Silence, "volition", "silence", filters=("status",), live_statuses=("active",)
)


class Want(Record):
    """An outcome that the mind desires, and may form an intention for."""

    status: str
    origin: str
    subject: str
    strength: float
    urgency: float
    terms: dict[str, float]
    commitment_id: str | None
    incident_id: str | None
    intention_id: str | None
    goal_id: str | None = None
    observation_id: str | None = None
    means: list[Json] = []
    times_suppressed: int = 0


WANTS = Resource(
    "wants",
    Want,
    "volition",
    "want",
    filters=("status", "subject", "origin"),
    live_statuses=("active",),
)


class WantConflict(Record):
    """A want weighed against caution or a commitment."""

    status: str
    want_id: str
    against: str
    approach: float
    avoid: float
    rule: str
    resolution: str
    terms: dict[str, float] = {}


WANT_CONFLICTS = Resource(
    "want-conflicts", WantConflict, "volition", "conflict", filters=("want_id",)
)


class Decision(Record):
    """A decision to form an intention or to reconsider one."""

    status: str
    kind: str
    outcome: str
    reason: str
    want_id: str | None
    intention_id: str | None
    score: float | None
    terms: dict[str, float] = {}
    inputs: list[str] = []


DECISIONS = Resource("decisions", Decision, "volition", "decision", filters=("kind", "outcome"))


class Intention(Record):
    """An outcome that the mind has set out to bring about."""

    status: str
    outcome: str
    blocked_kind: str | None
    reason: str | None
    priority: float
    confidence: float
    want_id: str | None
    plan_id: str | None
    attempts: list[Attempt]
    findings: list[str]
    expects: str = ""
    blocked_until: datetime | None = None
    parent_id: str | None = None
    commitment_id: str | None = None
    goal_id: str | None = None
    belief_ids: list[str] = []
    needs_approval: bool = False
    invocations: int = 0
    approvals_expired: int = 0
    replans: int = 0
    # Whether it is suspended only until other work ends, and so cannot be resumed.
    awaits_place: bool = False


INTENTIONS = Resource(
    "intentions",
    Intention,
    "volition",
    "intention",
    filters=("status", "blocked_kind"),
    live_statuses=("proposed", "active", "blocked", "suspended"),
)


class Step(Model):
    """A step of a plan. `after` has the indexes of the steps that it waits for."""

    kind: str
    after: list[int]
    capability: str
    target: str
    parameters: Json
    expectation: Json | None = None
    checks: str = "outcome"
    period: str | None = None
    optional: bool = False
    guarded: Json | None = None
    aimed_by: Json | None = None
    on_failure: list[Json] = []


class Plan(Record):
    """The steps towards an intention, with the result of each so far."""

    status: str
    intention_id: str
    revision: int
    strategy: str
    steps: list[Step]
    needs_approval: bool
    results: list[str] = []
    alternatives: list[str] = []
    assumptions: list[Json] = []
    budget: int = 0


PLANS = Resource(
    "plans", Plan, "volition", "plan", filters=("status", "intention_id"), live_statuses=("active",)
)
