"""Blocks, suspends, resumes and ends intentions."""

from collections.abc import Sequence
from datetime import datetime

from noema_core.events.intentions import (
    BlockedKind,
    IntentionAbandoned,
    IntentionBlocked,
    IntentionFormed,
    IntentionFulfilled,
    IntentionReconsidered,
    IntentionResumed,
    IntentionSuperseded,
    IntentionSuspended,
    Reconsideration,
)
from noema_core.events.plans import ActionWithdrawn
from noema_core.events.wants import WantClosed
from noema_volition.decider.operations.escalation import escalate, escalate_new
from noema_volition.decider.records.intentions import Intention
from noema_volition.decider.records.plans import Plan
from noema_volition.decider.state import Volition, VolitionContext

Parents = Sequence[str | None]


def terms_of(state: Volition, intention_id: str) -> dict[str, float]:
    """The figures that the ledger records with a reconsideration."""
    intention = state.intentions[intention_id]
    plan = state.plans.get(intention.plan_id)
    return {
        "priority": intention.priority,
        "replans": intention.replans,
        "approvals_expired": intention.approvals_expired,
        "invocations": intention.invocations,
        "budget": plan.budget if plan else 0,
        "places_taken": state.intentions.count("active"),
    }


def reconsider(
    ctx: VolitionContext,
    intention: Intention,
    outcome: Reconsideration,
    reason: str,
    parents: Parents,
) -> None:
    terms = terms_of(ctx.state, intention.id)
    decided = IntentionReconsidered(
        intention_id=intention.id, outcome=outcome, reason=reason, terms=terms
    )
    ctx.emit(decided, parents=parents)


def block(
    ctx: VolitionContext,
    intention: Intention,
    kind: BlockedKind,
    reason: str,
    until: datetime | None,
    parents: Parents,
) -> bool:
    """Returns False, and emits nothing, if it is already blocked in the same way."""
    if (intention.blocked_kind, intention.blocked_until) == (kind, until):
        return False
    terms = terms_of(ctx.state, intention.id)
    blocked = IntentionBlocked(
        intention_id=intention.id, kind=kind, reason=reason, until=until, terms=terms
    )
    ctx.emit(blocked, parents=parents)
    return True


def await_answer(
    ctx: VolitionContext, intention: Intention, outcome: str, request_id: str | None
) -> None:
    """Forms a subordinate intention to get an approval or a grant. It ends with the answer."""
    subordinate = IntentionFormed(
        outcome=outcome,
        expects="an operator's answer",
        status="active",
        priority=intention.priority,
        confidence=intention.confidence,
        parent_id=intention.id,
    )
    ctx.emit(subordinate, parents=[intention.id, request_id])


def notify(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents) -> None:
    """Escalates its incident. If it has none, opens one only if one of its writes ran."""
    state = ctx.state
    if incident := state.incident_of(intention.want_id):
        escalate(ctx, incident, reason, [intention.id, *parents])
    elif tried := [each for each in state.intentions[intention.id].attempts if each.ran]:
        subject, id = tried[-1].target or tried[-1].action, tried[-1].request_id
        # People were told of this write before a model was asked for another.
        if not any(
            each.requested(id) for each in state.incidents.find(("subject", subject.lower()))
        ):
            escalate_new(ctx, subject, reason, intention.id)


def suspend(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents) -> None:
    """Suspends it until an operator resumes it or allows its action."""
    reconsider(ctx, intention, "suspend", reason, parents)
    ctx.emit(IntentionSuspended(intention_id=intention.id, reason=reason, until_place_frees=False))


def hand_over(
    ctx: VolitionContext, intention: Intention, reason: str, parents: Parents = ()
) -> None:
    suspend(ctx, intention, reason, parents)
    notify(ctx, intention, reason, parents)


def give_up(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents = ()) -> None:
    """Abandons it and tells people, since the problem remains."""
    withdraw_request(ctx, ctx.state.plans.get(ctx.state.intentions[intention.id].plan_id), reason)
    notify(ctx, intention, reason, parents)
    abandon(ctx, intention, reason, parents)


def end_subordinates(ctx: VolitionContext, intention: Intention, reason: str, *, met: bool) -> None:
    ending = IntentionFulfilled if met else IntentionAbandoned
    for subordinate in ctx.state.intentions.find(intention.id):
        ctx.emit(ending(intention_id=subordinate.id, reason=reason))


def resume_or_queue(ctx: VolitionContext, intention: Intention, reason: str) -> None:
    """Resumes a blocked or proposed intention, or queues it if no place is free."""
    if intention.status not in ("blocked", "proposed"):
        return
    if ctx.state.has_free_place:
        resume(ctx, intention, reason)
    else:
        enqueue(ctx, intention, "all places are taken")


def enqueue(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents = ()) -> None:
    terms = terms_of(ctx.state, intention.id)
    suspended = IntentionSuspended(
        intention_id=intention.id, reason=reason, until_place_frees=True, terms=terms
    )
    ctx.emit(suspended, parents=parents)


def resume(ctx: VolitionContext, intention: Intention, reason: str) -> None:
    terms = terms_of(ctx.state, intention.id)
    ctx.emit(IntentionResumed(intention_id=intention.id, reason=reason, terms=terms))


def revive(ctx: VolitionContext, intention: Intention, reason: str, source_id: str | None) -> None:
    """Resumes one that awaits an operator, with a fresh budget and fresh approval requests."""
    reconsider(ctx, intention, "resume", reason, [source_id])
    if ctx.state.has_free_place:
        ctx.emit(IntentionResumed(intention_id=intention.id, reason=reason))


def withdraw_request(ctx: VolitionContext, plan: Plan | None, reason: str) -> None:
    if plan and plan.run.request_id and plan.run.awaits_answer:
        ctx.emit(ActionWithdrawn(request_id=plan.run.request_id, reason=reason))


def fulfil(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents = ()) -> None:
    _end(ctx, intention, IntentionFulfilled(intention_id=intention.id, reason=reason), parents)


def abandon(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents = ()) -> None:
    _end(ctx, intention, IntentionAbandoned(intention_id=intention.id, reason=reason), parents)


def supersede(ctx: VolitionContext, intention: Intention, reason: str, parents: Parents) -> None:
    _end(ctx, intention, IntentionSuperseded(intention_id=intention.id, reason=reason), parents)


def _end(
    ctx: VolitionContext,
    intention: Intention,
    ending: IntentionFulfilled | IntentionAbandoned | IntentionSuperseded,
    parents: Parents,
) -> None:
    state, reason = ctx.state, ending.reason
    satisfied = isinstance(ending, IntentionFulfilled)
    superseded = isinstance(ending, IntentionSuperseded)
    if not superseded:
        reconsider(ctx, intention, "fulfil" if satisfied else "abandon", reason, parents)
    withdraw_request(ctx, state.plans.get(state.intentions[intention.id].plan_id), reason)
    end_subordinates(ctx, intention, reason, met=False)
    ctx.emit(ending, parents=parents)
    # A superseded intention's want stays active.
    if (want := state.wants.get(intention.want_id)) and not superseded:
        closed = WantClosed(want_id=want.id, status="satisfied" if satisfied else "closed")
        ctx.emit(closed, parents=[intention.id])
