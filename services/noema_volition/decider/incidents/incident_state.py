"""Folds each incident: its alerts, who was told, and when its next notice is due."""

from datetime import datetime, timedelta
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import FLAPS
from noema_core.domain.alerts.severity import CRITICAL, INFO, rank_of
from noema_core.events import beliefs, commitments, perception, plans, wants
from noema_core.events.approvals import ApprovalRequested
from noema_core.events.envelope import Event, Payload
from noema_core.events.history import MindBegun, MindForked, MindImported
from noema_core.events.incidents import IncidentAcknowledged, IncidentOpened
from noema_core.events.instructions import PausedByMessage
from noema_core.events.intentions import IntentionBlocked, IntentionResumed
from noema_core.events.minds import MindConfigured, MindPaused
from noema_core.events.predictions import PredictionMade
from noema_volition.decider.analysis.incident_facts import rank, with_current_facts
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.analysis.runbooks import digest_of
from noema_volition.decider.incidents.follow_ups import after_alarm_end
from noema_volition.decider.incidents.recurrences import note_return
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.records.incidents import MAX_LISTED_ALARMS, Incident
from noema_volition.decider.state import Volition

_MAX_INTERVAL = timedelta(days=1)
_MAX_KEPT = 200
_IN_THE_SANDBOX = "it began while the mind was a sandbox, so nothing was done about it"
_AWAITS_A_PERSON = ("approval_required", "capability_unavailable")

rules = Rules[Volition](
    __name__,
    owns="incidents",
    writes="recurrences",
    reads="alarms changes commitments intentions plans wants",
    folds_after="changes",
)


@rules.on(commitments.CommitmentDue, IncidentOpened)
def _opened(state: Volition, event: Event[commitments.CommitmentDue | IncidentOpened]) -> None:
    opening = event.payload
    alarm, name = state.alarms.get(opening.belief_id), opening.responsibility
    commitment = state.commitments.first(name)
    incident = Incident(
        id=event.id,
        seen=name and f"{name} came due",
        priority=commitment.terms.priority if commitment else 0.5,
        belief_ids=(opening.belief_id,) if opening.belief_id else (),
        opened_at=event.at,
        notice_at=event.at + state.configuration.escalate_after,
        cause=event.cause,
        plain_subject=opening.subject,
        **vars(opening),
    )
    if commitment and isinstance(opening, commitments.CommitmentDue):
        incident = incident.but(terms_digest=digest_of(commitment.terms))
    if alarm:
        subject = alarm.subject_for(name)
        incident = _remember_alarm(incident, alarm).but(
            subject=subject.name,
            subject_kind=subject.kind,
            pod=subject.pod,
            seen=f"{alarm.what} for {subject.name}",
        )
    if alarm and opening.origin == "unfixed":
        incident = incident.but(attempts=alarm.attempts)
    limited = alarm and opening.origin == "held_back" and name in alarm.held_back
    if alarm and limited and (history := state.recurrences.get(incident.key)):
        rose = alarm.facts and alarm.rank > rank_of(history.severity)
        incident = incident.but(
            attempts=history.attempts,
            occurrence=len(history.began_at) if alarm.returned else 1,
            rose_from=history.severity if rose else "",
        )
    if intention := state.intentions.get(getattr(opening, "source_id", None)):
        incident = incident.but(attempts=intention.attempts, findings=intention.findings)
    state.incidents.put(with_current_facts(state, incident))


def _needs_notice(incident: Incident, alarm: Alarm) -> bool:
    """Whether the alarm is new to people who already know of the incident."""
    if (incident.origin == "held_back" or incident.flaps) and alarm.series in incident.known_series:
        # People are told once that it flaps, not of each flap.
        return False
    # An acknowledgement covers what was firing then, not later episodes.
    return alarm.series not in incident.known_series or incident.acknowledged_by is not None


def _remember_alarm(incident: Incident, alarm: Alarm) -> Incident:
    def appended(earlier: tuple[str, ...], own: str) -> tuple[str, ...]:
        return earlier if own in earlier else (*earlier[-_MAX_KEPT:], own)

    return incident.but(
        known_series=appended(incident.known_series, alarm.series),
        alert_names=appended(incident.alert_names, alarm.name),
        troubles=appended(incident.troubles, alarm.problem_key),
    )


