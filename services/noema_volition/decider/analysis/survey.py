"""Finds the failing dependencies that could explain an incident."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Literal, NamedTuple

from noema_core.decider.records import R, Table, by_age
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import HIGH, WARNING, rank_of
from noema_core.domain.alerts.subjects import SERVICE_KINDS
from noema_core.domain.diagnosis import EVIDENCE_CAPABILITIES, KUBERNETES_INSPECT
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.outages import HealthReading, Outage
from noema_volition.decider.records.walks import Dependency, Walk, direct_dependencies
from noema_volition.decider.state import Volition, VolitionContext

# A cause's alert may begin this long after its victim's, since rules wait for different times.
_MAX_LAG = timedelta(minutes=30)
# After this long, an alert is one that its dependants have been living with.
WARNING_EXPLAINS_FOR = timedelta(hours=1)
_SEVERE_EXPLAINS_FOR = timedelta(hours=6)
# The executor answers within two minutes, if it is running.
INVESTIGATION_TIMEOUT = timedelta(seconds=150)

TroubleState = Literal["alerting", "blamed", "recovering"]
_STATES: tuple[TroubleState, ...] = ("alerting", "blamed", "recovering")


class Onset(NamedTuple):
    """When a trouble began, and its severity's rank."""

    since: datetime
    rank: int

    def explains(self, other: "Onset") -> bool:
        if self.rank < min(WARNING, other.rank):
            return False
        lasts = _SEVERE_EXPLAINS_FOR if self.rank >= HIGH else WARNING_EXPLAINS_FOR
        return -_MAX_LAG <= other.since - self.since <= lasts


def onsets_of(incident: Incident) -> list[Onset]:
    onsets = [Onset(each.since, rank_of(each.severity)) for each in incident.alerts]
    return onsets or [Onset(incident.opened_at, WARNING)]


def began_at(incident: Incident) -> datetime:
    return min(incident.opened_at, *(each.since for each in onsets_of(incident)))


def walk_from(state: Volition, place: Place) -> Walk:
    return state.walks.of(state.edges, place)


def is_alerting(state: Volition, place: Place, since: datetime, besides: str = "") -> bool:
    """Whether it has an alert that is not much older than this time."""
    alarms = (
        each for key in place.lookups("alerting") for each in state.alarms.in_order(by_age, key)
    )
    return any(
        each.id != besides
        and each.facts
        and each.facts.since >= since - WARNING_EXPLAINS_FOR
        and any(map(place.matches, each.places))
        for each in alarms
    )


def latest_health(state: Volition, place: Place, since: datetime) -> HealthReading | None:
    read = (each for key in place.lookups("health") for each in state.health.find(key))
    fresh = (each for each in read if each.at >= since and each.place.matches(place))
    return max(fresh, key=lambda each: each.at, default=None)


def needs_of(state: Volition, place: Place) -> list[Place]:
    """Its direct dependencies. Those of a cycle that it is in count as its own."""
    mates = [e.place for e in walk_from(state, place) if walk_from(state, e.place).to(place)]
    inside = {each.key for each in (place, *mates)}
    direct = (pair for each in (place, *mates) for pair in direct_dependencies(state.edges, each))
    return [to for known, to in direct if to.key not in inside and known.edge.kind != "owned_by"]


def can_investigate(ctx: VolitionContext) -> bool:
    has_source = not ctx.global_state.capabilities.keys().isdisjoint(EVIDENCE_CAPABILITIES)
    return has_source and not ctx.state.sandboxed


def awaits_first_findings(ctx: VolitionContext, outage: Outage) -> bool:
    """Whether its first investigation is under way, or waits for its turn."""
    return outage.findings is None and outage.id in ctx.state.inquiries and can_investigate(ctx)


def is_unplaced(ctx: VolitionContext, outage: Outage, place: Place) -> bool:
    """Whether it is a workload whose nodes the outage's investigation has yet to put on the map."""
    state = ctx.state
    if state.sandboxed or KUBERNETES_INSPECT not in ctx.global_state.capabilities:
        return False
    direct = direct_dependencies(state.edges, place)
    mapped = {to.key for known, to in direct if known.edge.kind == "runs_on"}
    if outage.findings is None:
        return place.kind in SERVICE_KINDS and not mapped
    return not mapped.issuperset(outage.findings.nodes.get(place.key, ()))


@dataclass(frozen=True, slots=True)
class Trouble:
    """A dependency that is failing, or has only just cleared."""

    place: Place
    state: TroubleState
    # Its alert, its investigation or an operator's word, and the edges that lead to it.
    grounds: tuple[str, ...]
    # Whether it is in a cycle with the incident's subject.
    in_cycle: bool

    @property
    def description(self) -> str:
        states = {"blamed": "is the cause", "recovering": "has only just recovered"}
        return states.get(self.state, "is alerting")


