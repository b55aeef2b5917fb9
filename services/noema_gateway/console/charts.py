"""Lays out series on one axis of time, with the alert and the changes marked."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from statistics import median

from noema_core.base.values import Json
from noema_diagnosis import wording

# A line is broken where this many steps have no sample.
_GAP_STEPS = 3
# How much is drawn before the alert, or before an earlier change.
_BEFORE_S, _MARGIN_S = 1800, 300


@dataclass(frozen=True)
class Chart:
    """One series as an SVG path in a square of 100, with the figures at its top and bottom."""

    series: Json
    path: str
    high: str
    low: str


@dataclass(frozen=True)
class Charts:
    """The charts of one investigation. A place on the axis is a percentage."""

    charts: list[Chart]
    start: str
    end: str
    alert_at: str
    alert_x: float
    changes: list[tuple[float, Json]]


def _unix(moment: str) -> float:
    return datetime.fromisoformat(moment).timestamp()


def _figure(value: float, metric: str, highest: float) -> str:
    """In the unit that the metric's name ends in."""
    if value and metric.endswith("bytes"):
        return wording.size(value)
    if value and metric.endswith("seconds"):
        return f"{wording.number(value)} s"
    if value and metric.endswith("ratio") and highest <= 1:
        return f"{wording.number(100 * value)}%"
    return wording.number(value)


def draw(found: Json) -> Charts | None:
    if not found["series"]:
        return None
    alert_at = _unix(found["alert_at"])
    times = [alert_at, *(e["points"][end][0] for e in found["series"] for end in (0, -1))]
    changed = [at for each in found["changes"] if min(times) <= (at := _unix(each["at"]))]
    start = max(min(times), min([alert_at - _BEFORE_S, *(at - _MARGIN_S for at in changed)]))
    end = max(times)

    def x(time: float) -> float:
        return round(100 * (time - start) / (end - start or 1), 2)

    def chart(series: Json) -> Chart:
        points = [each for each in series["points"] if each[0] >= start]
        values = [0, *(value for _, value in points)]
        low, high = min(values), max((value for _, value in points), default=0)
        high = high if high > low else low + 1
        steps = [later[0] - earlier[0] for earlier, later in pairwise(points)]
        longest = _GAP_STEPS * median(steps or [0])
        path = "".join(
            f"{'M' if step > longest else 'L'}{x(time):g} {100 * (high - value) / (high - low):.1f}"
            for (time, value), step in zip(points, [float("inf"), *steps], strict=False)
        )
        return Chart(series, path, *(_figure(e, series["metric"], high) for e in (high, low)))

    changes = [(x(_unix(each["at"])), each) for each in found["changes"]]
    return Charts(
        [*map(chart, found["series"])],
        start=datetime.fromtimestamp(start, UTC).isoformat(),
        end=datetime.fromtimestamp(end, UTC).isoformat(),
        alert_at=found["alert_at"],
        alert_x=x(alert_at),
        changes=[each for each in changes if 0 <= each[0] <= 100],
    )
