"""Folds what policy, the executor and cognition say into the plan that it concerns."""

from datetime import timedelta
from typing import Any

from noema_core.deciding.rules import Rules
from noema_core.events.approvals import (
    ActionAuthorised,
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalRequested,
)
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import ToolExecuted, ToolFailed, ToolOutcomeUnknown
from noema_core.events.minds import MindResumed
from noema_core.events.plans import ActionRequested, PlanMade, StepEnded
from noema_core.events.predictions import (
    PredictionConfirmed,
    PredictionError,
    PredictionExpired,
    PredictionMade,
)
from noema_volition.decider.state import News, Plan, Run, Volition

_NEWS: dict[type[Payload], News] = {
    ApprovalRequested: "asking",
    ActionAuthorised: "authorised",
    ActionDenied: "denied",
    ApprovalDenied: "denied",
    ApprovalExpired: "expired",
    ToolExecuted: "executed",
    ToolFailed: "failed",
    ToolOutcomeUnknown: "unknown",
}
_VERDICTS: dict[type[Payload], str] = {
    PredictionConfirmed: "confirmed",
    PredictionError: "refuted",
    PredictionExpired: "expired",
}
_CHECK_GAPS_S = (0.5, 1, 2, 4, 5)

rules = Rules[Volition]()


def _note(state: Volition, plan: Plan | None, event: Event[Payload], **changes: Any) -> None:
    if plan:
        state.plans.update(plan.id, run=plan.run.but(**changes), cause=event.cause)


@rules.on(PlanMade)
def _made(state: Volition, event: Event[PlanMade]) -> None:
    intention = state.intentions[event.payload.intention_id]
    state.plans.update(intention.plan_id, status="superseded")
    state.plans.put(Plan(id=event.id, cause=event.cause, **dict(event.payload)))
    state.intentions.update(intention.id, plan_id=event.id)


@rules.on(ActionRequested)
def _requested(state: Volition, event: Event[ActionRequested]) -> None:
    plan = state.plans[event.payload.plan_id]
    checks = plan.run.checks + plan.verifying
    _note(state, plan, event, request_id=event.id, news="requested", checks=checks)


@rules.on(*_NEWS)
def _heard(state: Volition, event: Event[Any]) -> None:
    told = event.payload
    about = told.action if isinstance(told, ApprovalRequested | ActionAuthorised) else told
    plan = state.plans.first(about.request_id)
    if plan is None:
        return
    gap_s = _CHECK_GAPS_S[min(plan.run.checks, len(_CHECK_GAPS_S)) - 1]
    _note(
        state,
        plan,
        event,
        news=_NEWS[type(told)],
        news_id=event.record_id,
        news_text="an operator denied it" if isinstance(told, ApprovalDenied) else told.summary(),
        next_check_at=event.at + timedelta(seconds=gap_s) if plan.verifying else None,
    )
    if isinstance(told, ApprovalExpired) and not plan.verifying:
        intention = state.intentions[plan.intention_id]
        state.intentions.update(intention.id, approvals_expired=intention.approvals_expired + 1)


@rules.on(PredictionMade)
def _expected(state: Volition, event: Event[PredictionMade]) -> None:
    plan = state.plans.get(event.payload.plan_id)
    _note(state, plan, event, prediction_id=event.id, verify_by=event.payload.deadline)


@rules.on(MindResumed)
def _verify_afresh(state: Volition, event: Event[MindResumed]) -> None:
    # Nothing is read in a pause, so a deadline that passed in one says nothing of the outcome.
    for plan in state.plans:
        if plan.run.verify_by and plan.run.verify_by <= event.at and not plan.run.verdict:
            _note(state, plan, event, prediction_id=None, verify_by=None)


@rules.on(*_VERDICTS)
def _judged(state: Volition, event: Event[Payload]) -> None:
    plan = next((plan for plan in state.plans if plan.run.prediction_id == event.record_id), None)
    _note(state, plan, event, verdict=_VERDICTS[type(event.payload)])


@rules.on(StepEnded)
def _step_ended(state: Volition, event: Event[StepEnded]) -> None:
    plan = state.plans[event.payload.plan_id]
    state.plans.update(
        plan.id,
        results=(*plan.results, event.payload.status),
        last_record_id=event.parents[0] if event.parents else plan.last_record_id,
        run=Run(),
        cause=event.cause,
    )
