"""Moves each plan on from what has been heard of its current step."""

from collections.abc import Iterator
from datetime import datetime
from typing import Literal

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.commitments import CommitmentFulfilled
from noema_core.events.intentions import (
    IntentionBlocked,
    IntentionReconsidered,
    IntentionSuspended,
)
from noema_core.events.plans import ActionRequested, Step, StepEnded
from noema_core.events.predictions import OutputCriteria, PredictionMade
from noema_core.values import DAWN
from noema_volition.decider.intentions import lifecycle
from noema_volition.decider.on_call.escalation import escalate
from noema_volition.decider.plans import strategies
from noema_volition.decider.state import Intention, Plan, Volition

rules = Rules[Volition]()


def is_verifying(state: Volition) -> bool:
    return not state.paused and any(
        plan.verifying and plan.run.news != "asking" for plan in state.plans
    )


@rules.wakes_at
def _next_checks(state: Volition) -> Iterator[datetime | None]:
    return (plan.run.next_check_at for plan in state.plans if not plan.run.awaits_answer)


@rules.step
def _pursue(turn: Turn[Volition]) -> None:
    for plan in turn.each(turn.state.plans):
        turn.because(plan.cause)
        intention, step = turn.state.intentions[plan.intention_id], plan.step
        if step is None:
            _finish(turn, intention, plan)
        elif step.kind == "capability":
            _act(turn, intention, plan, step)
        elif step.kind == "verify":
            _verify(turn, intention, plan, step)
        else:
            _hand_over(turn, intention, plan)


def _act(turn: Turn[Volition], intention: Intention, plan: Plan, step: Step) -> None:
    run, action = plan.run, f"{step.capability} on {step.target}"
    match run.news:
        case None if intention.status == "blocked":
            lifecycle.take_turn(turn, intention, "it has a new step to take")
        case None if intention.status != "suspended":
            _request(turn, intention, plan, step)
        case "asking" if intention.blocked_kind != "approval_required":
            lifecycle.wait_for_approval(turn, intention, action, run.news_id)
        case "authorised" | "executed":
            lifecycle.end_subordinates(turn, intention, "it was approved", met=True)
            lifecycle.take_turn(turn, intention, "authority came")
            if run.news == "executed":
                _end_step(turn, plan, "done", run.news_text)
        case "unknown" if intention.blocked_kind != "outcome_unverified":
            _leave_unverified(turn, intention, plan)
        case "failed" | "denied":
            lifecycle.end_subordinates(turn, intention, run.news_text, met=run.news == "failed")
            _fail(turn, intention, plan, run.news_text)
        case "expired":
            _ask_again_or_rest(turn, intention, plan)


def _request(turn: Turn[Volition], intention: Intention, plan: Plan, step: Step) -> None:
    capability = turn.world.capabilities.get(step.capability)
    incident = turn.state.incident_of(intention.want_id)
    reason = f"to {intention.outcome}"
    if incident:
        alert_name = incident.labels.get("alertname", "an alert")
        reason = f"{alert_name} is firing for {incident.subject}, under {incident.responsibility}"
    requested = ActionRequested(
        plan_id=plan.id,
        step=plan.step_index,
        capability=step.capability,
        target=step.target,
        parameters=step.parameters,
        reason=reason,
        needs_approval=intention.needs_approval
        and plan.strategy == "runbook"
        and step.kind == "capability"
        and (capability is None or capability.access == "write" or capability.personal_output),
        prediction_id=plan.run.prediction_id,
    )
    turn.emit(requested, parents=[plan.id], evidence=intention.belief_ids, derived_from=[plan.id])


def _end_step(
    turn: Turn[Volition], plan: Plan, status: Literal["done", "unverified", "failed"], reason: str
) -> None:
    ended = StepEnded(plan_id=plan.id, step=plan.step_index, status=status, reason=reason)
    turn.emit(ended, parents=[plan.run.prediction_id or plan.run.news_id])


def _fail(turn: Turn[Volition], intention: Intention, plan: Plan, reason: str) -> None:
    _end_step(turn, plan, "failed", reason)
    # A diagnosis that fails is itself a finding, and the escalation goes ahead.
    if plan.strategy != "diagnose_then_escalate":
        strategies.plan_otherwise(turn, intention, plan, reason)


def _leave_unverified(turn: Turn[Volition], intention: Intention, plan: Plan) -> None:
    reason, source = plan.run.news_text, [plan.run.news_id]
    lifecycle.end_subordinates(turn, intention, "it was approved", met=True)
    blocked = IntentionBlocked(intention_id=intention.id, kind="outcome_unverified", reason=reason)
    turn.emit(blocked, parents=source)
    if any(step.kind == "verify" for step in plan.steps[plan.step_index + 1 :][:1]):
        _end_step(turn, plan, "unverified", reason)
    else:
        escalate(turn, turn.state.incident_of(intention.want_id), reason, source)


def _ask_again_or_rest(turn: Turn[Volition], intention: Intention, plan: Plan) -> None:
    if intention.status == "suspended" and not intention.awaits_place:
        return
    lifecycle.end_subordinates(turn, intention, "the approval expired", met=False)
    if intention.approvals_expired < 2:
        strategies.plan_again(turn, intention, plan, "the approval expired")
        return
    reason, source = "the approval expired a second time", [plan.run.news_id]
    turn.emit(
        IntentionReconsidered(intention_id=intention.id, outcome="suspend", reason=reason),
        parents=source,
    )
    turn.emit(IntentionSuspended(intention_id=intention.id, reason=reason, until_place_frees=False))
    escalate(turn, turn.state.incident_of(intention.want_id), reason, source)


def _verify(turn: Turn[Volition], intention: Intention, plan: Plan, step: Step) -> None:
    run, expected = plan.run, step.expectation
    assert expected
    criteria = OutputCriteria(
        capability=step.capability, target=step.target, field=expected.field, equals=expected.equals
    )
    if run.prediction_id is None:
        prediction = PredictionMade(
            subject=step.target,
            confidence=intention.confidence,
            criteria=criteria,
            deadline=turn.now + expected.within,
            plan_id=plan.id,
        )
        turn.emit(prediction, parents=[plan.last_record_id], confidence=intention.confidence)
    elif run.verdict:
        lifecycle.withdraw_request(turn, plan, "the verification is over")
        if run.verdict == "confirmed":
            _end_step(turn, plan, "done", str(criteria))
        elif run.verdict == "refuted":
            _fail(turn, intention, plan, f"{step.target} did not recover")
        else:
            _fail(turn, intention, plan, f"{step.target} could not be checked")
    elif run.news != "denied" and not run.awaits_answer and turn.now >= (run.next_check_at or DAWN):
        _request(turn, intention, plan, step)


def _finish(turn: Turn[Volition], intention: Intention, plan: Plan) -> None:
    incident = turn.state.incident_of(intention.want_id)
    verified = plan.steps[-1].kind == "verify"
    reason = "the outcome was verified" if verified else "every step was carried out"
    lifecycle.fulfil(turn, intention, reason, [plan.last_record_id])
    if incident:
        turn.emit(CommitmentFulfilled(incident_id=incident.id), parents=[intention.id])


def _hand_over(turn: Turn[Volition], intention: Intention, plan: Plan) -> None:
    incident = turn.state.incident_of(intention.want_id)
    reason = intention.replanned_because or "there is no runbook for it"
    _end_step(turn, plan, "done", "the findings go to people")
    escalate(turn, incident, reason, [intention.id])
    lifecycle.abandon(turn, intention, f"escalated, as {reason}", [plan.last_record_id])
