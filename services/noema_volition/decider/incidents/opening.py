"""Opens an incident each time that a commitment comes due, within its cooldown and cap.

A responsibility is a commitment too: it comes due when an alarm matches it, or on its schedule.
"""

from collections.abc import Iterator
from datetime import datetime

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import nth_time
from noema_core.domain.definition import commitments as written
from noema_core.events.commitments import CommitmentDue, CommitmentHeldBack, IncidentReported
from noema_core.events.incidents import ScheduleSilenced
from noema_volition.decider.analysis.rate_limits import limits_of, next_opening, possible_openings
from noema_volition.decider.analysis.runbooks import RunbookError, fill, means_of
from noema_volition.decider.commitments.conditions import supporting_beliefs
from noema_volition.decider.incidents.closing import NEW_EPISODE
from noema_volition.decider.incidents.recurrences import has_returned, is_new_or_worse
from noema_volition.decider.operations.escalation import escalate, report
from noema_volition.decider.operations.incidents import close_incident, join_incident
from noema_volition.decider.outages.grouping import group_new
from noema_volition.decider.records.alarms import Alarm, incident_key
from noema_volition.decider.records.commitments import Commitment
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.state import Volition, VolitionContext
from noema_volition.decider.wants.want_state import create_want

# So that in a storm the first alerts are acted on or told of before the last have been opened.
_ALARMS_A_ROUND = 10

# Decides after `silences`, `closing` and `regrouping`, so a silence applies before an incident
# opens, and a dependency's incident finds the outage of the dependants that alerted before it.
rules = Rules[Volition](__name__, decides_after="regrouping")


def _unserved(ctx: VolitionContext) -> Iterator[tuple[Alarm, Commitment, str]]:
    """Alarms with a responsibility that has yet to respond, and their incident's key."""
    state = ctx.state
    state.to_open.depend_on(ctx.global_state.capabilities, state.definition, state.responsibilities)
    for alarm in state.to_open.drain(ctx, _ALARMS_A_ROUND):
        for name in ctx.until_full(alarm.unserved):
            yield alarm, state.commitments.find(name)[-1], alarm.key_for(name)


def _next_opening(
    ctx: VolitionContext, commitment: Commitment, key: str, alarm: Alarm | None = None
) -> datetime:
    limits = limits_of(ctx.global_state, commitment.terms)
    return next_opening(ctx.state.recurrences.get(key), limits, alarm)


def _is_being_worked_on(state: Volition, incident: Incident) -> bool:
    intention = state.intention_of(incident)
    resting = intention is None or intention.awaits_operator
    return (incident.status == "open" and not incident.inherited) or not resting


@rules.step
def _open_for_alarms(ctx: VolitionContext) -> None:
    state = ctx.state
    for alarm, commitment, key in _unserved(ctx):
        ctx.set_cause(alarm.cause)
        incident = state.incidents.first(key)
        returned = has_returned(state, state.recurrences.get(key), alarm, commitment.name)
        # In a fork or an import, an alert inherited from the parent is not a recurrence.
        returned = returned and not (incident and incident.inherited)
        if incident and incident.origin != "held_back":
            is_known = alarm.id in incident.belief_ids or incident.id in alarm.incident_ids
            is_another = not (is_known or incident.inherited)
            if is_another or _is_being_worked_on(state, incident):
                join_incident(ctx, incident, alarm)
                continue
            # The alert began again, so its earlier episode must have resolved unseen.
            close_incident(ctx, incident, "resolved", NEW_EPISODE)
        not_before = _next_opening(ctx, commitment, key, alarm)
        # Once a person acknowledges a held-back incident, the mind leaves the alert to them.
        left_to_a_person = incident and incident.id in state.incidents and incident.acknowledged_by
        if ctx.now >= not_before and not left_to_a_person:
            if incident and incident.id in state.incidents:
                close_incident(
                    ctx, incident, "dropped", "the wait is over, and the alert is taken up"
                )
            # The new incident replaces one that people were told of.
            took_over = bool(incident and incident.told)
            _open(ctx, commitment, alarm, returned=returned, took_over=took_over)
        elif commitment.name not in alarm.held_back:
            held_back = CommitmentHeldBack(
                commitment_id=commitment.id,
                responsibility=commitment.name,
                belief_id=alarm.id,
                subject=state.plain_subject(alarm, commitment.name),
                until=not_before,
                returned=returned,
                is_news=is_new_or_worse(state.recurrences.get(key), alarm),
            )
            ctx.emit(held_back, parents=[commitment.id, alarm.id])
        else:
            state.to_open.note_read(alarm.id, key)
            if ctx.now < not_before:
                state.to_open.add_at(alarm.id, not_before)


