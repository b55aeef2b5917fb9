"""A mind's requests for grants. An operator is asked only if a grant is needed and would help."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.base.english import definite
from noema_core.decider.rules import Rules
from noema_core.domain.authority.matching import glob_of
from noema_core.domain.authority.policy import Request
from noema_core.events import grants, plans
from noema_core.events.approvals import CapabilityRequestEnded
from noema_core.events.envelope import Cause, Event
from noema_policy.decider.grants import give_grant
from noema_policy.decider.ruling import UNREGISTERED, verdict_on
from noema_policy.decider.state import CapabilityRequest, Policy, PolicyContext

MAX_OPEN_REQUESTS = 5

rules = Rules[Policy](__name__, owns="capability_requests", decides_after="authorisations")


def _auto_answer(ctx: PolicyContext, request: CapabilityRequest) -> CapabilityRequestEnded | None:
    """The event that ends the request without an operator's answer, if there is one."""
    ended = CapabilityRequestEnded(request_id=request.id, status="refused", reason=UNREGISTERED)
    if request.withdrawn_because:
        return ended.but(status="withdrawn", reason=request.withdrawn_because)
    capability = ctx.global_state.capabilities.get(request.capability)
    if capability is None:
        return ended
    asked = Request(ctx.state.mind, capability, request.target, ctx.wall)
    verdict = verdict_on(ctx, asked, ctx.state.grant_for(asked, ctx.now))
    if verdict.effect == "ALLOW":
        reason = f"{definite(verdict.rule)} covers it"
        return ended.but(status="granted", reason=reason, grant_id=verdict.grant_id)
    if (at_best := verdict_on(ctx, asked, "any")).effect != "ALLOW":
        return ended.but(reason=f"no grant would allow it ({at_best.rule})")
    if request.expires_at and ctx.now >= request.expires_at:
        return ended.but(status="expired", reason="nobody answered in time")
    return None


@rules.handles(plans.CapabilityRequested, while_paused=True)
def _open_or_answer(ctx: PolicyContext, event: Event[plans.CapabilityRequested]) -> None:
    request = ctx.state.capability_requests[event.id]
    if ended := _auto_answer(ctx, request):
        ctx.emit(ended, parents=[ended.grant_id])
    elif ctx.state.capability_requests.count("open") >= MAX_OPEN_REQUESTS:
        reason = f"{MAX_OPEN_REQUESTS} requests are already open"
        ctx.emit(CapabilityRequestEnded(request_id=request.id, status="refused", reason=reason))
    else:
        ctx.emit(
            grants.CapabilityRequestOpened(
                request_id=request.id,
                capability=request.capability,
                target=request.target,
                expires_at=ctx.now + ctx.state.configuration.approval_expiry,
            )
        )


@rules.handles(grants.CapabilityRequestAnswered, while_paused=True)
def _answer(ctx: PolicyContext, event: Event[grants.CapabilityRequestAnswered]) -> None:
    answer = event.payload
    request = ctx.state.capability_requests.get(answer.request_id)
    if request is None or _auto_answer(ctx, request):
        return ctx.refuse(409, "the request is no longer pending")
    ctx.set_cause(Cause(event.id, request.cause.correlation_id))
    grant_id = None
    if answer.expires_in:
        offer = grants.GrantOffered(
            capability=request.capability,
            # Escaped, because a mind asks for one target even if its name has glob characters.
            target=glob_of(request.target),
            expires_in=answer.expires_in,
            count=answer.count,
            by=answer.by,
        )
        if (grant_id := give_grant(ctx, offer, request.id)) is None:
            return None
    ended = CapabilityRequestEnded(
        request_id=request.id,
        status="granted" if grant_id else "denied",
        reason="an operator decided so",
        grant_id=grant_id,
        by=answer.by,
        note=answer.note,
    )
    ctx.emit(ended, parents=[grant_id])
    return None


@rules.step_even_if_paused
def _end_obsolete(ctx: PolicyContext) -> None:
    for request in ctx.until_full(ctx.state.capability_requests.find("open")):
        if ended := _auto_answer(ctx, request):
            ctx.set_cause(request.cause)
            ctx.emit(ended, parents=[ended.grant_id])


@rules.wakes_at
def _expiries(state: Policy) -> Iterator[datetime | None]:
    return (request.expires_at for request in state.capability_requests)


@rules.on(plans.CapabilityRequested)
def _requested(state: Policy, event: Event[plans.CapabilityRequested]) -> None:
    request = CapabilityRequest(id=event.id, cause=event.cause, **dict(event.payload))
    state.capability_requests.put(request)


@rules.on(grants.CapabilityRequestOpened)
def _opened(state: Policy, event: Event[grants.CapabilityRequestOpened]) -> None:
    state.capability_requests.update(event.record_id, expires_at=event.payload.expires_at)


@rules.on(plans.ActionWithdrawn)
def _withdrawn(state: Policy, event: Event[plans.ActionWithdrawn]) -> None:
    state.capability_requests.update(
        event.record_id, withdrawn_because=event.payload.reason, cause=event.cause
    )


@rules.on(CapabilityRequestEnded)
def _ended(state: Policy, event: Event[CapabilityRequestEnded]) -> None:
    ended = event.payload
    state.capability_requests.update(
        ended.request_id,
        status=ended.status,
        ended_at=event.at,
        grant_id=ended.grant_id,
        decided_by=ended.by and ended.by.name,
        note=ended.note if ended.by else ended.reason,
    )
