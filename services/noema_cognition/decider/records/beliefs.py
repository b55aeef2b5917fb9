import re
from collections.abc import Collection, Hashable
from datetime import datetime
from typing import Literal, NamedTuple

from noema_core.base.names import derive_id
from noema_core.base.values import TRUST_ORDER, Trust
from noema_core.decider.records import ClosedRecord, Record
from noema_core.events import assertions, beliefs, perception
from noema_core.events.envelope import Cause

_MAX_WORDS_TAGGED = 6
OWNERSHIP = re.compile(
    r"\b(?:own(?:s|ed|ers?)?|maintain\w*|responsible|belongs?|manage[sd]?|in charge|contact"
    r"|looks? after|looked after|takes? care|run by|supported by"
    r"|(?:handed|took|taken) over)\b",
    re.IGNORECASE,
)


class StateReport(NamedTuple):
    """A report that a state does or does not hold, reduced to what `timeline.py` compares."""

    value: str
    holds: bool
    people: tuple[str, ...]
    direct: bool
    at: datetime
    memory_ids: tuple[str, ...]


class Belief(Record):
    """A claim that the mind has evidence on, with its score and status."""

    proposition: str
    subject: str
    predicate: str
    value: str
    claim: assertions.Claim
    # For an alert: the id of its label set, and the labels.
    series: str | None = None
    labels: dict[str, str] = {}
    kind: beliefs.EpistemicKind
    scope: perception.Scope
    status: beliefs.BeliefStatus
    score: float
    valid_from: datetime
    valid_to: datetime | None = None
    superseded_by: str | None = None
    version: int = 1
    updated_at: datetime
    alternatives: tuple[str, ...] = ()
    evidence: tuple[beliefs.Evidence, ...]
    breakdown: beliefs.Breakdown
    # Reports inherited from the beliefs that it replaced, so that a late report is still overtaken.
    echoes: tuple[StateReport, ...] = ()
    # The families that its latest correction found right or wrong, in case that is reversed.
    verdicts: tuple[tuple[str, bool], ...] = ()
    # Set while its score needs recomputing: the event that made it stale.
    stale_because: Cause | None = None

    @property
    def live(self) -> bool:
        return self.status != "superseded"

    @property
    def key(self) -> str:
        return derive_id(self.claim.subject)

    @property
    def tags(self) -> tuple[Hashable, ...]:
        subject, predicate, value = self.claim.subject, self.claim.predicate, self.claim.value
        return (
            ("value", value),
            ("series", self.series) if self.series else ("claim", subject, predicate, value),
            ("rivals", subject, predicate) if self.claim.exclusive and not self.series else None,
            "unsure" if self.status in ("contested", "hypothesis", "unknown") else None,
            "tentative" if self.status == "tentative" else None,
            "hypothesis" if self.kind == "hypothesis" else None,
            *(("inferred from", p.source_id) for p in self._inferred),
            "ownership" if self.is_ownership else None,
            "marked wrong" if not self.series and self.pinned else None,
            "stale" if self.stale_because else None,
            *(("word", word) for word in f"{subject} {predicate}".split()[:_MAX_WORDS_TAGGED]),
        )

    @property
    def is_ownership(self) -> bool:
        """Whether it says who looks after something."""
        return not self.series and bool(OWNERSHIP.search(self.proposition))

    @property
    def _inferred(self) -> list[beliefs.Evidence]:
        pieces = self.standing if self.claim.kind == "hypothesis" else ()
        return [piece for piece in pieces if piece.derivation == "inference"]

    @property
    def standing(self) -> list[beliefs.Evidence]:
        return [piece for piece in self.evidence if piece.status == "standing"]

    @property
    def support(self) -> list[beliefs.Evidence]:
        """The standing evidence for it, or none if an operator has pinned it as wrong."""
        return [] if self.pinned else [p for p in self.standing if p.direction == "for"]

    @property
    def is_taken_back(self) -> bool:
        """Whether all that was said for it has been corrected or retracted."""
        return {p.status for p in self.evidence if p.direction == "for"} == {"retracted"}

    @property
    def corrected(self) -> bool:
        return any(piece.derivation == "operator" for piece in self.standing)

    @property
    def pinned(self) -> bool:
        return any((p.derivation, p.direction) == ("operator", "against") for p in self.standing)

    @property
    def vouched_for(self) -> bool:
        """Whether a source above low trust has spoken of it, other than to mark it as wrong."""
        return any(
            piece.trust != "low" and (piece.direction == "for" or piece.derivation != "operator")
            for piece in self.evidence
        )

    @property
    def trust(self) -> Trust:
        """The highest trust among its supporting evidence, preferring evidence that stands."""
        told = [piece for piece in self.evidence if piece.direction == "for"]
        standing = [piece for piece in told if piece.status == "standing"]
        return max((p.trust for p in standing or told), key=TRUST_ORDER.index, default="low")

    @property
    def latest_reading(self) -> beliefs.Evidence | None:
        """The last tool result that supports it."""
        return next((p for p in reversed(self.support) if p.derivation == "external"), None)

    def with_overtaken(self, source_ids: Collection[str]) -> "Belief":
        if not source_ids:
            return self
        marked = (
            p.but(status="superseded") if p.source_id in source_ids else p for p in self.evidence
        )
        return self.but(evidence=tuple(marked))

    def evidence_without(self, memory_ids: set[str]) -> tuple[beliefs.Evidence, ...]:
        """Its evidence, with each piece based on one of these memories marked as retracted."""
        return tuple(
            piece if memory_ids.isdisjoint(piece.memory_ids) else piece.but(status="retracted")
            for piece in self.evidence
        )


class BeliefVersion(ClosedRecord, key="belief.id"):
    """A full copy of a belief as it was after one change."""

    belief: Belief


def version_id(belief_id: str, version: int) -> str:
    return f"{belief_id}-{version}"


class Contradiction(Record, live=("open",)):
    """Rival beliefs that each have support, or one belief that is contested."""

    status: Literal["open", "resolved"] = "open"
    belief_ids: tuple[str, ...]
    # When to warn about it next. None if all its beliefs are low-trust.
    warn_at: datetime | None
    warned: bool = False
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (*self.belief_ids, "watched" if self.warn_at else None)


class Reliability(Record):
    """How often one family turned out right about one subject."""

    family: str
    subject: str
    right: int = 0
    outcomes: int = 0

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (("family", self.family),)


class Alias(Record):
    """A name that an operator has merged with others. Its id is the entity's."""

    name: str
    group: str
    # If set, this is instead the name on an operator's token, and its id is the token's.
    token: bool = False

    @property
    def tags(self) -> tuple[Hashable, ...]:
        if self.token:
            return (("token", self.name),)
        return (("name", self.name), ("group", self.group))


class ForbiddenClaim(Record):
    """An inference that may not be drawn again. Its id is that of the belief that drew it."""

    claim: assertions.Claim

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return ((self.claim.subject, self.claim.predicate, self.claim.value),)


class ChangeOfMind(Record):
    """A belief that was given up, and what replaced it. Its id is the old belief's."""

    was: str
    now: str
    now_id: str | None
