from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.decider.records import Record
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import WARNING
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.domain.definition.scoring import Formula
from noema_core.events.beliefs import BeliefStatus, EpistemicKind
from noema_core.events.envelope import Cause
from noema_core.events.wants import WantOrigin


class Want(Record, live=("active",)):
    """Something that the mind is inclined to do. It may become an intention."""

    status: Literal["active", "satisfied", "closed", "expired"] = "active"
    origin: WantOrigin
    subject: str
    means: tuple[RunbookStep, ...]
    strength: float
    urgency: float
    terms: dict[str, float]
    commitment_id: str | None
    commitment_weight: float
    incident_id: str | None
    goal_id: str | None
    goal_priority: float
    contradiction_id: str | None
    observation_id: str | None
    operator_asked: bool
    suggested_for: Place | None = None
    proposed_by: str | None = None
    # The highest severity rank that its incident has had. An operator's order ranks as critical.
    rank: int = WARNING
    reinforced_at: datetime
    times_suppressed: int = 0
    intention_id: str | None = None
    stage: Literal["unattended", "attended", "awaits_place", "decided"] = "unattended"
    # The cycle that admitted the thought of deciding on it.
    attention_id: str | None = None
    cause: Cause

    @property
    def key(self) -> str | None:
        return self.stage if self.live else None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        # An incident's want does not fade, expire or count towards the limit on wants.
        suggested = "suggested" if self.suggested_for else None
        fading, ranked = None if self.incident_id else "fading", (self.stage, self.rank)
        return (fading, ranked, ("asked", self.observation_id), suggested)

    @property
    def precedence(self) -> tuple[int, float]:
        return -self.rank, -self.strength

    @property
    def is_own(self) -> bool:
        return self.origin in ("prediction_error", "contradiction", "stalled_goal", "dream")


class Suggestion(Record, key="place.key"):
    """A fix that a diagnosis suggested, kept so that it is not repeated. Its id is the want's."""

    capability: str
    place: Place
    incident_id: str
    outage_id: str | None
    # When it was made, or last answered.
    at: datetime
    # Whether it was taken back before anyone had answered it.
    withdrawn: bool = False


class KnownBelief(Record):
    """The fields of a live belief that volition needs."""

    subject: str
    predicates: tuple[str, ...]
    value: str
    kind: EpistemicKind
    status: BeliefStatus
    score: float
    trusted_score: float
    # The mind's threshold for "likely" when the belief was scored.
    likely_from: float = Formula().likely
    # Whether evidence above low trust supports it, and whether any opposes it.
    trusted: bool
    opposed: bool
    is_alert: bool
    # Whether the map's own sources support it. Such a belief is no trouble, and triggers nothing.
    mapped: bool = False
    # The latest observation that supported it.
    observation_id: str | None

    @property
    def tags(self) -> tuple[Hashable, ...]:
        supported = "supported" if self.trusted and self.trusted_score > 0.5 else None
        about = None if self.mapped else ("about", self.subject)
        return (about, "likely" if self.likely else None, supported)

    @property
    def likely(self) -> bool:
        """Ignores low-trust evidence."""
        firm = self.status in ("likely", "accepted")
        vouched = self.trusted and not self.mapped
        return vouched and firm and self.trusted_score >= self.likely_from


class KnownGoal(Record):
    """The fields of an open goal that volition needs."""

    title: str
    subject: str
    priority: float
    own: bool


class Prediction(Record):
    """The subject of an open prediction."""

    subject: str


class Drives(Record):
    """The drive levels from cognition's latest cycle."""

    levels: dict[str, float]
    at: datetime
