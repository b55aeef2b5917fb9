"""Folds the answers of policy, the executor and cognition into the plan that they concern."""

from datetime import timedelta
from typing import Any

from noema_core.decider.plan_drafting import in_a_row
from noema_core.decider.rules import Rules
from noema_core.domain.definition import commitments as written
from noema_core.events import commitments, execution, plans, predictions
from noema_core.events.approvals import (
    Action,
    ActionAuthorised,
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalRequested,
    CapabilityRequestEnded,
)
from noema_core.events.envelope import Event, Payload
from noema_core.events.minds import MindResumed
from noema_volition.decider.analysis.reads import read_key
from noema_volition.decider.records.plans import Plan, RunStatus, StepRun
from noema_volition.decider.state import Volition

_STATUSES: dict[type[Payload], RunStatus] = {
    ApprovalRequested: "asking",
    ActionAuthorised: "authorised",
    ActionDenied: "denied",
    ApprovalDenied: "denied",
    ApprovalExpired: "expired",
    execution.ToolExecuted: "executed",
    execution.ToolFailed: "failed",
    execution.ToolOutcomeUnknown: "unknown",
}
_GRANT_STATUSES: dict[str, RunStatus] = {"granted": "executed", "expired": "expired"}
_VERDICTS: dict[type[Payload], str] = {
    predictions.PredictionConfirmed: "confirmed",
    predictions.PredictionError: "refuted",
    predictions.PredictionExpired: "expired",
}
_CHECK_GAPS_S = (0.5, 1, 2, 4, 5)
_MAX_CHECKS = 20
_MAX_FINDINGS = 6

# `attempts` and `changes` read a plan's current step before it advances here.
rules = Rules[Volition](
    __name__,
    owns="plans",
    writes="incidents intentions",
    reads="commitments wants",
    folds_after="attempts changes hold_state incident_state",
)


def _set_run(state: Volition, plan: Plan | None, event: Event[Payload], **changes: Any) -> None:
    if plan:
        state.plans.update(plan.id, run=plan.run.but(**changes), cause=event.cause)


@rules.on(plans.PlanMade)
def _made(state: Volition, event: Event[plans.PlanMade]) -> None:
    intention = state.intentions[event.payload.intention_id]
    state.plans.update(intention.plan_id, status="superseded")
    incident = state.incident_of(intention.want_id)
    state.plans.put(
        Plan(
            id=event.id,
            made_at=event.at,
            cause=event.cause,
            rank=intention.rank,
            priority=incident.priority if incident else 0.5,
            triggered=bool(incident and incident.belief_ids),
            **vars(event.payload),
        )
    )
    state.intentions.update(intention.id, plan_id=event.id)


@rules.on(plans.PlanBranched)
def _branched(state: Volition, event: Event[plans.PlanBranched]) -> None:
    branch, plan = event.payload, state.plans[event.record_id]
    state.plans.update(
        plan.id,
        steps=in_a_row((*plan.steps[: plan.step_index], *branch.steps)),
        needs_approval=plan.needs_approval or branch.needs_approval,
        expects_to_ask=(*(plan.expects_to_ask or ()), *branch.expects_to_ask),
        branched_in=event.id,
    )
    intention = state.intentions[plan.intention_id]
    intention = intention.but(writes=tuple(dict.fromkeys((*intention.writes, *branch.writes))))
    if branch.failure:
        intention = intention.but(failure=branch.failure, failed_after=len(intention.attempts))
    state.intentions.put(intention)


@rules.on(plans.ActionRequested, plans.CapabilityRequested)
def _requested(
    state: Volition, event: Event[plans.ActionRequested | plans.CapabilityRequested]
) -> None:
    plan = state.plans[event.payload.plan_id]
    checks = plan.run.checks
    _set_run(
        state, plan, event, request_id=event.id, news="requested", output=None, checks=checks + 1
    )
    if isinstance(event.payload, plans.ActionRequested) and event.payload.writes:
        state.plans.update(plan.id, holds=event.payload.target)
    # A repeated check counts as one invocation.
    if isinstance(event.payload, plans.ActionRequested) and not checks:
        intention = state.intentions[plan.intention_id]
        asked, reads = event.payload, intention.model_reads
        if plan.strategy == "model" and not asked.writes:
            reads += (read_key(asked.capability, asked.target, asked.parameters),)
        state.intentions.update(
            intention.id, invocations=intention.invocations + 1, model_reads=reads
        )


@rules.on(plans.ActionWithdrawn)
def _withdrawn(state: Volition, event: Event[plans.ActionWithdrawn]) -> None:
    _set_run(state, state.plans.first(event.record_id), event, request_id=None, news=None)


def _check_interval(plan: Plan) -> timedelta:
    step, checks = plan.step, plan.run.checks
    quick = timedelta(seconds=_CHECK_GAPS_S[min(checks, len(_CHECK_GAPS_S)) - 1])
    if step is None or step.expectation is None:
        return quick
    spread = step.expectation.within / _MAX_CHECKS
    return max(quick, spread) if step.kind == "monitor" or checks > len(_CHECK_GAPS_S) else quick


