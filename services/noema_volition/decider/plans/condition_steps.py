"""Steps that depend on the diagnosis, through `when` or `${cause.*}`."""

from datetime import timedelta

from noema_core.domain.alerts.severity import CRITICAL
from noema_core.domain.authority.matching import glob_matches
from noema_core.domain.definition.commitments import (
    CAUSE_SUBJECT,
    PLACEHOLDER,
    SUBJECT,
    CauseCondition,
    RunbookStep,
)
from noema_volition.decider.analysis.causes import (
    TrustedCause,
    is_being_investigated,
    trusted_cause,
)
from noema_volition.decider.analysis.incident_facts import rank
from noema_volition.decider.analysis.remedies import is_superseded, undoes_the_change
from noema_volition.decider.analysis.runbooks import RunbookError, fill_step, is_aimed_by_cause
from noema_volition.decider.operations.escalation import escalate
from noema_volition.decider.plans import branches
from noema_volition.decider.plans.step_context import StepContext
from noema_volition.decider.records.incidents import Incident

_LONGEST_WAIT = timedelta(seconds=60)
# Most investigations end within this. A critical alert's first page waits for no longer.
_PAGE_AFTER = timedelta(seconds=5)
_WAITS = "it waits for the diagnosis"


def _wait_for_diagnosis(current: StepContext, incident: Incident) -> bool:
    ctx, until = current.ctx, current.plan.run.until
    if not is_being_investigated(ctx, incident):
        return False
    must_page = rank(incident) == CRITICAL and not incident.told
    if until is None:
        current.begin(ctx.now + _LONGEST_WAIT)
        wait = _PAGE_AFTER if must_page else _LONGEST_WAIT
        current.block("external_dependency", _WAITS, ctx.now + wait)
        return True
    if must_page and ctx.now >= (current.intention.blocked_until or ctx.now):
        escalate(ctx, incident, _WAITS, stalled=True)
    return ctx.now < until


def _mismatch(step: RunbookStep, incident: Incident, found: TrustedCause) -> str | None:
    when, cause = step.when or CauseCondition(), found.cause
    # A dependency's bad release is no reason to roll back the service that alerts.
    is_open = step.when is None or CAUSE_SUBJECT in step.own_text
    wanted = when.cause_subject or ("*" if is_open else SUBJECT)
    if wanted == SUBJECT and not (incident.place and incident.place.matches(found.place)):
        return f"the cause is {cause.subject}, not {incident.plain_subject}"
    if wanted != SUBJECT and not glob_matches(wanted, cause.subject):
        return f"the cause is {cause.subject}, not {wanted}"
    if when.cause_kind and cause.kind not in when.cause_kind:
        return f"the cause's kind is {cause.kind}, not {' or '.join(when.cause_kind)}"
    used = filter(None, (each["cause"] for each in PLACEHOLDER.finditer(step.own_text)))
    unknown = next((name for name in used if not found.fields[name]), None)
    return unknown and f"the cause's {unknown.replace('_', ' ')} is not known"


def _skip(current: StepContext, reason: str) -> None:
    current.end("skipped", reason, f"{current.step.capability or 'a step'} was skipped: {reason}")


def decide(current: StepContext) -> None:
    ctx, incident, step = current.ctx, current.incident, current.step.guarded
    assert step
    found = (
        trusted_cause(ctx.state, ctx.state.outages.get(incident.outage_id)) if incident else None
    )
    # An investigation may yet overrule the map.
    is_final = found and found.cause.basis != "map"
    if incident and not is_final and _wait_for_diagnosis(current, incident):
        return
    if incident is None or found is None:
        _skip(current, "no cause is known that stands without log text")
    elif reason := _mismatch(step, incident, found):
        _skip(current, reason)
    elif undoes_the_change(step, found) and is_superseded(ctx.state, found):
        _skip(current, f"{found.cause.subject} was released or rolled back after the blamed change")
    elif step.optional and step.capability not in ctx.global_state.capabilities:
        _skip(current, "it is optional, and there is no such capability")
    else:
        _take(current, step, incident, found)


def _take(current: StepContext, step: RunbookStep, incident: Incident, found: TrustedCause) -> None:
    ctx, plan = current.ctx, current.plan
    try:
        filled = fill_step(step, incident.about, incident.labels, ctx.global_state, found)
        branched = branches.weigh(ctx, current.intention, plan, [filled])
    except RunbookError as error:
        if step.optional:
            _skip(current, str(error))
        else:
            current.fail(f"{step.capability or 'a step'} cannot be run: {error}")
        return
    # A change with no version may be a restart or a setting, and the latest release innocent.
    is_a_guess = undoes_the_change(step, found) and not found.fields["version"]
    aimed_by = found.place if is_a_guess or is_aimed_by_cause(step) else None
    own = (e.but(aimed_by=aimed_by) if e.kind == "capability" else e for e in branched.steps)
    current.end("done", f"its condition holds: {found.cause.finding}")
    ctx.emit(
        branched.but(steps=(*own, *plan.remaining[1:])),
        parents=[found.source_id],
        derived_from=filter(None, (plan.id, plan.branched_in, incident.id, found.source_id)),
    )
