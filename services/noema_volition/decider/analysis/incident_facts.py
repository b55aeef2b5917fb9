"""Gathers an incident's facts for notices, approval requests and model prompts."""

from datetime import timedelta

from noema_core.domain.alerts.facts import Facts
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import WARNING, rank_of
from noema_core.domain.runbook_sections import key_of
from noema_volition.decider.analysis.credit import history_of
from noema_volition.decider.analysis.documents import section_for
from noema_volition.decider.analysis.recent_changes import changes_at, once_each
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import Incident, RecentChange
from noema_volition.decider.state import Volition

_MAX_ALERTS = 5
_MAX_CHANGES = 3
_RECENT = timedelta(hours=6)


def firing(state: Volition, incident: Incident) -> list[Alarm]:
    """The incident's alarms that are not stale."""
    return [each for each in state.alarms_of(incident) if not each.condition.stale]


def unsilenced(state: Volition, incident: Incident) -> list[Alarm]:
    """The firing alarms that the incident acts on and reports."""
    return [each for each in firing(state, incident) if not each.silenced]


def _recent_changes(state: Volition, incident: Incident) -> list[RecentChange]:
    """Changes to its subject that the incident did not make itself, newest first."""
    named = changes_at(state, Place.of(incident.subject, incident.subject_kind, incident.labels))
    since = incident.opened_at - _RECENT
    recent = (each for each in named if each.at > since and not incident.requested(each.id))
    newest_first = sorted(recent, key=lambda each: each.at, reverse=True)
    return [*once_each(newest_first, lambda each: ("", each.version))][:_MAX_CHANGES]


def with_current_facts(state: Volition, incident: Incident, without: str | None = None) -> Incident:
    """Returns it with the facts of the alerts firing now. If none is, it keeps the old ones."""
    changes = _recent_changes(state, incident)
    incident = incident.but(
        changes=tuple(f"{each.what.rstrip('.')}, at {each.wall_at:%H:%M} UTC" for each in changes),
        change_ids=tuple(each.id for each in changes),
    )
    alerts = [(a, a.facts) for a in unsilenced(state, incident) if a.facts and a.id != without]
    if not alerts:
        return incident
    untold = set(incident.untold_ids)
    alerts.sort(key=lambda each: (-rank_of(each[1].severity), each[0].id not in untold))
    shown, count = alerts[:_MAX_ALERTS], len(alerts)
    if incident.has_unlisted:
        count = max(count, state.alarms.count(("shown in", incident.id)) - bool(without))
    return incident.but(
        severity=shown[0][1].severity,
        alerts=tuple(facts for _, facts in shown),
        more_alerts=count - len(shown),
        read_ids=tuple(id for a, _ in shown for id in (a.read_id, a.reworded_in) if id),
    )


def facts_of(state: Volition, incident: Incident) -> tuple[Facts, list[str]]:
    """Also returns the ids of the records that the facts' sealed text derives from."""
    incident = with_current_facts(state, incident)
    outage = state.outages.get(incident.outage_id)
    sections = (section_for(state, key_of(each.name)) for each in incident.alerts)
    facts = Facts(
        incident_id=incident.id,
        subject=incident.plain_subject,
        subject_kind=incident.subject_kind,
        severity=incident.severity,
        priority=incident.priority,
        seen="" if incident.alerts else incident.seen,
        alerts=incident.alerts,
        more_alerts=incident.more_alerts,
        occurrence=incident.occurrence,
        changes=incident.changes,
        tried=tuple(map(str, incident.attempts)),
        found=incident.findings,
        cause=outage.cause if outage else None,
        history=history_of(state, incident),
        model_conclusion=incident.model_conclusion,
        runbook_section_id=next((each[0].id for each in sections if each), None),
    )
    sources = (incident.id, incident.found_by, *incident.read_ids, *incident.change_ids)
    sources += (incident.concluded_in, *(each.judged_in for each in incident.attempts))
    sources += (outage.assessed_in,) if outage and outage.cause else ()
    return facts, [*filter(None, sources)]


def rank(incident: Incident | None) -> int:
    return rank_of(incident.severity) if incident else WARNING