@rules.on(*_STATUSES)
def _answered(state: Volition, event: Event[Any]) -> None:
    payload = event.payload
    about = payload.action if isinstance(payload, ApprovalRequested | ActionAuthorised) else payload
    plan = state.plans.first(about.request_id)
    if plan is None or plan.step is None:
        return
    checking = plan.step.kind != "capability"
    _set_run(
        state,
        plan,
        event,
        news=_STATUSES[type(payload)],
        news_id=event.record_id,
        news_text="an operator denied it"
        if isinstance(payload, ApprovalDenied)
        else payload.summary(),
        denied_by_policy=isinstance(payload, ActionDenied),
        dry_run=payload.dry_run if isinstance(payload, ApprovalRequested) else None,
        answer_by=getattr(payload, "expires_at", None),
        output={"error": payload.error}
        if isinstance(payload, execution.ToolFailed)
        else getattr(payload, "output", None),
        next_check_at=event.at + _check_interval(plan) if checking else None,
    )
    if isinstance(payload, ActionAuthorised) and payload.action.parameters != plan.step.parameters:
        _apply_changed_parameters(state, plan, payload.action)
    if isinstance(payload, ApprovalExpired) and not checking:
        _count_expiry(state, plan)


def _count_expiry(state: Volition, plan: Plan) -> None:
    intention = state.intentions[plan.intention_id]
    state.intentions.update(intention.id, approvals_expired=intention.approvals_expired + 1)


def _apply_changed_parameters(state: Volition, plan: Plan, action: Action) -> None:
    """Applies parameters that an operator changed. An incident still checks its own subject."""
    asked, index = plan.remaining[0], plan.step_index
    incident = state.incident_of(state.intentions[plan.intention_id].want_id)
    check_follows = not (incident and incident.belief_ids) or action.target == asked.target

    def changed(place: int, step: plans.Step) -> plans.Step:
        if place == index:
            return step.but(target=action.target, parameters=action.parameters)
        taken = step.expectation.parameters_for if step.expectation else dict
        is_its_check = (place, step.kind) == (index + 1, "verify")
        if check_follows and is_its_check and step.parameters == taken(asked.parameters):
            return step.but(target=action.target, parameters=taken(action.parameters))
        return step

    steps = tuple(changed(place, step) for place, step in enumerate(plan.steps))
    state.plans.update(plan.id, steps=steps, holds=plan.holds and action.target)


@rules.on(CapabilityRequestEnded)
def _grant_answered(state: Volition, event: Event[CapabilityRequestEnded]) -> None:
    ending, plan = event.payload, state.plans.first(event.record_id)
    news = _GRANT_STATUSES.get(ending.status, "denied")
    _set_run(state, plan, event, news=news, news_id=event.record_id, news_text=ending.summary())
    if plan and news == "expired":
        _count_expiry(state, plan)


@rules.on(plans.StepBegan)
def _began(state: Volition, event: Event[plans.StepBegan]) -> None:
    _set_run(state, state.plans[event.payload.plan_id], event, until=event.payload.until)


@rules.on(predictions.PredictionMade)
def _predicted(state: Volition, event: Event[predictions.PredictionMade]) -> None:
    plan = state.plans.get(event.payload.plan_id)
    _set_run(state, plan, event, prediction_id=event.id, verify_by=event.payload.deadline)


@rules.on(MindResumed)
def _restart_checks(state: Volition, event: Event[MindResumed]) -> None:
    # Nothing is read in a pause, so a deadline that passed in one says nothing of the outcome.
    for plan in state.plans:
        run = plan.run
        if run.verify_by and run.verify_by <= event.at and not run.verdict:
            _set_run(state, plan, event, prediction_id=None, verify_by=None)
        elif run.until and run.until <= event.at and plan.remaining[0].kind != "wait":
            _set_run(state, plan, event, until=None)


@rules.on(*_VERDICTS)
def _judged(state: Volition, event: Event[Payload]) -> None:
    plan = state.plans.first(("prediction", event.record_id))
    _set_run(state, plan, event, verdict=_VERDICTS[type(event.payload)])


@rules.on(plans.StepEnded)
def _step_ended(state: Volition, event: Event[plans.StepEnded]) -> None:
    ended, plan = event.payload, state.plans[event.payload.plan_id]
    state.plans.update(
        plan.id,
        results=(*plan.results, ended.status),
        last_record_id=event.parents[0] if event.parents else plan.last_record_id,
        run=StepRun(),
        parked=None,
        holds=plan.holds if plan.following_check and ended.status != "failed" else "",
        cause=event.cause,
    )
    if ended.finding:
        intention = state.intentions[plan.intention_id]
        findings = tuple(dict.fromkeys((*intention.findings, ended.finding)))[-_MAX_FINDINGS:]
        state.intentions.update(intention.id, findings=findings)
        if incident := state.incident_of(intention.want_id):
            state.incidents.update(incident.id, findings=findings, found_by=intention.id)


@rules.on(commitments.CommitmentCreated, commitments.CommitmentImposed)
def _note_new_refrain(state: Volition, event: Event[Payload]) -> None:
    terms = state.commitments[event.record_id].terms
    if isinstance(terms, written.Commitment) and terms.polarity == "refrain" and not terms.unless:
        for plan in state.plans:
            state.plans.update(plan.id, refrained_at=event.wall_at)
