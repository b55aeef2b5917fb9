"""Lays out a chain of records: one row per event, in log order, and one lane per stage."""

from dataclasses import dataclass
from itertools import chain

from noema_core.base.values import Json

_STAGES = {
    "saw": "observation assertion entity invocation correction",
    "held": "belief memory recall contradiction relation",
    "wanted": "commitment incident want goal silence",
    "chose": "attention conflict decision deliberation proposal intention plan step",
    "asked": "approval authorisation denial grant capability_request rule",
    "did": "execution reply notice",
    "checked": "prediction warning",
}
_STAGE_OF = {kind: stage for stage, kinds in _STAGES.items() for kind in kinds.split()}
# In lanes: how far an edge swings out to pass the nodes between its ends. Rows take turns, so that
# edges from neighbours do not merge.
_SWINGS = (0.62, 0.48, 0.34)


@dataclass(frozen=True)
class Node:
    """One event in the graph."""

    link: Json
    event: Json
    stage: str
    # Its centre, measured in lanes and rows.
    x: float
    y: float


@dataclass(frozen=True)
class Edge:
    """An SVG path from an event to a later one that depends on it."""

    path: str
    # The stage of the earlier event.
    stage: str
    # Whether it leads to a later event of the same record.
    later: bool
    # The rows from its start to its end.
    rows: range


@dataclass(frozen=True)
class Graph:
    """The laid-out graph, for the template to draw."""

    stages: list[str]
    nodes: list[Node]
    edges: list[Edge]

    def edges_through(self, row: int) -> list[Edge]:
        return [each for each in self.edges if row in each.rows]


def lay_out(links: list[Json]) -> Graph:
    rows = sorted(
        ((link, event) for link in links for event in link["events"]), key=lambda row: row[1]["seq"]
    )
    stage_of = {link["id"]: _STAGE_OF.get(link["kind"], "saw") for link in links}
    stages = [stage for stage in _STAGES if stage in stage_of.values()]
    nodes = [
        Node(link, event, stage, stages.index(stage) + 0.5, row + 0.5)
        for row, (link, event) in enumerate(rows)
        for stage in [stage_of[link["id"]]]
    ]
    return Graph(stages, nodes, _edges(nodes))


def _edges(nodes: list[Node]) -> list[Edge]:
    """Edges start at a record's latest row. One that a longer path implies is left out."""
    latest: dict[str, int] = {}
    ancestors: list[set[int]] = []
    edges = []
    for row, node in enumerate(nodes):
        own = node.link["id"]
        earlier = {latest[id] for id in (own, *node.event["parents"]) if id in latest}
        implied = set(chain.from_iterable(ancestors[each] for each in earlier))
        ancestors.append(implied | earlier)
        edges += [
            Edge(
                _curve(nodes[each], node),
                nodes[each].stage,
                each == latest.get(own),
                range(each, row + 1),
            )
            for each in sorted(earlier - implied)
        ]
        latest[own] = row
    return edges


def _curve(upper: Node, lower: Node) -> str:
    if lower.y - upper.y == 1:
        bends = [(upper.x, upper.y + 0.5), (lower.x, lower.y - 0.5), (lower.x, lower.y)]
        return f"M{_points((upper.x, upper.y))} C{_points(*bends)}"
    # It runs between two lanes, so that it never seems to touch a node that it passes.
    swing = _SWINGS[int(upper.y) % len(_SWINGS)]
    x = upper.x + swing if lower.x > upper.x else max(0, upper.x - swing)
    leaving = _points((x, upper.y), (x, upper.y + 0.6))
    arriving = _points((x, lower.y), (lower.x, lower.y))
    return f"M{_points((upper.x, upper.y))} Q{leaving} V{lower.y - 0.6:g} Q{arriving}"


def _points(*points: tuple[float, float]) -> str:
    return " ".join(f"{x:g} {y:g}" for x, y in points)
