"""Opens an incident each time that a commitment comes due, within its cooldown and cap."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.definition import commitments as written
from noema_core.events.commitments import CommitmentDue, CommitmentHeldBack, IncidentJoined
from noema_core.events.envelope import Event
from noema_core.events.incidents import ScheduleSilenced
from noema_core.values import DAWN
from noema_volition.decider.commitments.conditions import grounds
from noema_volition.decider.commitments.records import Commitment
from noema_volition.decider.on_call.closing import close
from noema_volition.decider.on_call.escalation import escalate
from noema_volition.decider.on_call.records import Alarm, Incident, Pace, incident_key
from noema_volition.decider.on_call.runbooks import Unfillable, fill, means_of
from noema_volition.decider.state import Volition
from noema_volition.decider.wants.wanting import want

_HOUR = timedelta(hours=1)

rules = Rules[Volition]()


def _owed(state: Volition) -> Iterator[tuple[Alarm, Commitment, str]]:
    for alarm in state.alarms.find("owed"):
        for name in alarm.owed:
            yield (
                alarm,
                state.commitments.find(name)[-1],
                incident_key(name, alarm.subject, alarm.labels),
            )


def _next_opening(state: Volition, commitment: Commitment, key: str) -> datetime:
    pace, terms = state.paces.get(key), commitment.terms
    if pace is None or not isinstance(terms, written.Responsibility):
        return DAWN
    cap = terms.max_per_hour
    capped_until = pace.opened_at[-cap] + _HOUR if cap and len(pace.opened_at) >= cap else DAWN
    return max(pace.opened_at[-1] + terms.cooldown, capped_until)


def _is_being_worked_on(state: Volition, incident: Incident) -> bool:
    intention = state.intention_of(incident)
    resting = intention is None or intention.rests
    return (incident.status == "open" and not incident.inherited) or not resting


@rules.step
def _open_those_owed(turn: Turn[Volition]) -> None:
    state = turn.state
    for alarm, commitment, key in turn.each(_owed(state)):
        turn.because(alarm.cause)
        incident, not_before = state.incidents.first(key), _next_opening(state, commitment, key)
        if incident and incident.origin != "held_back":
            is_another = alarm.id not in incident.belief_ids and not incident.inherited
            if is_another or _is_being_worked_on(state, incident):
                turn.emit(
                    IncidentJoined(incident_id=incident.id, belief_id=alarm.id), parents=[alarm.id]
                )
                continue
            # It must have resolved unseen, or it could not have begun again.
            close(turn, incident, "resolved", "its alert began a new episode")
            incident = None
        if turn.now >= not_before:
            if incident:
                close(turn, incident, "dropped", "the wait is over, and the alert is taken up")
            _open(turn, commitment, alarm)
        elif commitment.name not in alarm.held_back:
            held_back = CommitmentHeldBack(
                commitment_id=commitment.id,
                responsibility=commitment.name,
                belief_id=alarm.id,
                subject=state.plain_subject(alarm),
                until=not_before,
            )
            turn.emit(held_back, parents=[commitment.id, alarm.id])


def _subject_of(terms: written.Terms) -> str:
    if isinstance(terms, written.Commitment):
        return terms.subject or terms.name
    return terms.name if set(terms.when.subject) & set("*?[") else terms.when.subject


def _conditions_hold(state: Volition, terms: written.Terms) -> bool:
    return not isinstance(terms, written.Commitment) or grounds(state, terms) is not None


@rules.step
def _open_those_due_by_the_clock(turn: Turn[Volition]) -> None:
    state = turn.state
    for commitment in turn.each(state.commitments):
        if commitment.next_due_at is None or turn.now < commitment.next_due_at:
            continue
        subject = _subject_of(commitment.terms)
        silence = state.silence_of(subject)
        if silence and isinstance(commitment.terms, written.Responsibility):
            turn.because(silence.cause)
            run = {"commitment_id": commitment.id, "responsibility": commitment.name}
            turn.emit(ScheduleSilenced(silence_id=silence.id, subject=subject, **run))
            continue
        key = incident_key(commitment.name, subject, {})
        earlier = state.incidents.first(key)
        waits = (
            turn.now < _next_opening(state, commitment, key)
            or (earlier and _is_being_worked_on(state, earlier))
            or silence
        )
        if not waits and _conditions_hold(state, commitment.terms):
            turn.because(None)
            if earlier:
                close(turn, earlier, "dropped", "its schedule came round again")
            _open(turn, commitment, None)


@rules.wakes_at
def _openings(state: Volition) -> Iterator[datetime | None]:
    yield from (_next_opening(state, commitment, key) for _, commitment, key in _owed(state))
    for each in state.commitments:
        if each.next_due_at:
            key = incident_key(each.name, _subject_of(each.terms), {})
            yield max(each.next_due_at, _next_opening(state, each, key))


def _open(turn: Turn[Volition], commitment: Commitment, alarm: Alarm | None) -> None:
    terms = commitment.terms
    due = CommitmentDue(
        commitment_id=commitment.id,
        responsibility=commitment.name,
        origin="schedule" if isinstance(terms, written.Responsibility) else "deadline",
        subject=_subject_of(terms),
        route=terms.route,
    )
    if alarm:
        origin = "alert" if alarm.is_alert else "belief"
        subject = turn.state.plain_subject(alarm)
        due = due.but(origin=origin, belief_id=alarm.id, subject=subject, labels=alarm.labels)
    incident = turn.state.incidents[turn.emit(due, parents=[commitment.id, due.belief_id])]
    turn.because(incident.cause)
    try:
        means = fill(means_of(terms, turn.world), incident.subject, due.labels, turn.world)
    except Unfillable as error:
        escalate(turn, incident, str(error))
        return
    want(
        turn,
        "commitment_due",
        0.3 + 0.6 * commitment.weight,
        [incident.id],
        subject=incident.subject,
        means=means,
        commitment_id=commitment.id,
        commitment_weight=commitment.weight,
        incident_id=incident.id,
    )
    if turn.state.incidents[incident.id].want_id is None:
        escalate(turn, incident, "the commitment is too weak to make a want")


@rules.on(CommitmentDue)
def _paced(state: Volition, event: Event[CommitmentDue]) -> None:
    terms, key = state.commitments[event.payload.commitment_id].terms, state.incidents[event.id].key
    if not isinstance(terms, written.Responsibility) or not (terms.cooldown or terms.max_per_hour):
        return
    pace = state.paces.get(key)
    recent = [at for at in (pace.opened_at if pace else ()) if at > event.at - _HOUR]
    needed_until = event.at + max(_HOUR, terms.cooldown)
    for old in state.paces if pace is None and len(state.paces) % 64 == 63 else ():
        if old.needed_until < event.at:
            state.paces.remove(old.id)
    state.paces.put(Pace(id=key, opened_at=(*recent, event.at), needed_until=needed_until))
