from collections.abc import Hashable
from datetime import datetime

from noema_core.base.values import Value
from noema_core.decider.records import Record
from noema_core.domain.alerts.severity import INFO
from noema_core.events.envelope import Cause


class Finding(Value):
    """A sentence that a model may cite, and the record that it is from."""

    text: str
    source_id: str


class ModelInvestigation(Record):
    """What has been read about an outage, and what its model was asked. Its id is the outage's."""

    # When people last had news of it, and the highest severity rank that they were told of.
    told_at: datetime
    rank: int = INFO
    # The keys of all reads so far, by the plain path or for the model.
    reads: tuple[str, ...] = ()
    # From the last plain investigation, and from the model's reads.
    ranked: tuple[Finding, ...] = ()
    found: tuple[Finding, ...] = ()
    # The model is asked for each of these once in an outage.
    asked_for_cause: bool = False
    asked_for_fix: bool = False

    # The last question, while the investigation is under way.
    consultation_id: str | None = None
    # Some of the incidents that it was about.
    incident_ids: tuple[str, ...] = ()
    rounds: int = 0
    # Whether it was answered with reads.
    answered: bool = False
    # By request, the reads that are under way, in words.
    awaited: dict[str, str] = {}
    # A digest of each result, and whether the last round gave a new one.
    results: tuple[str, ...] = ()
    learnt: bool = False
    until: datetime | None = None
    cause: Cause

    @property
    def is_waiting(self) -> bool:
        return not (self.consultation_id or (self.asked_for_cause and self.asked_for_fix))

    @property
    def precedence(self) -> tuple[int, float]:
        return -self.rank, 0

    @property
    def tags(self) -> tuple[Hashable, ...]:
        if self.consultation_id is None:
            return ()
        return "running", self.consultation_id, *self.awaited
