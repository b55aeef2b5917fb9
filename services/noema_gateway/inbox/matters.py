"""Groups the outlines of open records into matters, each of which is one item of the inbox."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from noema_core.base.values import Json
from noema_core.domain.alerts.severity import CRITICAL, HIGH, INFO, rank_of

State = Literal["approval", "escalated", "grant_request", "proposal", "taken", "working"]
# Among matters of one severity, in this order: a decision holds up a fix, and may expire.
STATES: tuple[State, ...] = (
    *("approval", "escalated", "grant_request", "proposal"),
    *("taken", "working"),
)
NEEDING_A_PERSON = STATES[:4]
# A storm has thousands of records and a few spellings.
_rank = lru_cache(rank_of)


class Outlines(NamedTuple):
    """The outlines of each kind of open record."""

    incidents: list[Json]
    approvals: list[Json]
    grant_requests: list[Json]
    proposals: list[Json]


class Urgency(NamedTuple):
    """Sorts the most urgent first: by severity, then priority, then age."""

    minus_rank: int
    minus_priority: float
    created_at: str


def _graded(outline: Json) -> Json:
    """An approval is as severe as its incident was when it asked."""
    return outline.get("facts") or outline


def urgency(outline: Json) -> Urgency:
    graded = _graded(outline)
    rank, priority = _rank(graded.get("severity", "")), graded.get("priority", 0.5)
    # Without its Z, a whole second sorts before that second's fractions.
    return Urgency(-rank, -priority, outline["created_at"].removesuffix("Z"))


def likeness(approval: Json) -> tuple[object, ...]:
    """Like approvals have one mind, capability, rule and risk, and incidents of one severity."""
    asked = (approval[name] for name in ("mind", "capability", "rule", "risk"))
    return *asked, _rank(_graded(approval).get("severity", ""))


@dataclass
class Matter:
    """Open records that one person would deal with at once. The most urgent of each are first."""

    kind: str
    # The incidents of an outage, or the one record of any other kind.
    members: list[Json]
    approvals: list[Json] = field(default_factory=list)

    @property
    def lead(self) -> Json:
        return self.members[0]

    @property
    def id(self) -> str:
        return str(self.lead["outage_id" if self.kind == "outage" else "id"])

    @property
    def incidents(self) -> list[Json]:
        return self.members if self.kind in ("outage", "incident") else []

    @property
    def severity(self) -> str:
        return str(_graded(self.lead).get("severity", ""))

    @cached_property
    def rank(self) -> int:
        return INFO - 1 if self.kind == "proposal" else _rank(self.severity)

    @property
    def is_critical(self) -> bool:
        return self.rank == CRITICAL

    @property
    def since(self) -> str:
        return str(min(each["created_at"] for each in self.members))

    @cached_property
    def state(self) -> State:
        if self.approvals:
            return "approval"
        if self.kind in ("grant_request", "proposal"):
            return "proposal" if self.kind == "proposal" else "grant_request"
        untaken = [each["status"] for each in self.members if not each.get("acknowledged_at")]
        if "escalated" in untaken:
            return "escalated"
        return "taken" if len(untaken) < len(self.members) else "working"

    def order(self) -> tuple[object, ...]:
        """A critical matter that is in hand still comes before a storm of lesser ones."""
        state, rank = self.state, self.rank
        if state in NEEDING_A_PERSON:
            tier = 0 if rank >= HIGH else 2
        else:
            tier = 1 if rank == CRITICAL else 3
        return tier, -rank, STATES.index(state), *urgency(self.lead)[1:], self.lead["mind"]

    def has_any(self, records: set[tuple[str, str]]) -> bool:
        return any((e["mind"], e["id"]) in records for e in (*self.members, *self.approvals))


def _outages(incidents: Iterable[Json]) -> list[Matter]:
    found: dict[tuple[str, str], Matter] = {}
    for each in incidents:
        key = each["mind"], each.get("outage_id") or each["id"]
        if matter := found.get(key):
            matter.kind = "outage"
            matter.members.append(each)
        else:
            found[key] = Matter("incident", [each])
    return [*found.values()]


def group(outlines: Outlines) -> list[Matter]:
    """The most urgent first. An approval whose incident was not read stands by itself."""
    matters = _outages(sorted(outlines.incidents, key=urgency))
    matter_of = {(each["mind"], each["id"]): one for one in matters for each in one.members}
    for each in sorted(outlines.approvals, key=urgency):
        if matter := matter_of.get((each["mind"], _graded(each).get("incident_id"))):
            matter.approvals.append(each)
        else:
            matters.append(Matter("approval", [each], [each]))
    matters += [Matter("grant_request", [each]) for each in outlines.grant_requests]
    matters += [Matter("proposal", [each]) for each in outlines.proposals]
    return sorted(matters, key=Matter.order)
