"""An action helped only if the alert then cleared, stayed clear, and nothing else explains it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.decider.records import Row
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import roughly
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated
from noema_core.events.commitments import FixJudged
from noema_core.events.envelope import Event, Payload
from noema_core.events.history import MindBegun, MindForked, MindImported
from noema_volition.decider.analysis.credit import (
    case_of,
    like_unaided,
    recovered_dependency,
    unaided_durations,
)
from noema_volition.decider.analysis.incident_facts import firing
from noema_volition.decider.records.incidents import (
    MAX_LISTED_ALARMS,
    STAYS_CLEAR_FOR,
    TAKES_EFFECT_WITHIN,
    Clearing,
    FollowUp,
    Incident,
)
from noema_volition.decider.records.intentions import Attempt
from noema_volition.decider.state import Volition, VolitionContext

_CLOCK_SKEW = timedelta(seconds=2)
# A follow-up this overdue is from a release that judged no fixes, and is dropped. One whose
# fix helped is kept for this long.
_ABANDONED_AFTER = timedelta(days=1)

# Folds after `alarms`, which creates the alarm of an alert that returns.
rules = Rules[Volition](
    __name__,
    owns="follow_ups",
    writes="alarms incidents recurrences",
    folds_after="alarms incident_state",
    decides_after="silences",
)


def _last_fix(incident: Incident) -> Attempt | None:
    made = (each for each in reversed(incident.attempts) if each.target and each.started_at)
    return next((each for each in made if each.outcome != "failed"), None)


def _with_other_cause(state: Volition, incident: Incident, cleared: Clearing) -> Clearing:
    """Adds the latest other change since the problem began that may explain the clearing."""
    fix = _last_fix(incident)
    if cleared.after or fix is None or fix.started_at is None:
        return cleared
    began_at = min((incident.opened_at, *(each.since for each in incident.alerts)))
    since = max(began_at, fix.started_at - TAKES_EFFECT_WITHIN)
    # A change to anything counts, since nothing says which systems the subject depends on.
    changes = state.changes.queued_between("kept", since, cleared.at + _CLOCK_SKEW)
    other = next((each for each in reversed(changes) if not incident.requested(each.id)), None)
    return cleared.but(after=other.what, after_id=other.id) if other else cleared


def after_alarm_end(
    state: Volition, incident: Incident, event: Event[BeliefSuperseded]
) -> Incident:
    """Returns the incident after one of its alarms ends. Call it before removing the alarm."""
    ended = state.alarms[event.record_id]
    incident = incident.but(no_recovery=incident.no_recovery or ended.no_recovery)
    if any(each.id != ended.id for each in firing(state, incident)):
        return incident
    at = min(event.payload.valid_to, event.at)
    cleared = Clearing(at=at, heard_at=event.at, no_recovery=ended.no_recovery)
    return incident.but(cleared=_with_other_cause(state, incident, cleared))


def _with_fix_to_judge(state: Volition, closed: Incident) -> Incident | None:
    """The fix is its own last write, or else one that a person ordered while it was open."""
    fix = _last_fix(closed)
    # An incident may begin with the attempts of an earlier one.
    is_own = fix and fix.started_at and fix.started_at >= closed.opened_at
    if closed.alerts and fix and is_own and fix.helped is None:
        return closed
    found = case_of(state, closed.id)
    for trial in found[1].trials[-1:] if found else ():
        if (
            trial.origin == "order"
            and trial.helped is None
            and trial.started_at >= closed.opened_at
        ):
            ordered = Attempt(
                request_id=trial.request_id,
                action=trial.action,
                outcome="ordered",
                started_at=trial.started_at,
            )
            cleared = closed.cleared and closed.cleared.but(after="", after_id=None)
            return closed.but(attempts=(*closed.attempts, ordered), cleared=cleared)
    return None


def follow_up(state: Volition, ended: Incident, row: Row[Incident], event: Event[Payload]) -> None:
    if ended.inherited or (closed := _with_fix_to_judge(state, ended)) is None:
        return
    old = state.follow_ups.queued_by({"due": event.at - _ABANDONED_AFTER, "kept": event.at})
    state.follow_ups.remove_all(old)
    due_at = event.at + state.configuration.escalate_after
    if closed.cleared:
        due_at = closed.cleared.heard_at + STAYS_CLEAR_FOR
    seq = state.journal.kept_position(row.seq)
    state.follow_ups.put(
        FollowUp(id=closed.id, incident=closed, seq=seq, due_at=due_at, cause=event.cause)
    )


def note_clearing(state: Volition, event: Event[BeliefSuperseded]) -> None:
    for each in state.follow_ups.find(("alarm", event.record_id)):
        if not (each.returned_at or each.incident.cleared):
            incident = after_alarm_end(state, each.incident, event)
            due_at = event.at + STAYS_CLEAR_FOR if incident.cleared else each.due_at
            state.follow_ups.update(each.id, incident=incident, due_at=due_at)


@rules.on(BeliefFormed, BeliefUpdated)
def _fired(state: Volition, event: Event[BeliefFormed | BeliefUpdated]) -> None:
    alarm = state.alarms.get(event.record_id) if state.follow_ups else None
    if alarm is None or alarm.facts is None or alarm.cause.id != event.id:
        return
    for each in state.follow_ups.find(alarm.problem_key):
        incident, cleared = each.incident, each.incident.cleared
        # The alert's start time says when it returned, unless that is the old episode's start.
        at = alarm.heard_at or event.at
        at = min(at, alarm.facts.since) if cleared and alarm.facts.since > cleared.at else at
        if not cleared and alarm.id not in incident.belief_ids:
            if len(incident.belief_ids) < MAX_LISTED_ALARMS:
                incident = incident.but(belief_ids=(*incident.belief_ids, alarm.id))
            else:
                incident = incident.but(has_unlisted=True)
            state.follow_ups.update(each.id, incident=incident)
        elif not (each.returned_at or (cleared and at >= cleared.heard_at + STAYS_CLEAR_FOR)):
            state.follow_ups.update(each.id, returned_at=at, due_at=event.at, helped=False)


def _doubt(state: Volition, incident_id: str, fix: Attempt) -> str | None:
    """What the track records offer as another reason for the alert's clearing."""
    if (found := case_of(state, incident_id)) is None:
        return None
    record, case = found
    for trial in (each for each in case.trials if each.request_id == fix.request_id):
        if name := recovered_dependency(state, record, case, trial):
            return f"the alert may have cleared because {name} recovered"
        if lasted := like_unaided(record, unaided_durations(state, record), case, trial):
            return f"the alert has also cleared by itself, after {roughly(lasted)}"
    return None