class Survey:
    """What the map says of one incident now. It notes what it reads, for `state.to_regroup`."""

    def __init__(self, state: Volition, incident: Incident) -> None:
        assert incident.place
        self.state, self.incident, self.place = state, incident, incident.place
        self.outage = state.outages[incident.outage_id or ""]
        self.walk = walk_from(state, self.place)
        self._onsets = onsets_of(incident)
        self._note(("outage", self.outage.id))

    def _note(self, key: Hashable) -> None:
        self.state.to_regroup.note_read(self.incident.id, key)

    def _find(self, table: Table[R], index: str, place: Place) -> Iterator[R]:
        for key in place.lookups(index):
            self._note(key)
            yield from table.find(key)

    def _is_explained_by(self, onset: Onset) -> bool:
        return any(map(onset.explains, self._onsets))

    @cached_property
    def troubles(self) -> list[Trouble]:
        """Nearest first."""
        return [*filter(None, map(self._trouble_at, self.walk))]

    def _trouble_at(self, dependency: Dependency) -> Trouble | None:
        place = dependency.place
        for state, find in zip(_STATES, (self._alert, self._blame, self._recovery), strict=True):
            if found := find(place):
                in_cycle = walk_from(self.state, place).to(self.place) is not None
                return Trouble(found[0], state, (found[1], *dependency.edge_ids), in_cycle)
        return None

    def _alert(self, place: Place) -> tuple[Place, str] | None:
        for key in place.lookups("alerting"):
            for alarm in self.state.alarms.in_order(by_age, key):
                assert alarm.facts
                if self._is_explained_by(Onset(alarm.facts.since, alarm.rank)):
                    for named in filter(place.matches, alarm.places):
                        # While this one fires, the subject's later alerts make no difference.
                        self._note(("alarm", alarm.id))
                        return named, alarm.id
            self._note(key)
        return None

    def _blame(self, place: Place) -> tuple[Place, str] | None:
        outage = self.blaming(place)
        verdict = outage.verdict if outage else None
        return (verdict.place, verdict.source_id) if verdict else None

    def blaming(self, place: Place) -> Outage | None:
        for outage in self._find(self.state.outages, "blamed", place):
            overlaps = outage is self.outage or self._is_explained_by(Onset(outage.since, HIGH))
            if overlaps and outage.blamed and outage.blamed.matches(place):
                return outage
        return None

    def _recovery(self, place: Place) -> tuple[Place, str] | None:
        for each in self._find(self.state.recoveries, "recovering", place):
            overlaps = began_at(self.incident) <= each.cleared_at and each.place.matches(place)
            if overlaps and self._is_explained_by(Onset(each.since, each.rank)):
                return each.place, each.source_id
        return None

    @cached_property
    def roots(self) -> list[Trouble]:
        """The troubles that no deeper one explains. Empty if the incident's own is the deepest."""
        outside = [each for each in self.troubles if not each.in_cycle]
        deepest = [each for each in outside if not self._has_deeper(each.place, outside)]
        return deepest or outside

    def _has_deeper(self, place: Place, troubles: list[Trouble]) -> bool:
        return any(self.is_deeper(each.place, than=place) for each in reversed(troubles))

    def is_deeper(self, place: Place, *, than: Place) -> bool:
        state = self.state
        return bool(walk_from(state, than).to(place)) and not walk_from(state, place).to(than)

    def incidents_at(self, place: Place) -> list[Incident]:
        self._note(("at", place.address))
        return self.state.incidents.find(("at", place.address))

    def home_of(self, place: Place) -> Outage | None:
        """The outage that a trouble there belongs to, if that could explain this incident."""
        there = self.incidents_at(place)
        for other in there:
            if other.id != self.incident.id and not other.inherited and self.overlaps(other):
                return self.state.outages[other.outage_id or ""]
        # Its own incident may have ended, or it may never have had one.
        taken = {each.outage_id for each in there}
        rooted = self._find(self.state.outages, "root", place)
        return next((e for e in rooted if e.id not in taken and self._is_about(e, place)), None)

    def _is_about(self, outage: Outage, place: Place) -> bool:
        return outage.is_about(place) and self._is_explained_by(Onset(outage.since, HIGH))

    def overlaps(self, other: Incident) -> bool:
        return any(map(self._is_explained_by, onsets_of(other)))

    def health_of(self, place: Place) -> HealthReading | None:
        """A reading from before the alert began says nothing of it."""
        for key in place.lookups("health"):
            self._note(key)
        lately = self.incident.opened_at - self.state.configuration.dependency_wait
        return latest_health(self.state, place, max(began_at(self.incident), lately))

    def is_healthy(self, place: Place) -> bool:
        reading = self.health_of(place)
        return reading is not None and reading.healthy
