"""An approval is bound to one action's hash, is decided once, and ends with its request."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import attrgetter

from noema_core.decider.rules import Rules
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.domain.authority.policy import Request
from noema_core.events.approvals import (
    Action,
    ApprovalAnswered,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalExtended,
    ApprovalGranted,
    ApprovalRequested,
    ApprovalWithdrawn,
)
from noema_core.events.envelope import Cause, Event
from noema_core.events.outages import OutageAssessed
from noema_policy.decider.ruling import Ruling, authorise, deny, rule_on, verdict_on
from noema_policy.decider.state import Approval, ChangedAction, Policy, PolicyContext

_by_expiry = attrgetter("expires_at")

rules = Rules[Policy](__name__, owns="approvals", writes="requests", decides_after="requests")


@rules.handles(ApprovalAnswered, while_paused=True)
def _answer(ctx: PolicyContext, event: Event[ApprovalAnswered]) -> None:
    answer = event.payload
    approval = ctx.state.approvals.get(answer.approval_id)
    if approval is None or (ctx.now >= approval.expires_at and not approval.while_firing):
        return ctx.refuse(409, "the approval is no longer pending")
    if answer.parameters_hash != approval.parameters_hash:
        return ctx.refuse(409, "parameters_hash is not that of the action that awaits approval")
    request = ctx.state.requests[approval.request_id]
    ruling = rule_on(ctx, request)
    if obstacle := request.withdrawn_because or _withdrawal_reason(approval, ruling):
        return ctx.refuse(409, f"the approval is no longer pending: {obstacle}")
    ctx.set_cause(Cause(event.id, request.cause.correlation_id))
    if ctx.now >= approval.expires_at:
        _extend(ctx, approval)
    about = {"approval_id": approval.id, "request_id": request.id, "note": answer.note}
    if answer.answer == "deny":
        ctx.emit(ApprovalDenied(**about, by=answer.by))
        return None
    if answer.parameters is not None:
        ruling = rule_on(ctx, request.but(parameters=answer.parameters))
        if ruling.verdict.effect == "DENY":
            cause = "" if ruling.malformed else "policy denies the changed action: "
            return ctx.refuse(422, cause + ruling.verdict.rule)
    changed = ruling.action if ruling.action.parameters_hash != approval.parameters_hash else None
    ctx.emit(ApprovalGranted(**about, by=answer.by, changed=changed))
    return authorise(ctx, ruling, approval.id, _binding(approval, changed))


def _binding(approval: Approval, changed: Action | None) -> DryRun | None:
    """An approver who changes the parameters chooses the outcome, from the state that was shown."""
    if approval.dry_run is None or changed is None:
        return approval.dry_run
    return approval.dry_run.but(after="") if changed.target == approval.target else None


def _has_lapsed(ctx: PolicyContext, approval: Approval) -> bool:
    """An alert's approval outlasts its expiry, unless a new rule or grant allows the action."""
    state, overdue = ctx.state, ctx.now >= approval.expires_at
    if not approval.while_firing:
        return overdue
    if not (overdue or approval.extended) or state.requests[approval.request_id].needs_approval:
        return False
    capability = ctx.global_state.capabilities[approval.capability]
    row = state.approvals.row(approval.id)
    assert row
    # Check the time of asking too, so that a time window that merely ended is not taken as consent.
    times = (ctx.now, ctx.wall), (row.at, ctx.global_state.clock_steps.to_wall(row.at))
    asked = ((Request(state.mind, capability, approval.target, wall), at) for at, wall in times)
    verdicts = (verdict_on(ctx, each, state.grant_for(each, at)) for each, at in asked)
    return all(verdict.effect == "ALLOW" for verdict in verdicts)


def _extend(ctx: PolicyContext, approval: Approval) -> None:
    until = ctx.now + ctx.state.configuration.approval_expiry
    ctx.emit(
        ApprovalExtended(approval_id=approval.id, request_id=approval.request_id, expires_at=until)
    )


def _withdrawal_reason(approval: Approval, ruling: Ruling) -> str | None:
    if ruling.verdict.effect == "DENY":
        return f"policy now denies it ({ruling.verdict.rule})"
    if ruling.action.target != approval.target:
        return "its parameters now name another target"
    return None