def _with_unreported(state: Volition, incident: Incident, alarm: Alarm, now: datetime) -> Incident:
    """Schedules a notice. If an approval is open for this kind of alert, it can wait."""
    is_critical = alarm.rank == CRITICAL
    pressing = alarm.name not in incident.alert_names or (is_critical and incident.acknowledged_by)
    notice_at = incident.notice_at or now + state.configuration.escalate_after
    if incident.escalated_at or (incident.told and pressing):
        notice_at = now
    if incident.acknowledged_by:
        incident = incident.but(acknowledged_at=None, acknowledged_by=None)
    untold_ids = (*incident.untold_ids[-_MAX_KEPT:], alarm.id)
    return incident.but(untold_ids=untold_ids, repeats=0, notice_at=notice_at)


def _has_risen(incident: Incident, alarm: Alarm, now: datetime) -> bool:
    """Whether to report a rise in severity. The same rise is reported at most once an hour."""
    new, peak = alarm.rank, incident.peak
    told_lately = peak is not None and new <= peak[0] and now < peak[1] + HOUR
    return new > rank(incident) and not (told_lately or incident.inherited)


@rules.on(commitments.IncidentJoined)
def _joined(state: Volition, event: Event[commitments.IncidentJoined]) -> None:
    before, alarm = state.incidents[event.record_id], state.alarms.get(event.payload.belief_id)
    # Drop the alarms that have cleared, except the one that opened the incident.
    firing = filter(state.alarms.__contains__, before.belief_ids[1:])
    belief_ids = dict.fromkeys((*before.belief_ids[:1], *firing, event.payload.belief_id))
    incident = before.but(belief_ids=tuple(belief_ids), cleared=None)
    if len(belief_ids) > MAX_LISTED_ALARMS:
        listed = (*incident.belief_ids[: MAX_LISTED_ALARMS - 1], incident.belief_ids[-1])
        incident = incident.but(belief_ids=listed, has_unlisted=True)
    if alarm is None:
        state.incidents.put(incident)
        return
    if _needs_notice(before, alarm):
        incident = _with_unreported(state, incident, alarm, event.at)
    if before.origin == "held_back" and alarm.returned:
        history = state.recurrences.get(before.key)
        incident = incident.but(occurrence=len(history.began_at) if history else 1)
        if before.occurrence < FLAPS <= incident.occurrence and not incident.acknowledged_at:
            incident = incident.but(repeats=0, notice_at=event.at)
    elif before.flaps and before.cleared:
        incident = incident.but(occurrence=note_return(state, before, alarm.id, event.at))
    if _has_risen(before, alarm, event.at):
        incident = incident.but(
            rose_from=before.rose_from or before.severity or "none given",
            repeats=0,
            notice_at=event.at,
            acknowledged_at=None,
            acknowledged_by=None,
        )
    incident = _remember_alarm(incident, alarm)
    # In an alert storm, an alert that would not be shown is only counted.
    outranks = alarm.facts and alarm.rank > rank(before)
    if before.more_alerts and not outranks:
        more = alarm.id not in before.belief_ids and before.id not in alarm.incident_ids
        state.incidents.put(incident.but(more_alerts=before.more_alerts + more))
    else:
        state.incidents.put(with_current_facts(state, incident))


@rules.on(wants.WantCreated)
def _want_created(state: Volition, event: Event[wants.WantCreated]) -> None:
    state.incidents.update(event.payload.incident_id, want_id=event.id)


@rules.on(perception.AlertChanged)
def _alert_changed(state: Volition, event: Event[perception.AlertChanged]) -> None:
    for alarm in state.alarms.find(("series", event.payload.series)):
        for id in alarm.incident_ids:
            state.incidents.update(id, cause=event.cause)


@rules.on(beliefs.BeliefSuperseded)
def _trigger_ended(state: Volition, event: Event[beliefs.BeliefSuperseded]) -> None:
    alarm = state.alarms.get(event.record_id)
    for incident in filter(None, map(state.incidents.get, alarm.incident_ids if alarm else ())):
        assert alarm
        if incident.more_alerts and alarm.read_id not in incident.read_ids:
            incident = incident.but(more_alerts=incident.more_alerts - 1)
        else:
            incident = with_current_facts(state, incident, without=alarm.id)
        incident = incident.but(cause=incident.cause._replace(id=event.id))
        state.incidents.put(after_alarm_end(state, incident, event))


