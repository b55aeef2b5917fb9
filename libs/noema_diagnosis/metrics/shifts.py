"""Measures how far one series has left its own past. No result depends on the series' unit."""

import math
from dataclasses import dataclass, replace

import numpy as np

from noema_diagnosis.findings import CERTAIN, RECENT_S, STRONG
from noema_diagnosis.metrics import names
from noema_diagnosis.points import Array

# A smaller movement, in units of the series' noise, is no shift.
MIN_DISTANCE = 2.1
# An alert looks back about this far, so what set it off may already be over.
_LEAD_UP_S = 120
_MIN_COUNTER_POINTS = 8
# Samples closer together than this share much of their noise.
_FINE_STEP_S = 30


@dataclass(frozen=True, slots=True)
class Shift:
    """A series' move from one level to another."""

    strength: float
    before: float
    after: float
    onset: float
    # How long it went on getting worse, for a store that filled or for restarts.
    took_s: float = 0
    # The levels are a counter's increase in a second.
    per_second: bool = False
    # When it was back to normal, if it is.
    ended: float = math.inf
    # It had rested at its highest value.
    from_ceiling: bool = False


_STEADY = Shift(0, 0, 0, 0)


def measure(points: Array, name: names.MetricName, at: float) -> Shift | None:
    """None if the series has too few points to tell. A steady one has a strength of 0."""
    meaning = name.meaning
    if meaning is names.LATENCY and not points[:, 1].all():
        # A latency of 0 stands for no requests.
        points = points[points[:, 1] != 0]
    if not len(points):
        return None
    times, values = points[:, 0], points[:, 1]
    per_second = meaning.shape == "rate" and _is_counter(values, name)
    if per_second:
        times, values = _rates(times, values)
    # Rounding removes the last bits, which alone depend on the unit.
    unit = float(np.abs(values).max()) or 1.0
    values = (values / unit).round(9)
    if meaning is names.UNKNOWN and _leaves_a_ceiling(values, int(times.searchsorted(at))):
        meaning = names.AT_A_CEILING
    shift = _SHAPES[meaning.shape](times, values, meaning, at)
    if shift is None or not shift.strength:
        return shift
    return replace(
        shift,
        strength=min(shift.strength, meaning.max_strength) * meaning.weight,
        before=shift.before * unit,
        after=shift.after * unit,
        per_second=per_second,
        from_ceiling=meaning is names.AT_A_CEILING,
    )


