from collections.abc import Iterable

from prometheus_client import Metric
from prometheus_client.registry import Collector


class Gauges(Collector):
    """The readings of one scrape. What could not be read is absent."""

    def __init__(self) -> None:
        self._families: dict[str, Metric] = {}

    def set(self, name: str, meaning: str, value: float, /, **labels: str) -> None:
        family = self._families.setdefault(name, Metric(name, meaning, "gauge"))
        family.add_sample(name, labels, float(value))

    def collect(self) -> Iterable[Metric]:
        return self._families.values()
