"""Says which alarms, incidents and outages must be examined again when a record changes."""

from dataclasses import dataclass, field

from noema_core.decider.records import Table
from noema_core.decider.worklists import Worklist
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import Incident, RecentChange, Recurrence
from noema_volition.decider.records.outages import (
    HealthReading,
    Investigation,
    KnownEdge,
    Outage,
    Recovery,
)
from noema_volition.decider.records.track_records import TrackRecord
from noema_volition.decider.records.walks import Walks
from noema_volition.decider.records.wants import Want


def _as_an_obstacle(incident: Incident | None) -> object:
    return incident and (incident.id, incident.acknowledged_by)


def _as_a_limit(history: Recurrence | None) -> object:
    return history and (history.opened_at, history.called_off, history.called_off_at)


def _as_seen_by_others(incident: Incident | None) -> object:
    return incident and (incident.outage_id, incident.alerts, incident.inherited)


def _as_a_trouble(alarm: Alarm | None) -> object:
    if not (alarm and alarm.facts and alarm.shows_failure):
        return None
    return alarm.facts.since, alarm.facts.severity, alarm.places


def _as_a_home(outage: Outage | None) -> object:
    if outage is None:
        return None
    nodes = outage.findings and outage.findings.nodes
    return outage.root, outage.verdict, outage.since, outage.tags, nodes


@dataclass
class Inputs:
    """Observes the tables that opening, closing, grouping and assessment read.

    An alarm waits on an incident's key. The other keys are those of `Survey`.
    """

    incidents: Table[Incident]
    to_open: Worklist[Alarm]
    to_close: Worklist[Incident]
    to_regroup: Worklist[Incident]
    to_assess: Worklist[Outage]
    walks: Walks = field(default_factory=Walks)

    def recurrence(self, before: Recurrence | None, after: Recurrence | None) -> None:
        if _as_a_limit(before) != _as_a_limit(after):
            self.to_open.note_change(each.id for each in (before, after) if each)

    def incident(self, before: Incident | None, after: Incident | None) -> None:
        if _as_an_obstacle(before) != _as_an_obstacle(after):
            self.to_open.note_change(each.key for each in (before, after) if each)
        incident = after or before
        if incident is None or incident.place is None:
            return
        self.to_assess.add(incident.outage_id)
        if _as_seen_by_others(before) != _as_seen_by_others(after):
            self.to_regroup.note_change([("at", incident.place.address)])

    def want(self, before: Want | None, after: Want | None) -> None:
        # An incident that the mind takes up again must not go on with an old runbook.
        if after and after.intention_id != (before and before.intention_id):
            self.to_close.add(after.incident_id)

    def alarm(self, before: Alarm | None, after: Alarm | None) -> None:
        for alarm in filter(None, (before, after)):
            listing = (each.id for each in self.incidents.find(("alarm", alarm.id)))
            for id in (*alarm.incident_ids, *listing):
                self.to_close.add(id)
        if _as_a_trouble(before) != _as_a_trouble(after):
            if before and after and after.shows_failure:
                # It may now come before the alarm that an examination stopped at.
                self.to_regroup.add_all()
            for alarm in filter(None, (before, after)):
                self.to_regroup.note_change([("alarm", alarm.id), *alarm.alerting_tags])

    def outage(self, before: Outage | None, after: Outage | None) -> None:
        if _as_a_home(before) != _as_a_home(after):
            for outage in filter(None, (before, after)):
                self.to_regroup.note_change([("outage", outage.id), *outage.tags])

    def reading(
        self, before: HealthReading | Recovery | None, after: HealthReading | Recovery | None
    ) -> None:
        for each in filter(None, (before, after)):
            self.to_regroup.note_change(each.tags)
            self.to_assess.note_change(each.tags)

    def change(self, before: RecentChange | None, after: RecentChange | None) -> None:
        for each in filter(None, (before, after)):
            self.to_assess.note_change(each.tags)

    def track_record(self, before: TrackRecord | None, after: TrackRecord | None) -> None:
        if record := after or before:
            self.to_assess.note_change([("track_record", record.place.key)])

    def investigation(self, before: Investigation | None, after: Investigation | None) -> None:
        for each in filter(None, (before, after)):
            self.to_assess.add(each.outage_id)

    def edge(self, before: KnownEdge | None, after: KnownEdge | None) -> None:
        self.walks.clear()
        self.to_regroup.add_all()
        self.to_assess.add_all()