def _subject_of(terms: written.Terms) -> str:
    if isinstance(terms, written.Commitment):
        return terms.subject or terms.name
    return terms.name if set(terms.when.subject) & set("*?[") else terms.when.subject


def _conditions_hold(state: Volition, terms: written.Terms) -> bool:
    return not isinstance(terms, written.Commitment) or supporting_beliefs(state, terms) is not None


@rules.step
def _open_scheduled(ctx: VolitionContext) -> None:
    state = ctx.state
    for commitment in () if state.sandboxed else ctx.until_full(state.commitments):
        if commitment.next_due_at is None or ctx.now < commitment.next_due_at:
            continue
        subject = _subject_of(commitment.terms)
        silence = state.silence_of(subject)
        if silence and isinstance(commitment.terms, written.Responsibility):
            ctx.set_cause(silence.cause)
            run = {"commitment_id": commitment.id, "responsibility": commitment.name}
            ctx.emit(ScheduleSilenced(silence_id=silence.id, subject=subject, **run))
            continue
        key = incident_key(commitment.name, subject, {})
        earlier = state.incidents.first(key)
        waits = (
            ctx.now < _next_opening(ctx, commitment, key)
            or (earlier and _is_being_worked_on(state, earlier))
            or silence
        )
        if not waits and _conditions_hold(state, commitment.terms):
            ctx.set_cause(None)
            if earlier:
                close_incident(ctx, earlier, "dropped", "its schedule came round again")
            _open(ctx, commitment, None)


@rules.wakes_at
def _openings(state: Volition) -> Iterator[datetime | None]:
    yield state.to_open.next_time()
    for each in state.commitments:
        if each.next_due_at:
            key = incident_key(each.name, _subject_of(each.terms), {})
            yield each.next_due_at
            yield from possible_openings(state.recurrences.get(key), each.terms)


def _open(
    ctx: VolitionContext,
    commitment: Commitment,
    alarm: Alarm | None,
    *,
    returned: bool = False,
    took_over: bool = False,
) -> None:
    terms = commitment.terms
    history = ctx.state.recurrences.get(alarm.key_for(commitment.name)) if alarm else None
    due = CommitmentDue(
        commitment_id=commitment.id,
        responsibility=commitment.name,
        origin="schedule" if isinstance(terms, written.Responsibility) else "deadline",
        subject=_subject_of(terms),
        route=terms.route,
        returned=returned,
        took_over=took_over,
    )
    if alarm:
        origin = "alert" if alarm.is_alert else "belief"
        subject = ctx.state.plain_subject(alarm, commitment.name)
        due = due.but(origin=origin, belief_id=alarm.id, subject=subject, labels=alarm.labels)
    incident = group_new(ctx, ctx.emit(due, parents=[commitment.id, due.belief_id]))
    ctx.set_cause(incident.cause)
    if returned and history and history.attempts and incident.occurrence > 1:
        reason = f"{nth_time(incident.occurrence)}, after {history.attempts[-1].action}"
        news = IncidentReported(incident_id=incident.id, news="returned", reason=reason)
        report(ctx, incident, news.but(to_everyone=True))
    try:
        means = fill(
            means_of(terms, ctx.global_state), incident.about, due.labels, ctx.global_state
        )
    except RunbookError as error:
        escalate(ctx, incident, str(error))
        return
    create_want(
        ctx,
        "commitment_due",
        0.3 + 0.6 * commitment.weight,
        [incident.id],
        subject=incident.subject,
        means=means,
        commitment_id=commitment.id,
        commitment_weight=commitment.weight,
        incident_id=incident.id,
    )
    if ctx.state.incidents[incident.id].want_id is None:
        escalate(ctx, incident, "the commitment is too weak to make a want")
