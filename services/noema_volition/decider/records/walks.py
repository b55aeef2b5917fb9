"""Follows the map from a subject to all that it needs."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from noema_core.decider.records import Table
from noema_core.domain.alerts.places import Place
from noema_core.domain.dependencies import Edge
from noema_volition.decider.records.outages import KnownEdge

_MAX_REACHED = 300
_MAX_CACHED = 2000
TARGET_KINDS = {"runs_on": "node", "mounts": "persistentvolumeclaim"}


@dataclass(frozen=True, slots=True)
class Dependency:
    """Something that a walk reached, and how."""

    place: Place
    edge: KnownEdge
    # The dependency before it on the shortest path. None if it is a direct one.
    via: "Dependency | None"

    @property
    def edge_ids(self) -> list[str]:
        ids, step = [self.edge.id], self.via
        while step:
            ids, step = [step.edge.id, *ids], step.via
        return ids


@dataclass(slots=True)
class Walk:
    """A subject's dependencies, direct or not, nearest first."""

    dependencies: list[Dependency] = field(default_factory=list)
    by_key: dict[str, list[Dependency]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Dependency]:
        return iter(self.dependencies)

    def to(self, place: Place) -> Dependency | None:
        named = self.by_key.get(place.key, ())
        return next((each for each in named if each.place.matches(place)), None)


def _target_of(edge: Edge, start: Place) -> Place:
    # An unqualified name stays in its namespace, or staging's database would explain production.
    namespace = "" if edge.kind == "runs_on" else edge.target_namespace or start.namespace
    kind, cluster = TARGET_KINDS.get(edge.kind, "service"), edge.cluster or start.cluster
    return start.but(name=edge.target, kind=kind, cluster=cluster, namespace=namespace)


def direct_dependencies(edges: Table[KnownEdge], place: Place) -> Iterator[tuple[KnownEdge, Place]]:
    for known in edges.find(("from", place.key)):
        if place.is_in(known.edge.cluster, known.edge.subject_namespace):
            namespace = place.namespace or known.edge.subject_namespace
            yield known, _target_of(known.edge, place.but(namespace=namespace))


class Walks:
    """Caches walks until the map changes."""

    def __init__(self) -> None:
        self._walks: dict[tuple[str, ...], Walk] = {}

    def clear(self) -> None:
        self._walks.clear()

    def of(self, edges: Table[KnownEdge], start: Place) -> Walk:
        # Only what the address holds may shape the walk, or the cache would change decisions.
        key, cluster, namespace, environment = address = start.address
        if address not in self._walks:
            if len(self._walks) >= _MAX_CACHED:
                self.clear()
            origin = Place(name=key, cluster=cluster, namespace=namespace, environment=environment)
            self._walks[address] = _walk(edges, origin)
        return self._walks[address]


def _walk(edges: Table[KnownEdge], start: Place) -> Walk:
    walk, seen = Walk(), {start.address}
    frontier = deque[Dependency | None]([None])
    while frontier:
        via = frontier.popleft()
        for edge, place in direct_dependencies(edges, via.place if via else start):
            if len(walk.dependencies) >= _MAX_REACHED:
                return walk
            if place.address not in seen and not place.matches(start):
                seen.add(place.address)
                reached = Dependency(place, edge, via)
                walk.dependencies.append(reached)
                walk.by_key.setdefault(place.key, []).append(reached)
                frontier.append(reached)
    return walk
