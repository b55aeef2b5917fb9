"""Tracks alarms, and which responsibilities have yet to respond to each.

An alarm is a firing alert, or a likely belief that a responsibility matches.
"""

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import AlertFacts
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import severity_in
from noema_core.domain.alerts.subjects import NEVER_PAGED, Subject, by_labels, telling_labels
from noema_core.domain.definition.commitments import PLACEHOLDER, Responsibility
from noema_core.domain.definition.configuration import Configuration
from noema_core.events import commitments, incidents
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated
from noema_core.events.envelope import Cause, Event, Payload
from noema_core.events.perception import AlertChanged, AlertForgotten, AlertRead, AlertReworded
from noema_volition.decider.incidents import follow_ups
from noema_volition.decider.records.alarms import Alarm, PendingAlert
from noema_volition.decider.records.wants import KnownBelief
from noema_volition.decider.state import Volition

# A longer subject is a description, not the name of something to act on.
_MAX_SUBJECT_LENGTH = 512
_MAX_LABELS_SHOWN, _MAX_LABEL_LENGTH = 20, 200

# `incident_state` must store an incident before an alarm can link to it. It and `recurrences`
# also read alarms, and must see them before they are changed or removed here.
rules = Rules[Volition](
    __name__,
    owns="alarms pending_alerts",
    writes="follow_ups",
    reads="beliefs changes commitments incidents",
    folds_after="incident_state recoveries recurrences",
)


def _subject_override(terms: Responsibility, alarm: Alarm) -> Subject | None:
    """The subject that the responsibility sets for an alert, if it overrides the default."""
    if not (terms.subject and alarm.is_alert):
        return None
    labels = [each["label"] for each in PLACEHOLDER.finditer(terms.subject)]
    if not all(label in alarm.labels for label in labels):
        return Subject(name=alarm.subject, kind="unknown")
    name = PLACEHOLDER.sub(lambda found: alarm.labels[found["label"]], terms.subject)
    if name == alarm.subject and alarm.subject_kind != "unknown":
        return None
    is_one_label = PLACEHOLDER.fullmatch(terms.subject)
    return by_labels(alarm.labels, labels) if is_one_label else Subject(name=name)


def matched(state: Volition, alarm: Alarm) -> Alarm:
    """Returns the alarm with the responsibilities that it triggers filled in."""
    matching, subjects = dict[str, float](), dict[str, Subject]()
    for terms in () if alarm.own else state.responsibilities:
        when, subject = terms.when, _subject_override(terms, alarm)
        # For a belief, `when` must give a predicate or a value. A subject alone would also match
        # "atlas-worker is fine".
        is_specific = alarm.is_alert or (when.predicate, when.value) != ("*", "*")
        name = subject.name if subject else None
        if is_specific and when.cron is None and alarm.matches(when, name):
            matching[terms.name] = terms.priority
            subjects |= {terms.name: subject} if subject else {}
    places = alarm.places
    if alarm.is_alert and (not places or subjects != alarm.subjects):
        named = {alarm.subject: alarm.subject_kind} | {e.name: e.kind for e in subjects.values()}
        places = tuple(Place.of(name, kind, alarm.labels) for name, kind in named.items())
    priority = max(matching.values(), default=0.5)
    return alarm.but(matching=tuple(matching), priority=priority, subjects=subjects, places=places)


def _put(state: Volition, alarm: Alarm) -> None:
    alarm = matched(state, alarm)
    if not (alarm.matching or alarm.is_alert):
        state.alarms.remove(alarm.id)
    elif alarm != state.alarms.get(alarm.id):
        state.alarms.put(alarm)


def _raise_if_likely(state: Volition, belief: KnownBelief, event: Event[Payload]) -> None:
    if not belief.likely:
        state.alarms.remove(belief.id)
    elif belief.id not in state.alarms and len(belief.subject) <= _MAX_SUBJECT_LENGTH:
        fields = {name: getattr(belief, name) for name in ("id", "subject", "predicates", "value")}
        _put(state, Alarm(**fields, is_alert=False, alone_since=event.at, cause=event.cause))


def alarm_of(read: AlertRead, configuration: Configuration, id: str, cause: Cause) -> Alarm:
    alert = read.alert
    subject = Subject(name=alert.subject, kind=alert.subject_kind, pod=alert.pod)
    identifying = telling_labels(subject, alert.labels, configuration.exporters)
    shown = [pair for pair in identifying.items() if pair[0] not in configuration.replica_labels]
    facts = AlertFacts(
        name=alert.predicate.removeprefix("alert:")[:_MAX_LABEL_LENGTH],
        severity=severity_in(alert.labels),
        labels={n[:_MAX_LABEL_LENGTH]: v[:_MAX_LABEL_LENGTH] for n, v in shown[:_MAX_LABELS_SHOWN]},
        summary=read.note,
        description=read.description,
        worded_at=read.heard_at,
        details=read.details,
        runbook_url=read.runbook_url,
        dashboard_url=read.dashboard_url,
        source_url=read.link,
        since=read.occurred_at,
    )
    return Alarm(
        id=id,
        subject=subject.name,
        subject_kind=subject.kind,
        pod=subject.pod,
        predicates=(alert.predicate,),
        value=alert.value,
        labels=alert.labels,
        is_alert=True,
        series=alert.series,
        facts=facts,
        condition=read.condition,
        own=read.own,
        heard_at=read.heard_at,
        alone_since=read.occurred_at,
        cause=cause,
    )


@rules.on(AlertRead)
def _read(state: Volition, event: Event[AlertRead]) -> None:
    read = event.payload
    state.pending_alerts.put(PendingAlert(id=read.observation_id, read_id=event.id, read=read))


