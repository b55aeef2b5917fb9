"""An outage groups the incidents that one cause explains, and holds back its victims' writes."""

from datetime import datetime
from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.domain.alerts.places import Place
from noema_core.domain.diagnosis import OutageCause
from noema_core.events.commitments import IncidentChange, VolitionCommand, VolitionEvent
from noema_core.events.incidents import Acknowledged
from noema_core.events.minds import Caller

GroupingBasis = Literal[
    "subject",
    "dependency",
    "cause",
    "change",
    # It shares a dependency that may be about to alert.
    "provisional",
    # These two leave an outage: after a provisional grouping, or after its cause has cleared.
    "apart",
    "recovered",
    # These two are an operator's.
    "split",
    "merge",
]


class _OutageChange(VolitionEvent, record="outage", id="outage_id"):
    outage_id: str


class IncidentsGrouped(_OutageChange, event="incidents_grouped"):
    """Incidents moved into this outage, which is new after a split. An emptied outage is merged."""

    incident_ids: tuple[str, ...]
    reason: str
    # The outages that this move empties, and that so become part of this one.
    merged_ids: tuple[str, ...] = ()
    basis: GroupingBasis = "dependency"
    # What the outage is about from now on. A new outage always has it.
    root: Place | None = None
    # Whether they leave an outage because its cause has cleared. Once empty, that one ends.
    outlasted: bool = False
    # For a provisional grouping: the dependency that is shared, and when the wait for it ends.
    shared: SealedText = ""
    until: datetime | None = None

    def summary(self) -> str:
        count = len(self.incident_ids)
        return f"Took in {'an incident' if count == 1 else f'{count} incidents'}: {self.reason}"


class OutageTraced(_OutageChange, event="outage_traced"):
    """An outage was traced to a failing dependency, deeper than what it had been about."""

    summary_template = "Traced to {root.name}: {reason}"

    root: Place
    # The incident that the map leads from.
    incident_id: str
    reason: str


class ProvisionalGroupingEnded(_OutageChange, event="provisional_grouping_ended"):
    """The wait for a shared dependency is over. Incidents that nothing else joins come apart."""

    summary_template = "The wait for a shared dependency to alert is over"


class OutageAssessed(_OutageChange, event="outage_assessed"):
    """What is known of an outage changed: its cause, its incidents or what is held."""

    facts: OutageFacts
    # The cause by the map alone, if the one in `facts` rests on log text.
    without_logs: OutageCause | None = None

    def summary(self) -> str:
        cause = self.facts.cause
        if cause is None:
            return "No cause had been found"
        return f"The cause {'is' if cause.is_firm else 'may be'} {cause.subject}"

    def describe(self) -> str:
        evidence = self.facts.cause.evidence if self.facts.cause else ()
        return ": ".join(filter(None, [self.summary(), " ".join(evidence)]))


class OutageEnded(_OutageChange, event="outage_ended"):
    """The last incident of an outage ended."""

    summary_template = "The outage ended"


class RecoveryWaitEnded(VolitionEvent, event="recovery_wait_ended"):
    """A dependency has been clear for long enough that it no longer explains its dependants."""

    summary_template = "The dependants of {subject} have had their time to recover"

    recovery_id: str
    subject: str


class WriteHeld(IncidentChange, event="write_held"):
    """An incident's write is held back, since a dependency is failing or may be about to."""

    plan_id: str
    action: str
    # The dependency that is failing. Empty while the mind only waits to see whether one is.
    held_for: str = ""
    # When the wait for a dependency's alert ends.
    until: datetime | None = None
    reason: str

    def summary(self) -> str:
        return self.reason


class WriteReleased(IncidentChange, event="write_released"):
    """A write that was held back may go ahead."""

    summary_template = "The write is released: {reason}"

    reason: str


class InvestigationAbandoned(
    VolitionEvent, event="investigation_abandoned", record="investigation", id="investigation_id"
):
    """An investigation got no answer in time."""

    summary_template = "It got no answer in time"

    investigation_id: str


class _OutageCommand(VolitionCommand):
    outage_id: str


class OutageSplitRequested(_OutageCommand, event="outage_split_requested"):
    """An operator asked to move incidents out of an outage, into a new one."""

    summary_template = "An operator asked to split an outage"

    incident_ids: tuple[str, ...]


class OutageMergeRequested(_OutageCommand, event="outage_merge_requested"):
    """An operator asked to make another outage part of this one."""

    summary_template = "An operator asked to merge two outages"

    other_id: str


class OutageCauseGiven(_OutageCommand, event="outage_cause_given"):
    """An operator named an outage's cause, or withdrew the one that was named."""

    summary_template = "An operator corrected the cause of an outage"

    subject: str | None
    note: SealedText = ""
    # Whether to take a name that is neither in the outage nor on the map.
    force: bool = False


class OutageCauseCorrected(_OutageChange, event="outage_cause_corrected"):
    """Volition accepted an operator's word on the cause."""

    cause: Place | None
    by: Caller
    note: SealedText = ""

    def summary(self) -> str:
        if self.cause is None:
            return "An operator withdrew the cause"
        return f"An operator named {self.cause.name} as the cause"


class OutageAcknowledged(
    Acknowledged, event="outage_acknowledged", record="outage", id="outage_id"
):
    """A person took, handed over or closed an outage. Each incident is still told once."""

    outage_id: str
    # The incident of its cause, if that is what the person answered.
    through_id: str | None = None
