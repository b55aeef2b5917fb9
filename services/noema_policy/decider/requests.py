"""Every request to act gets one of three answers: an authorisation, an approval or a denial."""

from typing import Any

from noema_core.decider.rules import Rules
from noema_core.events.approvals import ActionDenied, ApprovalRequested, InvocationRequested
from noema_core.events.dry_runs import DryRunRequested
from noema_core.events.envelope import Event, Payload
from noema_core.events.model_investigations import ReadRequested
from noema_core.events.plans import ActionRequested, ActionWithdrawn
from noema_core.events.system import CommandRefused, WorkDismissed
from noema_policy.decider.ruling import DRY_RUN_TTL, Ruling, authorise, deny, rule_on
from noema_policy.decider.state import OpenRequest, Policy, PolicyContext

rules = Rules[Policy](__name__, owns="requests", decides_after="restore")


def _open(state: Policy, event: Event[Any], reason: str, **terms: Any) -> None:
    request = OpenRequest(
        id=event.id,
        capability=event.payload.capability,
        parameters=event.payload.parameters,
        reason=reason,
        cause=event.cause,
        erased=event.erased,
        **terms,
    )
    state.requests.put(request)


@rules.on(ActionRequested)
def _requested_by_the_mind(state: Policy, event: Event[ActionRequested]) -> None:
    asked = event.payload
    terms = {"needs_approval": asked.needs_approval, "while_firing": asked.while_firing}
    _open(state, event, asked.reason, facts=asked.facts, evidence=event.evidence, **terms)


@rules.on(InvocationRequested)
def _requested_by_an_operator(state: Policy, event: Event[InvocationRequested]) -> None:
    _open(state, event, "an operator asked for it directly")


@rules.on(ReadRequested)
def _requested_by_a_model(state: Policy, event: Event[ReadRequested]) -> None:
    _open(state, event, "a model is looking for an outage's cause", unattended_read=True)


@rules.handles(ActionRequested, InvocationRequested, ReadRequested, while_paused=True)
def _answer_new(ctx: PolicyContext, event: Event[Payload]) -> None:
    request = ctx.state.requests.get(event.id)
    if request and not request.withdrawn_because:
        ruling = rule_on(ctx, request)
        if ruling.malformed and isinstance(event.payload, InvocationRequested):
            ctx.emit(CommandRefused(status=422, detail=ruling.verdict.rule))
        else:
            _answer(ctx, request, ruling)


@rules.step_even_if_paused
def _answer_returned(ctx: PolicyContext) -> None:
    for request in ctx.until_full(ctx.state.requests.find("returned")):
        if request.withdrawn_because:
            ctx.set_cause(request.cause._replace(id=request.id))
            ctx.emit(WorkDismissed())
        else:
            ctx.set_cause(request.cause)
            _answer(ctx, request, rule_on(ctx, request))


def _answer(ctx: PolicyContext, request: OpenRequest, ruling: Ruling) -> None:
    if ruling.verdict.effect == "ALLOW":
        authorise(ctx, ruling)
    elif ruling.verdict.effect == "DENY":
        deny(ctx, ruling)
    elif ctx.global_state.capabilities[request.capability].has_dry_run and not request.dry_run:
        first = DryRunRequested(
            action=ruling.action, rule=ruling.verdict.rule, expires_at=ctx.now + DRY_RUN_TTL
        )
        ctx.emit(first, parents=[request.id], derived_from=request.sources)
    else:
        asked = ApprovalRequested(
            action=ruling.action,
            rule=ruling.verdict.rule,
            reason=request.reason,
            risk=ctx.global_state.capabilities[request.capability].risk,
            expires_at=ctx.now + ctx.state.configuration.approval_expiry,
            facts=request.facts,
            while_firing=request.while_firing,
            dry_run=request.dry_run,
        )
        parents = [request.id, request.dry_run_id]
        ctx.emit(asked, parents=parents, derived_from=request.sources, evidence=request.evidence)


@rules.on(ActionWithdrawn)
def _withdrawn(state: Policy, event: Event[ActionWithdrawn]) -> None:
    # Keep even an unanswered request for now: an answer may be on its way to the log.
    withdrawal = event.payload
    state.requests.update(
        withdrawal.request_id, withdrawn_because=withdrawal.reason, cause=event.cause
    )


@rules.on(ActionDenied)
def _denied(state: Policy, event: Event[ActionDenied]) -> None:
    state.requests.remove(event.payload.request_id)


@rules.on(CommandRefused, WorkDismissed)
def _refused_or_dismissed(state: Policy, event: Event[Payload]) -> None:
    if event.source == "policy":
        state.requests.remove(event.causation_id)