@rules.on(AlertChanged)
def _changed(state: Volition, event: Event[AlertChanged]) -> None:
    series, condition = event.payload.series, event.payload.condition
    for waiting in state.pending_alerts.find(series):
        state.pending_alerts.update(waiting.id, read=waiting.read.but(condition=condition))
    for alarm in state.alarms.find(("series", series)):
        alone_since = event.at if alarm.condition.silenced else alarm.alone_since
        state.alarms.update(alarm.id, condition=condition, alone_since=alone_since)


@rules.on(AlertForgotten)
def _forgotten(state: Volition, event: Event[AlertForgotten]) -> None:
    state.alarms.remove_all(state.alarms.find(("series", event.payload.series)))


@rules.on(AlertReworded)
def _reworded(state: Volition, event: Event[AlertReworded]) -> None:
    words = event.payload
    for alarm in state.alarms.find(("series", words.series)):
        if alarm.facts:
            facts = alarm.facts.but(
                summary=words.note, description=words.description, worded_at=event.at
            )
            state.alarms.update(alarm.id, facts=facts, reworded_in=event.id)


@rules.on(BeliefFormed, BeliefUpdated)
def _belief_changed(state: Volition, event: Event[BeliefFormed | BeliefUpdated]) -> None:
    belief, evidence = state.beliefs[event.record_id], event.payload.evidence
    if not belief.is_alert:
        _raise_if_likely(state, belief, event)
        return
    waiting = state.pending_alerts.get(evidence.observation_id) if evidence else None
    if waiting is None or event.payload.alert is None:
        return
    state.pending_alerts.remove(waiting.id)
    read = waiting.read
    if read.alert.value == "resolved":
        for alarm in state.alarms.find(("series", read.alert.series)):
            state.alarms.update(alarm.id, no_recovery=read.no_recovery)
    elif read.alert.labels.get("alertname") not in NEVER_PAGED:
        earlier = state.alarms.get(belief.id)
        handling = map(state.incidents.get, earlier.incident_ids if earlier else ())
        episode = alarm_of(read, state.configuration, belief.id, event.cause).but(
            read_id=waiting.read_id,
            incident_ids=tuple(each.id for each in handling if each and not each.inherited),
            alone_since=event.at,
        )
        _put(state, episode)


@rules.on(BeliefSuperseded)
def _cleared(state: Volition, event: Event[BeliefSuperseded]) -> None:
    if event.record_id in state.alarms:
        follow_ups.note_clearing(state, event)
        state.alarms.remove(event.record_id)


@rules.on(commitments.CommitmentCreated, commitments.CommitmentRevoked)
def _responsibilities_changed(state: Volition, event: Event[Payload]) -> None:
    for alarm in state.alarms:
        _put(state, alarm)
    for belief in state.beliefs.find("likely"):
        if not belief.is_alert:
            _raise_if_likely(state, belief, event)


@rules.on(commitments.CommitmentDue, incidents.IncidentOpened, commitments.IncidentJoined)
def _link_incident(
    state: Volition,
    event: Event[commitments.CommitmentDue | incidents.IncidentOpened | commitments.IncidentJoined],
) -> None:
    incident, alarm = state.incidents[event.record_id], state.alarms.get(event.payload.belief_id)
    if alarm:
        # An incident that only notifies people does not count as the responsibility's response.
        responds = incident.origin not in ("held_back", "unmatched", "monitoring")
        served = tuple(dict.fromkeys((*alarm.served, *[incident.responsibility] * responds)))
        handling = tuple(dict.fromkeys((*alarm.incident_ids, incident.id)))
        _put(state, alarm.but(served=served, incident_ids=handling))


@rules.on(commitments.IncidentClosed, commitments.CommitmentFulfilled)
def _unlink_incident(
    state: Volition, event: Event[commitments.IncidentClosed | commitments.CommitmentFulfilled]
) -> None:
    incident = state.incidents.get(event.payload.incident_id)
    if incident is None:
        return
    linked = state.alarms.find(("incident", incident.id))
    for alarm in {each.id: each for each in (*state.alarms_of(incident), *linked)}.values():
        # An incident closed while its trigger holds fixed nothing, so a response is due again.
        due_again = isinstance(event.payload, commitments.IncidentClosed)
        served = tuple(n for n in alarm.served if not (due_again and n == incident.responsibility))
        handling = tuple(id for id in alarm.incident_ids if id != incident.id)
        alarm = alarm.but(last_incident_id=incident.id, attempts=incident.attempts)
        _put(state, alarm.but(served=served, incident_ids=handling, alone_since=event.at))


@rules.on(commitments.CommitmentHeldBack)
def _held_back(state: Volition, event: Event[commitments.CommitmentHeldBack]) -> None:
    held = event.payload
    if alarm := state.alarms.get(held.belief_id):
        held_back = (*alarm.held_back, held.responsibility)
        returned, urgent = alarm.returned or held.returned, alarm.urgent or held.is_news
        state.alarms.update(
            alarm.id, held_back=held_back, returned=returned, urgent=urgent or returned
        )


@rules.on(incidents.AlertSilenced)
def _silenced(state: Volition, event: Event[incidents.AlertSilenced]) -> None:
    state.alarms.update(event.payload.belief_id, silenced_by=event.payload.silence_id)


@rules.on(incidents.SilenceEnded)
def _unsilenced(state: Volition, event: Event[incidents.SilenceEnded]) -> None:
    for alarm in state.alarms.find(("silence", event.record_id)):
        state.alarms.update(alarm.id, silenced_by=None, alone_since=event.at)
