"""Finds the subjects whose series have stopped."""

import numpy as np

from noema_core.base.grouping import grouped
from noema_diagnosis import wording
from noema_diagnosis.evidence import Evidence
from noema_diagnosis.findings import STRONG, Finding, Role, recency

# A series has stopped when it has been silent for this many times its longest gap.
_SILENT_GAPS = 3


def find_silences(evidence: Evidence, began: float) -> list[Finding]:
    """A subject that is gone has no target to scrape: its series just end, while others go on."""
    with_points = (each for each in evidence.series if not each.caller and len(each.values))
    own = grouped(with_points, lambda series: series.subject)
    ends = {subject: max(each.values[-1, 0] for each in group) for subject, group in own.items()}
    if not ends:
        return []
    # Past the alert, one subject that was read later must not make the rest look silent.
    now = max(sorted(ends.values())[len(ends) // 2], min(max(ends.values()), evidence.at))
    findings = []
    for subject, group in own.items():
        end = float(ends[subject])
        if end >= now:
            continue
        gaps = [np.diff(each.values[:, 0]).max() for each in group if len(each.values) >= 5]
        if gaps and now - end > max(_SILENT_GAPS * min(gaps), 10):
            sentence = f"Its metrics stopped {wording.relative_time(end, evidence.at)}."
            strength = STRONG * recency(end, began)
            findings.append(Finding(subject, "down", Role.OUTAGE, strength, sentence, end))
    return findings