def _verdict(state: Volition, each: FollowUp, fix: Attempt) -> tuple[bool | None, str]:
    cleared, started_at = each.incident.cleared, fix.started_at
    assert started_at
    if each.returned_at:
        return False, f"the alert came back {roughly(each.returned_at - started_at)} later"
    if cleared is None:
        if firing(state, each.incident):
            return False, "the alert went on firing"
        return None, "no more was heard of the alert"
    if each.incident.has_unlisted:
        return None, "it had too many alerts to follow each one"
    if why := each.incident.no_recovery:
        return None, f"the alert ended with no recovery: {why}"
    if cleared.at < started_at:
        return None, "the alert had cleared before it"
    if cleared.after:
        return None, f"the alert cleared after {cleared.after}"
    waited = max(state.configuration.escalate_after, TAKES_EFFECT_WITHIN)
    if cleared.at > (fix.checked_at or started_at) + waited:
        return None, f"the alert cleared only {roughly(cleared.at - started_at)} later"
    if doubt := _doubt(state, each.id, fix):
        return None, doubt
    return True, f"the alert cleared, and stayed clear for {roughly(STAYS_CLEAR_FOR)}"


@rules.step_even_if_paused
def _judge_fixes(ctx: VolitionContext) -> None:
    for each in ctx.while_room(ctx.state.follow_ups.due_by_severity({"due": ctx.now})):
        fix, incident = _last_fix(each.incident), each.incident
        assert fix
        # A change may have been reported only after the alert had cleared.
        cleared = incident.cleared and _with_other_cause(ctx.state, incident, incident.cleared)
        helped, seen = _verdict(ctx.state, each.but(incident=incident.but(cleared=cleared)), fix)
        ctx.set_cause(each.cause)
        judged = FixJudged(incident_id=each.id, request_id=fix.request_id, helped=helped, seen=seen)
        other = [cleared.after_id] if cleared and cleared.after_id else []
        ctx.emit(judged, parents=[fix.request_id, *other], derived_from=other)


@rules.wakes_at
def _verdicts(state: Volition) -> Iterator[datetime | None]:
    yield state.follow_ups.earliest("due")


@rules.on(FixJudged)
def _judged(state: Volition, event: Event[FixJudged]) -> None:
    verdict, each = event.payload, state.follow_ups.get(event.record_id)
    if each is None:
        return

    def judged(attempts: tuple[Attempt, ...]) -> tuple[Attempt, ...]:
        return tuple(
            a.but(helped=verdict.helped, seen=verdict.seen, judged_in=event.id)
            if a.request_id == verdict.request_id
            else a
            for a in attempts
        )

    incident = each.incident.but(attempts=judged(each.incident.attempts))
    if not verdict.helped:
        state.follow_ups.remove(each.id)
    elif not each.returned_at:
        state.follow_ups.update(each.id, helped=True, due_at=event.at + _ABANDONED_AFTER)
    state.incidents.amend(Row(each.seq, incident.opened_at, incident))
    # A later incident that reports the failed fix copies its attempts from these.
    if history := state.recurrences.get(incident.key):
        state.recurrences.update(history.id, attempts=judged(history.attempts))
    for alarm in state.alarms_of(incident):
        state.alarms.update(alarm.id, attempts=judged(alarm.attempts))


@rules.on(MindForked, MindImported)
def _inherited(state: Volition, event: Event[MindBegun]) -> None:
    # A fork or an import never learns whether its parent's alerts clear or return.
    state.follow_ups.clear()
