"""Follows each authorisation until the executor has used it or given it up.

A request is never authorised again on the strength of a revocation alone, because the action may
have started first. Only the executor's `tool_withheld` says that it did not.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.decider.rules import Rules
from noema_core.events import approvals, execution
from noema_core.events.envelope import Event
from noema_policy.decider.ruling import AUTHORISATION_TTL, rule_on
from noema_policy.decider.state import OpenRequest, Policy, PolicyContext

_MINUTE = timedelta(minutes=1)

rules = Rules[Policy](__name__, writes="requests", decides_after="grants")


@rules.step_even_if_paused
def _revoke_if_no_longer_allowed(ctx: PolicyContext) -> None:
    for request in ctx.until_full(ctx.state.requests.find("authorised")):
        if reason := request.withdrawn_because or _revocation_reason(ctx, request):
            ctx.set_cause(request.cause)
            ctx.emit(
                approvals.AuthorisationRevoked(
                    authorisation_id=request.authorisation_id,
                    request_id=request.id,
                    execution_id=request.execution_id,
                    reason=reason,
                )
            )


def _revocation_reason(ctx: PolicyContext, request: OpenRequest) -> str | None:
    verdict = rule_on(ctx, request).verdict
    if verdict.effect == "ALLOW" or (verdict.effect == "ASK" and request.approval_id):
        return None
    if verdict.effect == "ASK" and request.grant_id and request.grant_id not in ctx.state.grants:
        return "its grant has ended"
    return f"policy now says {verdict.effect} ({verdict.rule})"


@rules.wakes_at
def _minute_ticks(state: Policy) -> Iterator[datetime]:
    """Wakes each minute while an authorisation waits, as no event says that a window closed."""
    if state.requests.count("authorised"):
        minute = state.head.now.replace(second=0, microsecond=0)
        yield from (minute + n * _MINUTE for n in range(1, AUTHORISATION_TTL // _MINUTE + 1))


@rules.on(approvals.ActionAuthorised)
def _authorised(state: Policy, event: Event[approvals.ActionAuthorised]) -> None:
    state.requests.update(
        event.payload.action.request_id,
        stage="authorised",
        authorisation_id=event.id,
        execution_id=event.payload.execution_id,
        approval_id=event.payload.approval_id,
        grant_id=event.payload.grant_id,
    )


@rules.on(approvals.AuthorisationRevoked)
def _revoked(state: Policy, event: Event[approvals.AuthorisationRevoked]) -> None:
    request = state.requests.get(event.payload.request_id)
    if request and request.stage == "authorised":
        state.requests.update(request.id, stage="revoked")


@rules.on(execution.ToolStarted)
def _started(state: Policy, event: Event[execution.ToolStarted]) -> None:
    state.requests.update(event.payload.request_id, stage="started")


@rules.on(execution.ToolWithheld)
def _withheld(state: Policy, event: Event[execution.ToolWithheld]) -> None:
    state.reopen_request(event.payload.request_id)


@rules.on(execution.ToolExecuted, execution.ToolFailed, execution.ToolOutcomeUnknown)
def _ended(state: Policy, event: Event[execution.ToolEvent]) -> None:
    state.requests.remove(event.payload.request_id)
