"""Evaluates a request against current policy, and emits the authorisation or denial."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from noema_core.base.names import derive_id
from noema_core.base.values import Json
from noema_core.domain.authority.capabilities import BadParameters, Capability, parameters_hash
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.domain.authority.policy import Request, Verdict, evaluate
from noema_core.events.approvals import Action, ActionAuthorised, ActionDenied
from noema_policy.decider.state import OpenRequest, PolicyContext

AUTHORISATION_TTL = timedelta(minutes=5)
DRY_RUN_TTL = timedelta(minutes=5)
UNREGISTERED = "no such capability is registered"

# Gives the verdict on a request, which may have the id of a grant that covers it.
Judge = Callable[[PolicyContext, Request, str | None], Verdict]


@dataclass(frozen=True, slots=True)
class Ruling:
    """A verdict, and the exact action that it is about."""

    verdict: Verdict
    action: Action
    malformed: bool = False


def verdict_on(ctx: PolicyContext, asked: Request, grant_id: str | None) -> Verdict:
    # Refrains come from the gateway's events, so they bind even while volition is down.
    return evaluate(asked, ctx.policy_rules, ctx.state.refrains(ctx.wall), grant_id)


def _applicable_grant(ctx: PolicyContext, request: OpenRequest, asked: Request) -> str | None:
    """A grant is chosen only when a request is answered. After that, no other grant counts."""
    if request.stage in ("new", "returned"):
        return ctx.state.grant_for(asked, ctx.now)
    grant = ctx.state.grants.get(request.grant_id) if request.stage == "authorised" else None
    return grant.id if grant and ctx.now < grant.expires_at else None


def _target_and_hash(mind: str, capability: Capability, parameters: Json) -> tuple[str, str]:
    return capability.target_of(parameters), parameters_hash(mind, capability.name, parameters)


def _action(request: OpenRequest, target: str = "", hashed: str = "") -> Action:
    return Action(
        request_id=request.id,
        capability=request.capability,
        target=target,
        parameters=request.parameters,
        parameters_hash=hashed,
    )


def rule_on(ctx: PolicyContext, request: OpenRequest, judge: Judge = verdict_on) -> Ruling:
    mind, capability = ctx.state.mind, ctx.global_state.capabilities.get(request.capability)
    if capability is None or request.erased:
        rule = "its parameters were redacted" if capability else UNREGISTERED
        return Ruling(Verdict(effect="DENY", rule=rule), _action(request))
    try:
        target, hashed = ctx.state.memo.call(
            request.id, _target_and_hash, mind, capability, request.parameters
        )
    except BadParameters as error:
        return Ruling(Verdict(effect="DENY", rule=str(error)), _action(request), malformed=True)
    action = _action(request, target, hashed)
    if request.voided:
        return Ruling(Verdict(effect="DENY", rule="a restore voided it"), action)
    asked = Request(mind, capability, action.target, ctx.wall)
    verdict = judge(ctx, asked, _applicable_grant(ctx, request, asked))
    if verdict.effect == "ALLOW" and request.needs_approval:
        verdict = Verdict(effect="ASK", rule="the mind's own caution")
    if request.unattended_read and (verdict.effect == "ASK" or capability.access == "write"):
        verdict = Verdict(effect="DENY", rule=f"it would need approval ({verdict.rule})")
    return Ruling(verdict, action)


def authorise(
    ctx: PolicyContext,
    ruling: Ruling,
    approval_id: str | None = None,
    dry_run: DryRun | None = None,
) -> None:
    request_id = ruling.action.request_id
    request, grant_id = ctx.state.requests[request_id], ruling.verdict.grant_id
    authorised = ActionAuthorised(
        action=ruling.action,
        rule=ruling.verdict.rule,
        execution_id=derive_id("execution", request_id, request.authorisation_id),
        expires_at=ctx.now + AUTHORISATION_TTL,
        approval_id=approval_id,
        grant_id=grant_id,
        dry_run=dry_run,
    )
    ctx.emit(authorised, parents=[approval_id, grant_id, request_id], derived_from=request.sources)


def deny(ctx: PolicyContext, ruling: Ruling) -> None:
    denied = ActionDenied(**dict(ruling.action), rule=ruling.verdict.rule)
    ctx.emit(denied, parents=[denied.request_id])
