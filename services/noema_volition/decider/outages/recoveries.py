"""Notes when a dependency clears, so that its dependants get time to recover."""

from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import HIGH
from noema_core.events.beliefs import BeliefSuperseded
from noema_core.events.envelope import Event, Payload
from noema_core.events.outages import RecoveryWaitEnded
from noema_volition.decider.analysis.survey import WARNING_EXPLAINS_FOR, Onset, is_alerting
from noema_volition.decider.records.outages import Outage, Recovery
from noema_volition.decider.state import Volition

# `alarms` follows it, since that removes the alarm that is read here.
rules = Rules[Volition](__name__, owns="recoveries", writes="outages", reads="alarms edges")


def _begin(
    state: Volition, place: Place, onset: Onset, source_id: str, event: Event[Payload]
) -> None:
    id = derive_id("recovery", *place.address)
    if (earlier := state.recoveries.get(id)) and earlier.rank >= onset.rank:
        onset = Onset(earlier.since, earlier.rank)
    recovery = Recovery(
        id=id,
        place=place,
        since=onset.since,
        rank=onset.rank,
        cleared_at=event.at,
        until=event.at + state.configuration.recovery_wait,
        source_id=source_id,
        cause=event.cause,
    )
    state.recoveries.put(recovery)


def is_recovering(state: Volition, place: Place) -> bool:
    found = (each for key in place.lookups("recovering") for each in state.recoveries.find(key))
    return any(each.place.matches(place) for each in found)


def clear_verdict(state: Volition, outage: Outage, source_id: str, event: Event[Payload]) -> None:
    if verdict := outage.verdict:
        state.outages.update(outage.id, verdict=verdict.but(cleared=True))
        if state.edges.count(("to", verdict.place.key)):
            _begin(state, verdict.place, Onset(outage.since, HIGH), source_id, event)


@rules.on(BeliefSuperseded)
def _cleared(state: Volition, event: Event[BeliefSuperseded]) -> None:
    alarm = state.alarms.get(event.record_id)
    if not (alarm and alarm.facts and alarm.shows_failure):
        return
    onset = Onset(alarm.facts.since, alarm.rank)
    for place in alarm.places:
        if state.edges.count(("to", place.key)):
            _begin(state, place, onset, alarm.id, event)
        for outage in [e for key in place.lookups("blamed") for e in state.outages.find(key)]:
            was_its_alert = onset.since >= outage.since - WARNING_EXPLAINS_FOR
            if not (was_its_alert and outage.blamed and outage.blamed.matches(place)):
                continue
            if not is_alerting(state, place, outage.since, besides=alarm.id):
                clear_verdict(state, outage, alarm.id, event)


@rules.on(RecoveryWaitEnded)
def _ended(state: Volition, event: Event[RecoveryWaitEnded]) -> None:
    place = state.recoveries[event.payload.recovery_id].place
    state.recoveries.remove(event.payload.recovery_id)
    # An outage that is about something else has outlasted what its evidence blamed.
    for outage in state.outages.find(("cleared", place.key)):
        if not outage.is_about(place):
            state.outages.update(outage.id, verdict=None, outlasted=place.key)