@rules.on(plans.PlanMade, plans.StepEnded, IntentionResumed, IntentionBlocked, PredictionMade)
def _progressed(state: Volition, event: Event[Any]) -> None:
    change = vars(event.payload)
    plan = state.plans.get(change.get("plan_id"))
    intention_id = plan.intention_id if plan else change.get("intention_id")
    incident = state.incident_of_intention(intention_id)
    if incident is None or incident.acknowledged_at or incident.rose_from:
        return
    # Holds that follow one another must not put off the notice.
    if change.get("kind") == "held" or (
        incident.was_held and isinstance(event.payload, IntentionResumed)
    ):
        return
    if incident.status == "open" or (incident.stalled and not incident.untold_ids):
        waits_until = change.get("until") or change.get("deadline") or event.at
        if change.get("kind") in _AWAITS_A_PERSON:
            waits_until = event.at
        notice_at = waits_until + state.configuration.escalate_after
        # At info severity, the approval request is the only notice.
        is_told = change.get("kind") in _AWAITS_A_PERSON and rank(incident) == INFO
        state.incidents.update(incident.id, notice_at=None if is_told else notice_at)


@rules.on(ApprovalRequested, plans.CapabilityRequested)
def _asked(state: Volition, event: Event[ApprovalRequested | plans.CapabilityRequested]) -> None:
    if facts := event.payload.facts:
        state.incidents.update(facts.incident_id, told=True)


@rules.on(commitments.IncidentReported)
def _reported(state: Volition, event: Event[commitments.IncidentReported]) -> None:
    state.incidents.update(event.record_id, told=True)


@rules.on(commitments.IncidentEscalated)
def _escalated(state: Volition, event: Event[commitments.IncidentEscalated]) -> None:
    incident, payload = with_current_facts(state, state.incidents[event.record_id]), event.payload
    first_interval = min(state.configuration.escalate_again_after, _MAX_INTERVAL)
    interval = first_interval * 2 ** min(payload.repeat, 16)
    # A failed request has no lasting trigger, so it gets no reminders.
    once = incident.origin == "request" or rank_of(incident.severity) == INFO
    repeats = not (once or incident.acknowledged_at)
    peak = incident.peak
    lower = peak and rank(incident) < peak[0] and event.at < peak[1] + HOUR
    incident = incident.but(
        status="escalated",
        reason=payload.reason,
        stalled=payload.stalled,
        told=True,
        unsent=state.sandboxed,
        untold_ids=(),
        rose_from="",
        peak=peak if lower else (rank(incident), event.at),
        escalated_at=incident.escalated_at or event.at,
        notices=incident.notices + 1,
        repeats=payload.repeat + 1,
        notice_at=event.at + min(interval, _MAX_INTERVAL) if repeats else None,
    )
    state.incidents.put(incident)


@rules.on(MindForked, MindImported)
def _inherited(state: Volition, event: Event[MindBegun]) -> None:
    # The mind that opened these incidents sends their notices.
    for incident in state.incidents:
        acknowledged_at = incident.acknowledged_at or event.at
        state.incidents.update(incident.id, acknowledged_at=acknowledged_at, notice_at=None)


@rules.on(MindConfigured)
def _made_live(state: Volition, event: Event[MindConfigured]) -> None:
    for incident in state.incidents if state.origin and not state.sandboxed else ():
        if incident.unsent and not incident.acknowledged_at:
            # The alert may have been only a test, so people decide what to do about it.
            reason = _IN_THE_SANDBOX if incident.commitment_id else incident.reason
            state.incidents.update(incident.id, repeats=0, notice_at=event.at, reason=reason)


@rules.on(IncidentAcknowledged)
def _acknowledged(state: Volition, event: Event[IncidentAcknowledged]) -> None:
    id, by = event.record_id, event.payload.owner
    state.incidents.update(id, acknowledged_at=event.at, acknowledged_by=by, notice_at=None)


@rules.on(commitments.CommitmentBroken, commitments.CommitmentDischarged)
def _commitment_ended(
    state: Volition, event: Event[commitments.CommitmentBroken | commitments.CommitmentDischarged]
) -> None:
    status = "broken" if isinstance(event.payload, commitments.CommitmentBroken) else "fulfilled"
    for incident in state.incidents.find(("commitment", event.record_id)):
        state.incidents.update(incident.id, commitment_status=status)


@rules.on(MindConfigured, commitments.CommitmentCreated, MindPaused, PausedByMessage)
def _examine_all(state: Volition, event: Event[Payload]) -> None:
    state.to_close.add_all()
