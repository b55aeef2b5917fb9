"""Lays out the part of the map around an outage, with each subject above those that it needs."""

from dataclasses import dataclass

from noema_core.base.normalization import normal_name
from noema_core.base.values import Json
from noema_gateway.console.trouble import Trouble

_MAX_NODES = 12
# As many as fit across a phone.
_IN_A_ROW = 3


@dataclass(frozen=True)
class Node:
    """A subject on the map, with its most urgent incident if it has one."""

    name: str
    incident: Json | None
    is_cause: bool
    needs: list[str]


@dataclass(frozen=True)
class TroubleMap:
    """Rows of equal height, and SVG paths in a square of 100 that covers them."""

    rows: list[list[Node]]
    # Each path, and whether both of its ends are in trouble.
    lines: list[tuple[str, bool]]
    left_out: int


def _is_at(edge: Json, incident: Json) -> bool:
    """An edge or an alert with no cluster or namespace matches any."""
    cluster, namespace = (incident["labels"].get(name) for name in ("cluster", "namespace"))
    namespaces = edge["subject_namespace"], edge["target_namespace"]
    return (not cluster or edge["cluster"] in ("", cluster)) and (
        not namespace or "" in namespaces or namespace in namespaces
    )


def _depths(names: list[str], pairs: list[tuple[str, str]]) -> dict[str, int]:
    depths = dict.fromkeys(names, 0)
    # A cycle would go on sinking, so there are only as many rounds as names.
    for _ in names:
        for upper, lower in pairs:
            depths[lower] = max(depths[lower], depths[upper] + 1)
    return depths


def _path(start: tuple[float, float], end: tuple[float, float], row_height: float) -> str:
    """One that spans more or less than a row bows aside, so as not to pass through another node."""
    (x1, y1), (x2, y2) = start, end
    is_direct = round((y2 - y1) / row_height) == 1
    bow = 0 if is_direct else -50 if x1 + x2 <= 100 else 50
    x, y = min(max((x1 + x2) / 2 + bow, -10), 110), (y1 + y2) / 2 + (y1 == y2) * row_height
    return f"M{x1:.1f} {y1:.1f}Q{x:.1f} {y:.1f} {x2:.1f} {y2:.1f}"


def lay_out_map(trouble: Trouble, edges: list[Json]) -> TroubleMap | None:
    incidents = {normal_name(each["subject"]): each for each in reversed(trouble.members)}
    cause = normal_name(trouble.cause or "")
    troubled = dict.fromkeys(filter(None, [cause, *reversed(incidents)]))
    near = {
        (each["subject"], each["target"])
        for each in edges
        if (each["subject"] in troubled or each["target"] in troubled) and each["trusted"]
        if _is_at(each, trouble.lead)
    }
    if not near:
        return None
    every = [*dict.fromkeys([*troubled, *sorted(name for pair in near for name in pair)])]
    names = every[:_MAX_NODES]
    pairs = sorted(pair for pair in near if {*pair} <= {*names} and pair[0] != pair[1])
    depths, rows = _depths(names, pairs), []
    for depth in sorted({*depths.values()}):
        level = sorted(name for name in names if depths[name] == depth)
        rows += [level[at : at + _IN_A_ROW] for at in range(0, len(level), _IN_A_ROW)]
    height = 100 / len(rows)
    centres = {
        name: (100 * (column + 0.5) / len(row), (number + 0.5) * height)
        for number, row in enumerate(rows)
        for column, name in enumerate(row)
    }

    def node(name: str) -> Node:
        needs = [lower for upper, lower in pairs if upper == name]
        return Node(name, incidents.get(name), name == cause, needs)

    return TroubleMap(
        [[*map(node, row)] for row in rows],
        [
            (_path(centres[a], centres[b], height), a in troubled and b in troubled)
            for a, b in pairs
        ],
        len(every) - len(names),
    )