@rules.step_even_if_paused
def _end_obsolete(ctx: PolicyContext) -> None:
    state = ctx.state
    if not state.approvals:
        return
    # Windows open and close on the minute.
    minute = ctx.wall.replace(second=0, microsecond=0)
    rulings = (ctx.global_state.capabilities, ctx.policy_rules, state.refrains(ctx.wall))
    state.to_review.depend_on(*rulings, [*state.grants], minute)
    for approval in state.to_review.drain(ctx):
        request = state.requests[approval.request_id]
        state.to_review.note_read(approval.id, request.id)
        if ctx.now < approval.expires_at:
            state.to_review.add_at(approval.id, approval.expires_at)
        # This decision has only just ruled on it.
        if any(event.id == approval.id for event in ctx.events) and not request.withdrawn_because:
            continue
        ctx.set_cause(request.cause)
        ruling = rule_on(ctx, request)
        if reason := request.withdrawn_because or _withdrawal_reason(approval, ruling):
            ctx.emit(
                ApprovalWithdrawn(approval_id=approval.id, request_id=request.id, reason=reason)
            )
            if ruling.verdict.effect == "DENY" and not request.withdrawn_because:
                deny(ctx, ruling)
        elif _has_lapsed(ctx, approval):
            ctx.emit(ApprovalExpired(approval_id=approval.id, request_id=request.id))
        elif ctx.now >= approval.expires_at:
            _extend(ctx, approval)


@rules.wakes_at
def _expiries(state: Policy) -> Iterator[datetime]:
    return map(_by_expiry, islice(state.approvals.in_order(_by_expiry), 1))


@rules.on(ApprovalRequested)
def _requested(state: Policy, event: Event[ApprovalRequested]) -> None:
    asked = event.payload
    state.requests.update(asked.action.request_id, stage="asking")
    if event.erased:
        state.requests.update(asked.action.request_id, erased=True)
    terms = vars(asked) | vars(asked.action)
    state.approvals.put(Approval(id=event.id, evidence=event.evidence, **terms))


@rules.on(OutageAssessed)
def _diagnosed(state: Policy, event: Event[OutageAssessed]) -> None:
    """An approval is often asked for before the cause is found. Whoever answers should see it."""
    outage = event.payload.facts
    for member in outage.members:
        for approval in state.approvals.find(member.incident_id):
            assert approval.facts
            state.approvals.update(approval.id, facts=approval.facts.but(cause=outage.cause))


@rules.on(ApprovalGranted, ApprovalDenied)
def _decided(state: Policy, event: Event[ApprovalGranted | ApprovalDenied]) -> None:
    decision, denied = event.payload, isinstance(event.payload, ApprovalDenied)
    if isinstance(decision, ApprovalGranted) and (action := decision.changed):
        state.approvals.update(decision.approval_id, changed=ChangedAction(**dict(action)))
        state.requests.update(
            decision.request_id,
            parameters=action.parameters,
            changed_in=event.id,
            erased=event.erased,
        )
    state.approvals.update(
        decision.approval_id,
        status="denied" if denied else "approved",
        ended_at=event.at,
        decided_by=decision.by.name,
        note=decision.note,
    )
    if denied:
        state.requests.remove(decision.request_id)


@rules.on(ApprovalExtended)
def _extended(state: Policy, event: Event[ApprovalExtended]) -> None:
    state.approvals.update(event.record_id, expires_at=event.payload.expires_at, extended=True)


@rules.on(ApprovalExpired)
def _expired(state: Policy, event: Event[ApprovalExpired]) -> None:
    state.approvals.update(event.record_id, status="expired", ended_at=event.at)
    state.requests.remove(event.payload.request_id)


@rules.on(ApprovalWithdrawn)
def _withdrawn(state: Policy, event: Event[ApprovalWithdrawn]) -> None:
    ending = event.payload
    state.approvals.update(
        event.record_id, status="withdrawn", ended_at=event.at, note=ending.reason
    )
    state.reopen_request(ending.request_id)
