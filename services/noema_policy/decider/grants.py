"""A grant allows an action without approval, for a time. Each authorisation is one use."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.decider.rules import Rules
from noema_core.events.approvals import ActionAuthorised
from noema_core.events.envelope import Event
from noema_core.events.grants import GrantEnded, GrantGiven, GrantOffered, GrantRevocationRequested
from noema_policy.decider.state import Grant, Policy, PolicyContext

MAX_ACTIVE = 200

rules = Rules[Policy](__name__, owns="grants", decides_after="approvals")


def give_grant(
    ctx: PolicyContext, offer: GrantOffered, request_id: str | None = None
) -> str | None:
    """Returns the grant's id, or refuses the command that is being handled."""
    capability = ctx.global_state.capabilities.get(offer.capability)
    if capability is None:
        ctx.refuse(422, "capability: none has that name; `noema permissions` lists them")
    elif capability.locked:
        ctx.refuse(422, f"capability: {capability.name} is locked, and no grant unlocks it")
    elif len(ctx.state.grants) >= MAX_ACTIVE:
        ctx.refuse(409, f"a mind has at most {MAX_ACTIVE} active grants; revoke one")
    else:
        expires_at = ctx.now + offer.expires_in
        given = GrantGiven(**dict(offer), expires_at=expires_at, request_id=request_id)
        return ctx.emit(given, parents=[request_id])
    return None


@rules.handles(GrantOffered, while_paused=True)
def _offered(ctx: PolicyContext, event: Event[GrantOffered]) -> None:
    give_grant(ctx, event.payload)


@rules.handles(GrantRevocationRequested, while_paused=True)
def _revoke(ctx: PolicyContext, event: Event[GrantRevocationRequested]) -> None:
    asked = event.payload
    if asked.grant_id in ctx.state.grants:
        ctx.emit(GrantEnded(grant_id=asked.grant_id, status="revoked", by=asked.by))
    else:
        ctx.refuse(409, "the grant has already ended")


@rules.step_even_if_paused
def _end_spent_or_expired(ctx: PolicyContext) -> None:
    for grant in ctx.until_full(ctx.state.grants):
        ctx.set_cause(grant.cause)
        # After its last use, it can still be revoked until that action has started.
        if grant.is_spent and not ctx.state.requests.count(("unstarted on", grant.id)):
            ctx.emit(GrantEnded(grant_id=grant.id, status="used_up"))
        elif ctx.now >= grant.expires_at:
            ctx.emit(GrantEnded(grant_id=grant.id, status="expired"))


@rules.wakes_at
def _expiries(state: Policy) -> Iterator[datetime]:
    return (grant.expires_at for grant in state.grants)


@rules.on(GrantGiven)
def _given(state: Policy, event: Event[GrantGiven]) -> None:
    given = event.payload
    state.grants.put(Grant(id=event.id, given_by=given.by.name, cause=event.cause, **dict(given)))


@rules.on(ActionAuthorised)
def _used(state: Policy, event: Event[ActionAuthorised]) -> None:
    if grant := state.grants.get(event.payload.grant_id):
        state.grants.update(grant.id, used=grant.used + 1)


@rules.on(GrantEnded)
def _ended(state: Policy, event: Event[GrantEnded]) -> None:
    state.grants.update(event.record_id, status=event.payload.status, ended_at=event.at)
