"""Lays a chain of records out: a row for each in the log's order, and a lane for each stage."""

from dataclasses import dataclass
from itertools import chain

from noema_core.values import Json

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
    link: Json
    stage: str
    # In lanes and rows, of its centre.
    x: float
    y: float


@dataclass(frozen=True)
class Edge:
    path: str
    # That of the record which the other rests on.
    stage: str
    # Whether it brought news to a record that was there before.
    later: bool


@dataclass(frozen=True)
class Graph:
    stages: list[str]
    nodes: list[Node]
    edges: list[Edge]


def laid_out(links: list[Json]) -> Graph:
    links = sorted(links, key=lambda link: link["seq"])
    stage_of = {link["id"]: _STAGE_OF.get(link["kind"], "saw") for link in links}
    stages = [stage for stage in _STAGES if stage in stage_of.values()]
    nodes = {
        link["id"]: Node(link, stage, stages.index(stage) + 0.5, row + 0.5)
        for row, link in enumerate(links)
        for stage in [stage_of[link["id"]]]
    }
    return Graph(stages, list(nodes.values()), _edges(nodes))


def _edges(nodes: dict[str, Node]) -> list[Edge]:
    """Leaves out an edge that a longer way implies, and one that would close a loop."""
    ancestors: dict[str, set[str]] = {}
    edges = []
    for id, node in nodes.items():
        earlier = [parent for parent in node.link["parents"] if parent in ancestors]
        implied = set(chain.from_iterable(ancestors[parent] for parent in earlier))
        ancestors[id] = implied | set(earlier)
        nearest = [nodes[parent] for parent in earlier if parent not in implied]
        edges += [Edge(_curve(parent, node), parent.stage, later=False) for parent in nearest]
    return edges + [
        Edge(_curve(node, nodes[parent]), nodes[parent].stage, later=True)
        for id, node in nodes.items()
        for parent in node.link["parents"]
        if parent in nodes and nodes[parent].y > node.y and id not in ancestors[parent]
    ]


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
