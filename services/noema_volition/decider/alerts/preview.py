"""A dry run of what a mind would do with an alert, using the functions that really decide."""

from collections.abc import Iterable, Iterator

from noema_core.base.clock import Reading
from noema_core.base.values import EPOCH, Json
from noema_core.decider.alert_reading import condition_of, state_of
from noema_core.decider.context import rules_in_force
from noema_core.decider.global_state import GlobalState
from noema_core.decider.plan_drafting import steps_of
from noema_core.decider.plan_validation import InvalidPlan
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.subjects import NEVER_PAGED, Subject
from noema_core.domain.authority.policy import Request, evaluate
from noema_core.domain.definition.commitments import Responsibility, RunbookStep
from noema_core.domain.definition.escalation import steps_for, steps_in_force
from noema_core.domain.diagnosis import OutageCause, SubjectChange
from noema_core.events.envelope import Cause
from noema_core.events.perception import Alert, AlertRead
from noema_core.events.plans import Step
from noema_volition.decider.alerts.alarms import alarm_of, matched
from noema_volition.decider.analysis.causes import TrustedCause
from noema_volition.decider.analysis.rate_limits import limits_of, next_opening
from noema_volition.decider.analysis.runbooks import (
    RunbookError,
    fill,
    fill_step,
    guessed_cluster,
    is_aimed_by_cause,
)
from noema_volition.decider.records.alarms import Alarm
from noema_volition.decider.state import Volition

_PAUSED = "the mind is paused: people are told, and nothing runs"


def preview(state: Volition, global_state: GlobalState, time: Reading, alert: Alert) -> Json:
    """A resolved alert is previewed as if it were firing."""
    read = AlertRead(
        observation_id="",
        alert=state_of(alert.but(status="firing"), state.configuration, ""),
        occurred_at=time.now,
        trust="source",
        family="",
        condition=condition_of(alert),
    )
    alarm = matched(state, alarm_of(read, state.configuration, "", Cause("", "")))
    assert alarm.facts
    obstacle = _obstacle(state, alarm)
    matching = [each for each in state.responsibilities if each.name in alarm.matching]
    responses = [_response(state, global_state, time, alarm, each) for each in matching]
    unmatched = "people are told: no responsibility matches it"
    if not state.configuration.escalate_unmatched:
        unmatched = "nobody is told: no responsibility matches it, and escalate_unmatched is off"
    heard = obstacle in (None, _PAUSED)
    return {
        "alert": alarm.facts.name,
        "status": alert.status,
        "severity": alarm.facts.severity,
        "labels": alarm.labels,
        "subject": alarm.subject,
        "subject_kind": alarm.subject_kind,
        "told": heard and (bool(responses) or state.configuration.escalate_unmatched),
        "note": obstacle or (None if responses else unmatched),
        "escalation": [] if responses else _escalation(state, alarm, None),
        "responses": [] if alarm.facts.name in NEVER_PAGED else responses,
    }


def _escalation(state: Volition, alarm: Alarm, terms: Responsibility | None) -> list[Json]:
    own, route = (terms.escalation, terms.route) if terms else ((), None)
    steps = steps_in_force(state.definition.escalation, own, route)
    taken = steps_for(alarm.rank, steps, route)
    return [{"route": e.route, "after_s": e.after.total_seconds()} for e in taken if steps]


def _obstacle(state: Volition, alarm: Alarm) -> str | None:
    if alarm.labels.get("alertname") in NEVER_PAGED:
        return "it never pages"
    if state.definition.status != "active":
        return f"the mind is {state.definition.status}, and refuses it"
    if alarm.condition.silenced or any(alarm.is_covered_by(each) for each in state.silences):
        return "it is silenced"
    return _PAUSED if state.paused else None


def _response(
    state: Volition, global_state: GlobalState, time: Reading, alarm: Alarm, terms: Responsibility
) -> Json:
    subject, note = alarm.subject_for(terms.name), None
    steps: tuple[Step, ...] = ()
    try:
        means = fill(terms.runbook, subject, alarm.labels, global_state)
        steps = steps_of(means, global_state.capabilities) if means else ()
    except (RunbookError, InvalidPlan) as error:
        note = f"people are told: {error}"
    history = state.recurrences.get(alarm.key_for(terms.name))
    if not (note or steps):
        note = "it has no runbook, so the mind diagnoses and tells people"
    elif not note and state.incidents.first(alarm.key_for(terms.name)):
        note = "it would join an incident that is open"
    elif not note and time.now < next_opening(history, limits_of(global_state, terms)):
        note = "its cooldown or cap would hold it back for now"
    actions = []
    for step, only_if in _possible_steps(steps, subject, alarm.labels, global_state):
        if isinstance(step, RunbookError):
            note = note or f"if {only_if}, people are told: {step}"
            continue
        capability = global_state.capabilities[step.capability]
        request = Request(state.mind, capability, step.target, time.wall)
        verdict = evaluate(request, rules_in_force(global_state, state), state.refrains(time.wall))
        caution = "it is aimed by the cause" if step.aimed_by else alarm.approval_reason(terms.name)
        caution = caution or guessed_cluster(capability, step.parameters, alarm.labels)
        if caution and capability.access == "write" and verdict.effect == "ALLOW":
            verdict = verdict.but(effect="ASK", rule=caution)
        if step.optional and verdict.effect != "ALLOW":
            continue
        about = {"capability": step.capability, "target": step.target}
        about |= {"only_if": only_if} if only_if else {}
        actions.append(about | {"effect": verdict.effect, "rule": verdict.rule})
    return {
        "responsibility": terms.name,
        "subject": subject.name,
        "subject_kind": subject.kind,
        "escalation": _escalation(state, alarm, terms),
        "route": terms.route,
        "actions": actions,
        "note": note,
    }


def _supposed_cause(subject: Subject, labels: dict[str, str]) -> TrustedCause:
    """No alert says what its cause will be, so a preview takes it to be the alert's subject."""
    cause = OutageCause(subject=subject.name, basis="evidence", conclusive=True, trusted=True)
    change = SubjectChange(subject=subject.name, at=EPOCH, version="2", previous_version="1")
    return TrustedCause(cause, Place.of(subject.name, subject.kind, labels), "", change)


def _possible_steps(
    steps: Iterable[Step],
    subject: Subject,
    labels: dict[str, str],
    global_state: GlobalState,
    only_if: tuple[str, ...] = (),
) -> Iterator[tuple[Step | RunbookError, str]]:
    """Each action that may run, or the reason why it could not, with what it depends on."""

    def branch(given: RunbookStep, *more: str) -> Iterator[tuple[Step | RunbookError, str]]:
        cause = _supposed_cause(subject, labels)
        conditions = (*only_if, *more, *["the diagnosis fits"] * given.needs_cause)
        if given.optional and given.capability not in global_state.capabilities:
            return
        try:
            filled = fill_step(given, subject, labels, global_state, cause)
            drafted = steps_of([filled], global_state.capabilities)
        except (RunbookError, InvalidPlan) as error:
            yield RunbookError(error), " and ".join(conditions)
            return
        aimed = (
            each.but(aimed_by=cause.place if is_aimed_by_cause(given) else None) for each in drafted
        )
        yield from _possible_steps(aimed, subject, labels, global_state, conditions)

    for step in steps:
        if step.guarded:
            yield from branch(step.guarded)
        if step.kind == "capability":
            yield step, " and ".join(dict.fromkeys(only_if))
        for given in step.on_failure if step.kind != "verify" else ():
            yield from branch(given, f"{step.capability} fails")
