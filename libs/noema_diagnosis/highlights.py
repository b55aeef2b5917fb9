"""Chooses the few series that best show an outage, for people to look at."""

from collections import Counter
from collections.abc import Sequence

from noema_diagnosis.evidence import Evidence, Series
from noema_diagnosis.metrics.families import describe
from noema_diagnosis.metrics.names import read_name
from noema_diagnosis.metrics.shifts import measure

_MAX_OF_THE_FIRST = 3


def highlights(evidence: Evidence, subjects: Sequence[str], most: int) -> list[tuple[Series, str]]:
    """The series that moved most, each with a sentence: a few of the first subject's, and then one
    of each other's. The alert's own series is among them even if it is steady."""
    places = {name.lower(): place for place, name in reversed(list(enumerate(subjects)))}
    found = []
    for series in evidence.series:
        if (place := places.get(series.subject.lower())) is None or len(series.values) < 2:
            continue
        shift = measure(series.values, read_name(series.metric), evidence.at)
        if shift and shift.strength:
            found.append((place, -shift.strength, series, describe(series, shift, evidence.at)))
        elif (series.subject, series.metric) == (evidence.alert.subject, evidence.alert.metric):
            found.append((place, 0.0, series, ""))
    chosen, taken = [], Counter[int]()
    for place, _, series, sentence in sorted(found, key=lambda each: each[:2]):
        taken[place] += 1
        if taken[place] <= (1 if place else _MAX_OF_THE_FIRST):
            chosen.append((series, sentence))
    return chosen[:most]
