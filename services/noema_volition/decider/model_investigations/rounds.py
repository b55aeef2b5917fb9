"""Asks the model, makes the reads that it wants, and asks again until it learns nothing new."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.decider.rules import Rules
from noema_core.decider.state import ONLY
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.severity import CRITICAL
from noema_core.domain.authority.capabilities import BadParameters
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.events.envelope import Event
from noema_core.events.model_investigations import (
    MAX_READS_A_ROUND,
    DiagnosisProposed,
    ModelConcluded,
    ModelInvestigationEnded,
    ReadRequested,
)
from noema_volition.decider.analysis.policy_forecast import forecast_of
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.analysis.reads import read_key
from noema_volition.decider.analysis.runbooks import RunbookError, as_template, fill, wrong_cluster
from noema_volition.decider.analysis.survey import can_investigate
from noema_volition.decider.incidents.suggestions import suggest
from noema_volition.decider.model_investigations.progress import MAX_AN_HOUR
from noema_volition.decider.model_investigations.questions import Case
from noema_volition.decider.plans.model_strategy import objection_to
from noema_volition.decider.state import Volition, VolitionContext

_SPLIT = "the outage was split"
_MAX_AT_ONCE = 2
_MAX_ROUNDS_OF_READS = 4
# A storm of warnings must leave some for a critical alert.
_MAX_AN_HOUR_IF_NOT_CRITICAL = MAX_AN_HOUR // 2

# Decides after the notices and the plain suggestions, so that neither waits for a model.
rules = Rules[Volition](__name__, decides_after="suggestions")


def _is_due(case: Case) -> bool:
    """Whether people have been told, and the plain investigation has had all its tries."""
    state, outage = case.ctx.state, case.outage
    # What a storm kept waiting for this long is not made up for afterwards.
    if case.ctx.now >= case.known.told_at + HOUR:
        return False
    if outage.provisional_until or not any(each.told for each in case.incidents):
        return False
    inquiry = state.inquiries.get(outage.id)
    is_next = inquiry and inquiry.due_at and can_investigate(case.ctx)
    return bool(outage.blamed) or not (is_next or state.investigations.count(outage.id))


def _allowance_returns(state: Volition) -> list[datetime]:
    recent = state.recent_consultations.get(ONLY)
    return [each + HOUR for each in recent.asked_at] if recent else []


@rules.step
def _begin(ctx: VolitionContext) -> None:
    state, offered = ctx.state, ctx.global_state.capabilities
    if not (state.model_investigations and state.definition.models.plan) or state.sandboxed:
        return
    refrains = [each for each in state.refrains(ctx.wall) if each.match.holds_at(ctx.wall)]
    policy = [each for each in ctx.policy_rules if each.holds_at(ctx.wall)]
    state.to_consult.depend_on(state.definition, state.responsibilities, offered, policy, refrains)
    room = _MAX_AT_ONCE - state.model_investigations.count("running")
    for known in state.to_consult.drain(ctx, max(room, 0)):
        most = MAX_AN_HOUR if known.rank == CRITICAL else _MAX_AN_HOUR_IF_NOT_CRITICAL
        if sum(ctx.now < each for each in _allowance_returns(state)) >= most:
            # Those behind it are no more severe, so they wait too.
            state.to_consult.add(known.id)
            return
        case = Case(ctx, known)
        if _is_due(case) and (choices := case.choices(may_read=True)):
            ctx.set_cause(case.incidents[0].cause)
            case.ask(choices)


@rules.step
def _go_on(ctx: VolitionContext) -> None:
    for known in ctx.until_full(ctx.state.model_investigations.find("running")):
        is_overdue = known.until is not None and ctx.now >= known.until
        if not (is_overdue or (known.answered and not known.awaited)):
            continue
        ctx.set_cause(known.cause)
        case, may_read = Case(ctx, known), known.learnt and known.rounds < _MAX_ROUNDS_OF_READS
        if known.answered:
            _ask_again(case, may_read=may_read)
        else:
            _end(case, "no answer came in time")


def _ask_again(case: Case, *, may_read: bool) -> None:
    if case.was_split:
        _end(case, _SPLIT)
    elif choices := case.choices(may_read=may_read):
        case.ask(choices)
    else:
        _end(case, "nothing is left to ask")


@rules.wakes_at
def _deadlines(state: Volition) -> Iterator[datetime | None]:
    yield from (each.until for each in state.model_investigations.find("running"))
    yield from _allowance_returns(state) if state.model_investigations else ()


def _end(case: Case, reason: str, *sources: str) -> None:
    id = case.known.consultation_id
    assert id
    case.ctx.emit(ModelInvestigationEnded(consultation_id=id, reason=reason), derived_from=sources)


@rules.handles(DiagnosisProposed)
def _consider(ctx: VolitionContext, event: Event[DiagnosisProposed]) -> None:
    answer, offered = event.payload, ctx.global_state.capabilities
    if (known := ctx.state.model_investigations.first(event.record_id)) is None:
        return None
    case = Case(ctx, known)
    if answer.failure or event.erased or not case.incidents:
        return _end(case, answer.failure or "its answer is of no more use")
    if case.was_split:
        return _end(case, _SPLIT)
    steps = [
        (capability, step.but(parameters=case.located(capability, step.parameters)))
        for step in answer.steps
        if (capability := offered.get(step.capability or ""))
    ]
    if steps and all(capability.access != "write" for capability, _ in steps):
        if _read(case, [step for _, step in steps], event):
            return None
        if not answer.conclusion:
            return _ask_again(case, may_read=False)
        steps = []
    reason = "the model had nothing to add"
    if answer.conclusion and case.is_unexplained:
        ids, reason = tuple(each.id for each in case.incidents), "the model concluded"
        concluded = ModelConcluded(outage_id=known.id, incident_ids=ids, **dict(answer))
        ctx.emit(concluded, parents=[event.record_id, *ids], derived_from=[event.id])
    if steps:
        refusal = _propose(case, [step for _, step in steps], event)
        reason = f"its fix was refused: {refusal}" if refusal else "the model proposed a fix"
    # A refusal may quote the model.
    return _end(case, reason, event.id)


def _read(case: Case, steps: list[RunbookStep], event: Event[DiagnosisProposed]) -> bool:
    """Returns whether any of them was new."""
    new = dict[str, ReadRequested]()
    for step in steps if case.is_unexplained else ():
        capability = case.ctx.global_state.capabilities[step.capability or ""]
        try:
            target = capability.target_of(step.parameters)
        except BadParameters:
            continue
        key = read_key(capability.name, target, step.parameters)
        if key not in case.known.reads and not wrong_cluster(capability, case.incidents[0].labels):
            about = {"capability": capability.name, "target": target, "parameters": step.parameters}
            new.setdefault(key, ReadRequested(consultation_id=event.record_id, **about))
    for read in [*new.values()][:MAX_READS_A_ROUND]:
        case.ctx.emit(read, parents=[event.record_id], derived_from=[event.id])
    return bool(new)


def _propose(case: Case, steps: list[RunbookStep], event: Event[DiagnosisProposed]) -> str | None:
    """Returns why it is not put to anyone, if it is not."""
    ctx, incident = case.ctx, case.to_fix
    if incident is None:
        return "the incident no longer waits for one"
    try:
        named = [as_template(step, incident.about, ctx.global_state) for step in steps]
        *means, last = fill(named, incident.about, incident.labels, ctx.global_state)
    except RunbookError as error:
        return str(error)
    means.append(last.but(verify=last.verify.but(alert_resolved=True)))
    tried = [attempt.action for each in case.incidents for attempt in each.attempts]
    if objection := objection_to(forecast_of(ctx, means), tried):
        return objection
    place = case.outage.at_fault or Place(name=incident.plain_subject)
    suggest(ctx, incident, place, tuple(means), event.record_id, proposed_by=event.payload.model)
    return None
