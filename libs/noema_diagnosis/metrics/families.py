"""Makes one finding of a metric's percentiles, replicas and callers."""

from collections import defaultdict
from statistics import fmean

import numpy as np

from noema_diagnosis import wording
from noema_diagnosis.evidence import Evidence, Series
from noema_diagnosis.findings import Finding, Role
from noema_diagnosis.metrics.discounts import Measured
from noema_diagnosis.metrics.names import (
    LATENCY,
    LIVENESS,
    RESTARTS,
    SUCCESS,
    UNKNOWN,
    MetricName,
    read_name,
)
from noema_diagnosis.metrics.shifts import Shift, median

_ROLLOUT_S = 120


def by_family(measured: list[Measured], evidence: Evidence) -> list[Finding]:
    families: defaultdict[object, list[Measured]] = defaultdict(list)
    for series, shift in measured:
        name = read_name(series.metric)
        families[series.subject, name.family, bool(series.caller)].append((series, shift))
    strengths = {key: _family_strength(members) for key, members in families.items()}
    latencies: defaultdict[str, list[float]] = defaultdict(list)
    for key, ((series, _), *_) in families.items():
        if _is_own_latency(series):
            latencies[series.subject].append(strengths[key])
    with_alerted = {each.subject for each, _ in measured if each.metric == evidence.alert.metric}
    findings = []
    for key, members in families.items():
        if strength := strengths[key]:
            series, shift = max(members, key=_prominence)
            if _is_own_latency(series):
                # Latency is noisy, and a real slowdown shows in each way of measuring it.
                strength = (strength + min(fmean(latencies[series.subject]), strength)) / 2
            if series.subject in with_alerted and _is_unknown_and_other(series, evidence):
                # Its subject's part in the incident is better shown by the alert's own metric.
                strength /= 2
            findings.append(_as_finding(series, shift, strength, evidence))
    return findings


def is_outbound(series: Series) -> bool:
    name = read_name(series.metric)
    return name.side == "client" and name.meaning.role is Role.SYMPTOM and not series.caller


def _is_unknown_and_other(series: Series, evidence: Evidence) -> bool:
    return read_name(series.metric).meaning is UNKNOWN and series.metric != evidence.alert.metric


def _is_own_latency(series: Series) -> bool:
    return read_name(series.metric).meaning is LATENCY and not is_outbound(series)


def _as_finding(series: Series, shift: Shift, strength: float, evidence: Evidence) -> Finding:
    meaning, alerted = read_name(series.metric).meaning, evidence.alert.metric
    role = Role.OUTBOUND if is_outbound(series) else meaning.role
    if {meaning.kind, read_name(alerted or "").meaning.kind} == {"errors", "latency"}:
        # It is not what the alert is about, though if it is severe it may lie behind that.
        strength = max(strength / 2, strength - 2)
    elif meaning is UNKNOWN and series.metric == alerted:
        strength /= UNKNOWN.weight
    elif meaning is UNKNOWN and not (shift.from_ceiling or shift.after > shift.before != 0):
        # It may be no more than traffic that stopped or started.
        role = Role.HINT
    elif meaning is RESTARTS and not shift.took_s and _follows_change(series, shift, evidence):
        role = Role.HINT
    sentence = describe(series, shift, evidence.at)
    return Finding(
        series.subject,
        meaning.kind,
        role,
        strength,
        sentence,
        shift.onset,
        resource=meaning.resource,
    )


def _follows_change(series: Series, shift: Shift, evidence: Evidence) -> bool:
    """One restart is how a change takes effect."""
    own = (each for each in evidence.changes if each.subject == series.subject)
    return any(0 <= shift.onset - each.at <= _ROLLOUT_S for each in own)


def _family_strength(members: list[Measured]) -> float:
    """A real shift shows in all of a metric's percentiles, but maybe in one replica or caller."""
    if not any(shift.strength for _, shift in members):
        return 0
    by_name: defaultdict[str, list[float]] = defaultdict(list)
    for series, shift in members:
        by_name[series.metric].append(shift.strength)
    strengths = [(max(each) + fmean(each)) / 2 for each in by_name.values()]
    # One slow dependency among many shows only in the tail of all calls out.
    typical = max(strengths) if is_outbound(members[0][0]) else median(np.array(strengths))
    return (typical + fmean(strengths)) / 2


def _prominence(member: Measured) -> tuple[float, float, str, str, float]:
    series, shift = member
    return shift.strength, -shift.onset, series.metric, series.caller or "", shift.after


def describe(series: Series, shift: Shift, at: float) -> str:
    """What the series did, in the unit that its name shows."""
    name, when = read_name(series.metric), wording.relative_time(shift.onset, at)
    metric = wording.quote(series.metric)
    if name.meaning is LIVENESS and not shift.before:
        return f"Its `{metric}` was 0 in all that was read."
    if name.meaning is LIVENESS and not shift.after:
        return f"It went down {when}: `{metric}` fell from {wording.number(shift.before)} to 0."
    before, after = (_figure(each, series, name, shift) for each in (shift.before, shift.after))
    if name.meaning is RESTARTS:
        return f"It restarted {when}: `{metric}` rose from {before} to {after}."
    calls = f" on calls from {series.caller}" if series.caller else ""
    if shift.took_s:
        took = wording.duration(round(shift.took_s))
        return f"Its {metric}{calls} went from {before} to {after} in {took}."
    verb = "rose" if shift.after > shift.before else "fell"
    return f"Its {metric}{calls} {verb} from {before} to {after}, starting {when}."


def _figure(value: float, series: Series, name: MetricName, shift: Shift) -> str:
    is_share = name.meaning is SUCCESS or name.has("ratio", "fraction", "share", "utilization")
    largest = max(shift.before, shift.after)
    if shift.per_second:
        return f"{wording.number(value)}/s"
    if "%" in series.metric or name.has("percent", "pct"):
        return _percent(value)
    if is_share and largest <= 1.001:
        return _percent(100 * value)
    if name.meaning is SUCCESS and 90 <= largest <= 100.001:
        return _percent(value)
    if name.meaning.kind == "latency" and name.has("ms", "milliseconds"):
        return wording.duration(value / 1000)
    if name.meaning.kind == "latency" and name.has("s", "seconds"):
        return wording.duration(value)
    return wording.size(value) if name.has("bytes") else wording.number(value)


def _percent(value: float) -> str:
    """99.95% is not shown as 100%."""
    return f"{value:.2f}%" if 99.9 <= value < 99.995 else f"{wording.number(value)}%"
