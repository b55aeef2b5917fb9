"""Which triggers hold, and which responsibilities still owe each one a response."""

from noema_core.deciding.rules import Rules
from noema_core.definition.commitments import Responsibility
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated
from noema_core.events.commitments import (
    CommitmentCreated,
    CommitmentDue,
    CommitmentFulfilled,
    CommitmentHeldBack,
    CommitmentRevoked,
    IncidentClosed,
    IncidentJoined,
)
from noema_core.events.envelope import Event, Payload
from noema_core.events.incidents import IncidentOpened
from noema_volition.decider.on_call.records import Alarm
from noema_volition.decider.state import Volition
from noema_volition.decider.wants.records import KnownBelief

# Longer than this, it is a description and not the name of something to act on.
_LONGEST_SUBJECT = 512

rules = Rules[Volition]()


def _triggers(terms: Responsibility, alarm: Alarm) -> bool:
    when = terms.when
    # A subject alone would match "atlas-worker is fine" as well.
    says_what = alarm.is_alert or (when.predicate, when.value) != ("*", "*")
    return says_what and when.cron is None and alarm.fits(when)


def _put(state: Volition, alarm: Alarm) -> None:
    matching = [terms.name for terms in state.responsibilities if _triggers(terms, alarm)]
    alarm = alarm.but(matching=tuple(matching))
    if not (matching or alarm.is_alert):
        state.alarms.remove(alarm.id)
    elif alarm != state.alarms.get(alarm.id):
        state.alarms.put(alarm)


def _raise_if_likely(state: Volition, belief: KnownBelief, event: Event[Payload]) -> None:
    if not belief.likely:
        state.alarms.remove(belief.id)
    elif belief.id not in state.alarms and len(belief.subject) <= _LONGEST_SUBJECT:
        fields = {name: getattr(belief, name) for name in ("id", "subject", "predicates", "value")}
        _put(state, Alarm(**fields, is_alert=False, alone_since=event.at, cause=event.cause))


@rules.on(BeliefFormed, BeliefUpdated)
def _belief_moved(state: Volition, event: Event[BeliefFormed | BeliefUpdated]) -> None:
    alert, belief = event.payload.alert, state.beliefs[event.record_id]
    if not belief.is_alert:
        _raise_if_likely(state, belief, event)
    elif alert and alert.value == "firing":
        earlier = state.alarms.get(belief.id)
        in_hand = map(state.incidents.get, earlier.incident_ids if earlier else ())
        episode = Alarm(
            id=belief.id,
            subject=alert.subject,
            predicates=(alert.predicate,),
            value=alert.value,
            labels=alert.labels,
            is_alert=True,
            incident_ids=tuple(each.id for each in in_hand if each and not each.inherited),
            alone_since=event.at,
            cause=event.cause,
        )
        _put(state, episode)


@rules.on(BeliefSuperseded)
def _cleared(state: Volition, event: Event[BeliefSuperseded]) -> None:
    if alarm := state.alarms.get(event.record_id):
        state.alarms.remove(alarm.id)
        for incident in filter(None, map(state.incidents.get, alarm.incident_ids)):
            state.incidents.update(incident.id, cause=incident.cause._replace(id=event.id))


@rules.on(CommitmentCreated, CommitmentRevoked)
def _responsibilities_changed(state: Volition, event: Event[Payload]) -> None:
    for alarm in state.alarms:
        _put(state, alarm)
    for belief in state.beliefs.find("likely"):
        if not belief.is_alert:
            _raise_if_likely(state, belief, event)


@rules.on(CommitmentDue, IncidentOpened, IncidentJoined)
def _taken_in_hand(
    state: Volition, event: Event[CommitmentDue | IncidentOpened | IncidentJoined]
) -> None:
    incident, alarm = state.incidents[event.record_id], state.alarms.get(event.payload.belief_id)
    if alarm:
        # One that only tells people of a hold leaves the responsibility still owing.
        serves = [incident.responsibility] * (incident.origin not in ("held_back", "unmatched"))
        served = tuple(dict.fromkeys((*alarm.served, *serves)))
        in_hand = tuple(dict.fromkeys((*alarm.incident_ids, incident.id)))
        _put(state, alarm.but(served=served, incident_ids=in_hand))


@rules.on(IncidentClosed, CommitmentFulfilled)
def _let_go(state: Volition, event: Event[IncidentClosed | CommitmentFulfilled]) -> None:
    incident = state.incidents.get(event.payload.incident_id)
    if incident is None:
        return
    for alarm in filter(None, map(state.alarms.get, incident.belief_ids)):
        # Closed with its trigger still holding, it was not dealt with, and may be owed again.
        owed_again = isinstance(event.payload, IncidentClosed)
        served = tuple(n for n in alarm.served if not (owed_again and n == incident.responsibility))
        in_hand = tuple(id for id in alarm.incident_ids if id != incident.id)
        alarm = alarm.but(last_incident_id=incident.id, attempts=incident.attempts)
        _put(state, alarm.but(served=served, incident_ids=in_hand, alone_since=event.at))


@rules.on(CommitmentHeldBack)
def _held_back(state: Volition, event: Event[CommitmentHeldBack]) -> None:
    if alarm := state.alarms.get(event.payload.belief_id):
        state.alarms.update(alarm.id, held_back=(*alarm.held_back, event.payload.responsibility))
