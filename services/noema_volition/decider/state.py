from itertools import islice

from noema_core.decider.context import DecisionContext
from noema_core.decider.records import Record
from noema_core.decider.state import State
from noema_core.decider.worklists import Worklist
from noema_core.domain.authority.matching import glob_matches
from noema_core.domain.definition.commitments import Responsibility
from noema_volition.decider.records import incidents, intentions, outages, wants
from noema_volition.decider.records.alarms import Alarm, PendingAlert, Silence
from noema_volition.decider.records.commitments import Clash, Commitment, EndedTerms, UsedSlots
from noema_volition.decider.records.inputs import Inputs
from noema_volition.decider.records.model_investigations import ModelInvestigation
from noema_volition.decider.records.plans import OrphanedWrite, Plan, RecentWrite, StepFailure
from noema_volition.decider.records.questions import Bookmark, OpenQuestions, RunbookPart
from noema_volition.decider.records.track_records import OpenWrite, Proposal, Standing, TrackRecord

_SEALED_SUBJECT = "a belief's subject"
_MAX_SAMPLED = 10


def _live_and_severe_first(alarm: Alarm) -> tuple[bool, bool, tuple[int, float]]:
    return alarm.condition.stale, alarm.silenced, alarm.precedence


class Volition(State):
    """Volition's tables for one mind."""

    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.beliefs = self.table("known_belief", wants.KnownBelief)
        self.goals = self.table("known_goal", wants.KnownGoal)
        self.predictions = self.table("expected", wants.Prediction)
        self.drives = self.table("drives", wants.Drives)

        self.commitments = self.table("commitment", Commitment)
        self.ended_terms = self.table("spent", EndedTerms)
        self.used_slots = self.table("used_slots", UsedSlots)
        self.clashes = self.table("clash", Clash)

        self.incidents = self.queues("incident", incidents.Incident)
        self.alarms = self.queues("alarm", Alarm)
        self.pending_alerts = self.table("unbelieved_alert", PendingAlert)
        self.recurrences = self.queues("pace", incidents.Recurrence)
        self.follow_ups = self.queues("follow_up", incidents.FollowUp)
        self.changes = self.queues("recent_change", incidents.RecentChange)
        self.reported_changes = self.table("reported_change", incidents.ReportedChange)
        self.activity = self.table("activity", incidents.Activity)
        self.endings = self.table("ending", incidents.IncidentEnd)
        self.silences = self.table("silence", Silence)

        self.edges = self.table("known_edge", outages.KnownEdge)
        self.outages = self.queues("outage", outages.Outage)
        self.recoveries = self.queues("recovery", outages.Recovery)
        self.health = self.queues("health_reading", outages.HealthReading)
        self.outage_stats = self.table("outage_stats", outages.OutageStats)
        self.lingering_alerts = self.table("lingering_alert", outages.LingeringAlert)
        self.holds = self.queues("hold", outages.Hold)
        self.inquiries = self.queues("inquiry", outages.Inquiry)
        self.investigations = self.queues("awaited_investigation", outages.Investigation)
        self.recent_investigations = self.table(
            "recent_investigations", outages.RecentInvestigations
        )
        self.model_investigations = self.table("model_investigation", ModelInvestigation)
        self.recent_consultations = self.table("recent_consultations", outages.RecentInvestigations)

        self.wants = self.table("want", wants.Want)
        self.suggestions = self.table("suggestion", wants.Suggestion)
        self.conflicts = self.table("conflict", intentions.WantConflict)
        self.decisions = self.table("decision", intentions.Decision)
        self.intentions = self.table("intention", intentions.Intention)
        self.last_unhealthy = self.table("ailment", intentions.LastUnhealthy)
        self.invalidated = self.table("uprooted", intentions.Invalidated)
        self.possibly_done = self.table("doubt", intentions.PossiblyDone)
        self.plans = self.table("plan", Plan)
        self.writes = self.queues("write", RecentWrite)
        self.orphans = self.table("orphan", OrphanedWrite)
        self.failures = self.table("failure", StepFailure)

        self.track_records = self.queues("track_record", TrackRecord)
        self.open_writes = self.table("open_write", OpenWrite)
        self.standings = self.table("standing", Standing)
        self.proposals = self.table("proposal", Proposal)
        self.questions = self.table("open_questions", OpenQuestions)
        self.bookmarks = self.table("bookmark", Bookmark)
        self.runbook_parts = self.table("runbook_part", RunbookPart)

        self.to_silence = Worklist(self.alarms, lambda alarm: not alarm.silenced_by)
        self.to_open = Worklist(self.alarms, lambda alarm: alarm.unserved and alarm.actionable)
        self.to_close = Worklist(self.incidents)
        self.to_regroup = Worklist(self.incidents, lambda incident: incident.place)
        self.to_assess = Worklist(self.outages)
        self.to_restrain = Worklist(self.plans, lambda plan: plan.refrained_at)
        inputs = Inputs(
            self.incidents, self.to_open, self.to_close, self.to_regroup, self.to_assess
        )
        self.walks = inputs.walks
        self.incidents.observers.append(inputs.incident)
        self.alarms.observers.append(inputs.alarm)
        self.recurrences.observers.append(inputs.recurrence)
        self.wants.observers.append(inputs.want)
        self.changes.observers.append(inputs.change)
        self.edges.observers.append(inputs.edge)
        self.outages.observers.append(inputs.outage)
        self.recoveries.observers.append(inputs.reading)
        self.health.observers.append(inputs.reading)
        self.investigations.observers.append(inputs.investigation)
        self.track_records.observers.append(inputs.track_record)
        self.to_consult = Worklist(self.model_investigations, lambda each: each.is_waiting)
        for table in (self.outages, self.inquiries, self.incidents, self.wants, self.intentions):
            table.observers.append(self._consult_anew)
        self.investigations.observers.append(self._consult_anew)
        self.edges.observers.append(lambda *_: self.to_consult.add_all())

    def _consult_anew(self, before: Record | None, after: Record | None) -> None:
        """Brings up the outage that a changed record belongs to."""
        record = after or before if self.model_investigations else None
        if isinstance(record, intentions.Intention):
            record = self.wants.get(record.want_id)
        if isinstance(record, wants.Want):
            record = self.incidents.get(record.incident_id)
        if record:
            self.to_consult.add(getattr(record, "outage_id", record.id))

    @property
    def has_free_place(self) -> bool:
        return self.intentions.count("active") < self.configuration.intention_places

    @property
    def responsibilities(self) -> list[Responsibility]:
        held = self.commitments.find(Responsibility)
        return [each.terms for each in held if isinstance(each.terms, Responsibility)]

    def is_operational_name(self, subject: str) -> bool:
        """Whether a responsibility names the subject, so that it may be stored unsealed."""
        globs = (terms.when.subject for terms in self.responsibilities)
        return any(glob != "*" and glob_matches(glob, subject) for glob in globs)

    def plain_subject(self, alarm: Alarm, responsibility: str) -> str:
        """The subject for an unsealed field. A belief's is free text, and may name a person."""
        is_plain = alarm.is_alert or self.is_operational_name(alarm.subject)
        return alarm.subject_for(responsibility).name if is_plain else _SEALED_SUBJECT

    def silence_of(self, subject: str) -> Silence | None:
        return next((e for e in self.silences if e.match.matches(subject, "", "", {})), None)

    def incident_of(self, want_id: str | None) -> incidents.Incident | None:
        want = self.wants.get(want_id)
        return self.incidents.get(want.incident_id) if want else None

    def incident_of_intention(self, intention_id: str | None) -> incidents.Incident | None:
        intention = self.intentions.get(intention_id)
        return self.incident_of(intention.want_id) if intention else None

    def ended_outage_id(self, record_id: str) -> str | None:
        """Given an incident or an outage that is ending, the outage's id if that is now over."""
        incident = self.incidents.get(record_id)
        id = incident.outage_id if incident else record_id
        return None if id in self.outages else id

    def owner_of(self, outage: outages.Outage) -> str | None:
        """Whoever took it, or else its first incident."""
        first = self.incidents[outage.open_ids[0]] if outage.open_ids else None
        is_its_own = first and (len(outage.open_ids) == 1 or outage.is_about(first.place))
        return outage.acknowledged_by or (first.acknowledged_by if first and is_its_own else None)

    def alarms_of(self, incident: incidents.Incident) -> list[Alarm]:
        """Of those that are too many to list, it gives only the few that matter most."""
        listed = list(filter(None, map(self.alarms.get, incident.belief_ids)))
        if not incident.has_unlisted:
            return listed
        linked = self.alarms.in_order(_live_and_severe_first, ("incident", incident.id))
        return listed + [e for e in islice(linked, _MAX_SAMPLED) if e.id not in incident.belief_ids]

    def want_of(self, intention: intentions.Intention) -> wants.Want:
        """Only for an open top-level intention."""
        return self.wants[intention.want_id or ""]

    def intention_of(self, incident: incidents.Incident) -> intentions.Intention | None:
        want = self.wants.get(incident.want_id)
        return self.intentions.get(want.intention_id) if want else None


VolitionContext = DecisionContext[Volition]
