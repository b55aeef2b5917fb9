"""Findings from logs: error lines that are new, or far more frequent."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from noema_core.base.grouping import grouped
from noema_diagnosis import wording
from noema_diagnosis.evidence import Evidence
from noema_diagnosis.findings import RECENT_S, Finding, Role
from noema_diagnosis.logs.grouping import group_lines
from noema_diagnosis.logs.redaction import redact
from noema_diagnosis.logs.summary import SURGE
from noema_diagnosis.logs.tokens import MAX_LINE_CHARS

_LEVEL = re.compile(
    r"\b(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL|PANIC)\b"
    r"""|(?<=level=)\w+|(?<="level":")\w+|(?<="level": ")\w+"""
)
_LEVEL_WEIGHTS = {
    "fatal": 1.25,
    "panic": 1.25,
    "critical": 1.25,
    "error": 1,
    "severe": 1,
    "warn": 0.5,
    "warning": 0.5,
}
_FAILURE = re.compile(
    "error|exception|fatal|panic|traceback|fail|refused|denied|timed out|timeout|cannot|could not"
    "|unable to|no space|out of memory"
)
_SAMPLES = 10
_MOST = 8


@dataclass(frozen=True, slots=True)
class _Seen:
    subject: str
    template: str
    # Some of its lines. What is quoted is made from them, once they are redacted.
    samples: list[str]
    count: int
    before: int
    # What the count would be at the earlier rate.
    expected: float
    onset: float


def find_new_errors(evidence: Evidence) -> list[Finding]:
    seen = _count_lines(evidence) + [
        _Seen(
            each.subject,
            each.template,
            [each.template],
            each.count,
            each.before,
            each.before,
            evidence.at,
        )
        for each in evidence.patterns
    ]
    writers = Counter(template for template, _ in {(each.template, each.subject) for each in seen})
    best: dict[str, tuple[float, str, float, _Seen]] = {}
    for each in seen:
        if each.count and each.count >= SURGE * each.expected:
            strength = min(1.5 * math.log2(2 + 2 * each.count / (1 + SURGE * each.expected)), _MOST)
            strength *= _severity(each.samples[0])
            # A line that several subjects write is a framework's report of somebody's failure.
            strength /= min(writers[each.template], 2)
            entry = strength, each.template, each.count - each.before / 1e16, each
            if strength and (each.subject not in best or entry[:3] > best[each.subject][:3]):
                best[each.subject] = entry
    return [
        Finding(each.subject, "logs", Role.SYMPTOM, strength, _describe(each), each.onset)
        for strength, *_, each in best.values()
    ]


def _severity(line: str) -> float:
    line = line[:MAX_LINE_CHARS]
    if level := _LEVEL.search(line):
        return _LEVEL_WEIGHTS.get(level[0].lower(), 0)
    return 0.75 if _FAILURE.search(line.lower()) else 0


def _count_lines(evidence: Evidence) -> list[_Seen]:
    if not evidence.logs:
        return []
    times = [each.at for each in evidence.logs]
    start, end, at = min(times), max(times), evidence.at
    # The trouble may be older than the alert, so the later half of the past counts as recent.
    since = at - min(max(at - start, 0) / 2, RECENT_S)
    errors = sorted(
        (each.at, each.line, each.subject) for each in evidence.logs if _severity(each.line)
    )
    seen = []
    for pattern in group_lines(line for _, line, _ in errors):
        own = (errors[number - 1] for number in pattern.lines)
        for subject, lines in grouped(own, lambda error: error[2]).items():
            recent = [each for each in lines if each[0] >= since]
            before = len(lines) - len(recent)
            expected = before * (end - since) / max(since - start, 1)
            samples = [line for _, line, _ in (recent or lines)[:_SAMPLES]]
            onset = recent[0][0] if recent else at
            seen.append(
                _Seen(subject, pattern.template, samples, len(recent), before, expected, onset)
            )
    return seen


def _describe(seen: _Seen) -> str:
    template = group_lines(map(redact, seen.samples))[0].template
    times = "once" if seen.count == 1 else f"{seen.count:,} times"
    shown = wording.quote(template).replace("`", "'")
    if seen.before:
        return f"Its log has a line {times}, up from {seen.before:,}: `{shown}`."
    return f"Its log has a new line, {times}: `{shown}`."