def _leaves_a_ceiling(values: Array, first_recent: int) -> bool:
    """A setting, such as a number of replicas, has a ceiling too, but moves to one other value."""
    past = values[: (first_recent + 1) // 2]
    if len(past) < 3 or median(past) < 0.99 or values.min() < 0:
        return False
    return values.min() == 0 or len(np.unique(values)) > 2


def usual_rate(points: Array, name: names.MetricName) -> float:
    times, values = points[:, 0], points[:, 1]
    return median(_rates(times, values)[1] if _is_counter(values, name) else values)


def _is_counter(values: Array, name: names.MetricName) -> bool:
    if len(values) < 3 or name.meaning is names.SUCCESS:
        return False
    falls = np.count_nonzero(values[1:] < values[:-1])
    if name.words[-1:] == ("total",):
        # A few falls are resets. With more, a query has already made it a rate.
        restarted = np.count_nonzero(values[1:] < values[:-1] / 2)
        return bool(falls == restarted <= 1 + len(values) / 50)
    if falls > 1 or len(values) < _MIN_COUNTER_POINTS:
        return False
    early = values[: len(values) // 2]
    was_reset = (values[1:] < values[:-1] / 2).any()
    return bool(falls == was_reset and np.mean(early[1:] > early[:-1]) > 0.5)


def _rates(times: Array, counts: Array) -> tuple[Array, Array]:
    unit = float(np.abs(counts).max()) or 1.0
    steps = np.diff(counts / unit)
    rates = np.maximum(steps, 0) / np.maximum(np.diff(times), 1e-3)
    kept = steps >= 0 if steps.max() >= 0 else slice(None)
    return times[1:][kept], np.minimum(rates, 1e300 / max(unit, 1))[kept] * unit


def median(values: Array) -> float:
    """Several times faster than numpy's on a short array."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _first_recent(times: Array, at: float) -> int | None:
    """Where the points since the alert begin. With none, the last point will do if it is fresh."""
    first = int(times.searchsorted(at))
    if first == len(times) > 1 and at - times[-1] <= max(2 * (times[-1] - times[-2]), 30):
        first -= 1
    # A series that begins after the alert has no past.
    return first if 0 < first < len(times) else None


def _level_shift(times: Array, values: Array, meaning: names.Meaning, at: float) -> Shift | None:
    first = _first_recent(times, at)
    if first is None:
        return None
    recent = values[first:]
    # The whole time since the alert; its end, if the trouble reached this series late; and the
    # time just before it, if the trouble has paused.
    levels = [median(recent), median(recent[-max(2, len(recent) // 4) :])]
    lead_up = max(int(times[:first].searchsorted(at - _LEAD_UP_S)), first // 2)
    if first - lead_up >= 2 or times[first] - times[first - 1] >= _LEAD_UP_S:
        levels.append(median(values[lead_up : first + 1]))
    early = median(values[: max(first // 4, min(first // 2, 5), 1)])
    shifts = []
    for sign in (meaning.worse,) if meaning.worse else (1, -1):
        level = max(sign * each for each in levels)
        if level - sign * early > meaning.floor * min(abs(level), abs(early)) or first < 10:
            start = _start_of_run(sign * values[:first], (3 * sign * early + level) / 4)
            shift = _rise(times, sign * values, start, level, meaning)
            shifts.append(replace(shift, before=sign * shift.before, after=sign * shift.after))
    return max(shifts, key=lambda shift: shift.strength, default=_STEADY)


def _rise(times: Array, values: Array, start: int, level: float, meaning: names.Meaning) -> Shift:
    """How far `level` is above the values before `start`."""
    past = np.sort(values[:start])
    usual = float(past[start // 2] + past[(start - 1) // 2]) / 2
    rise = level - usual
    if rise <= 0:
        return _STEADY
    size = abs(usual) if meaning is names.SUCCESS else min(abs(usual), abs(level))
    # A short past says little about what is normal.
    floor = meaning.floor * size * (1 + 2 / start) if size else rise / min(4 * start, 2**STRONG)
    spread = max(float(past[start * 3 // 4] - past[start // 4]), floor, rise / 2**CERTAIN)
    away = np.flatnonzero(values[start:] > usual + rise / 4)
    if not len(away):
        return _STEADY
    # A shift that lasts is compared with what the past reached as often, not with a spike.
    worst = float(past[-min(len(away), 1 + start // 10)])
    if size and meaning is not names.SUCCESS:
        worst = min(worst, level)
    # Between the usual spread and the worst that the past has seen: spikes count, but an earlier
    # incident does not hide this one.
    noise = math.sqrt(spread * max(worst - usual, spread))
    if rise <= MIN_DISTANCE * noise:
        return _STEADY
    onset = float(times[start + away[0]])
    # A few points may be a blip, above all if they are close together or it is already over.
    ended = _end(times, start + int(away[-1]))
    doubt = 0.5 if ended < math.inf or times[-1] - times[-2] < _FINE_STEP_S else 0.25
    strength = math.log2(rise / noise) * (1 - doubt ** len(away))
    return Shift(strength, usual, level, onset, ended=ended)


def _end(times: Array, last_away: int) -> float:
    return float(times[last_away + 1]) if last_away + 1 < len(times) else math.inf


def _start_of_run(past: Array, threshold: float) -> int:
    """Where the trouble began, if that was before the alert: the end that is most above."""
    lead = np.where(past[::-1] > threshold, 1, -2).cumsum()
    length = int(lead.argmax()) + 1 if lead.max() > 0 else 0
    return max(len(past) - length, 1)


def _growth(times: Array, values: Array, meaning: names.Meaning, at: float) -> Shift | None:
    """A store's noise is the most that it ever gave back, so a steady climb stands out."""
    # The series may have ended before the alert, when the full store stopped its subject.
    first = min(int(times.searchsorted(at)), len(times) - 1)
    if not first:
        return None
    values = meaning.worse * values
    window = max(min(first, int(times.searchsorted(at - _LEAD_UP_S))), (first + 1) // 2)
    top = window + int(values[window:].argmax())
    usual, peak = median(values[: max(first // 10, min(first, 3))]), float(values[top])
    past = values[: min(top, first)]
    floor = meaning.floor * min(abs(usual), abs(peak))
    if meaning.resource == "disk" and top < len(values) - 1 and values[top:].min() == peak:
        # A disk that has grown and then stopped may be full, whatever its unit.
        floor /= 4
    noise = max(float((np.maximum.accumulate(past) - past).max()), floor, (peak - usual) / 2**8)
    if peak - usual <= MIN_DISTANCE * noise:
        return _STEADY
    low = np.flatnonzero(values[:top] <= usual + (peak - usual) / 50)
    began = int(low[-1]) if len(low) else 0
    filled = float(times[int((values[began:] >= peak - (peak - usual) / 50).argmax()) + began])
    strength = math.log2((peak - usual) / noise)
    levels = meaning.worse * usual, meaning.worse * peak
    ended = _end(times, int(np.flatnonzero(values > (usual + peak) / 2)[-1]))
    took_s = filled - float(times[began])
    return Shift(strength, *levels, float(times[began + 1]), took_s, ended=ended)


def _liveness_shift(times: Array, values: Array, meaning: names.Meaning, at: float) -> Shift | None:
    usual, last = float(np.sort(values)[len(values) * 9 // 10]), float(values[-1])
    usual = usual or float(values.max())
    if usual <= 0:
        # It was never up, so it may be a target that nobody uses.
        return Shift(STRONG / 2, 0, 0, float(times[0]))
    since_alert = values[min(int(times.searchsorted(at)), len(values) - 1) :]
    lowest = max(float(since_alert.min()), 0)
    if lowest >= usual * (1 - meaning.floor):
        return _STEADY
    bottom = int(np.flatnonzero(values <= lowest)[-1])
    healthy = np.flatnonzero(values[:bottom] >= usual)
    start = int(healthy[-1]) + 1 if len(healthy) else 0
    # It counts for less if it is back, or if it often flaps.
    steadiness = float(np.mean(values[:start] >= usual)) if start else 0.5
    strength = CERTAIN * (1 - (lowest + min(max(last, 0), usual) / 2) / usual / 1.5)
    onset = float(times[start])
    if last >= usual and start and times[start - 1] > at:
        # It was up when the alert began and is up now, so this was a restart, perhaps as a fix.
        strength /= 4
    return Shift(strength * steadiness, usual, lowest, onset)


def _restarts(times: Array, values: Array, meaning: names.Meaning, at: float) -> Shift | None:
    if len(values) < 2:
        return None
    rises = np.flatnonzero((values[1:] > values[:-1]) & (times[1:] >= at - 3 * RECENT_S))
    if not len(rises):
        return _STEADY
    before, after = float(values[rises[0]]), float(values[rises[0] :].max())
    onset, last = float(times[rises[0] + 1]), float(times[rises[-1] + 1])
    # One that keeps restarting may do so again.
    ended = last + 2 * (last - onset) / max(len(rises) - 1, 1)
    return Shift(min(3.0 + len(rises), STRONG), before, after, onset, last - onset, ended=ended)


_SHAPES = {
    "rate": _level_shift,
    "store": _growth,
    "liveness": _liveness_shift,
    "restarts": _restarts,
}
