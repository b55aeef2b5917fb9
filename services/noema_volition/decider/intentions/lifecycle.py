"""How an intention waits, takes its place again, and ends."""

from collections.abc import Iterable

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Event
from noema_core.events.intentions import (
    IntentionAbandoned,
    IntentionBlocked,
    IntentionFormed,
    IntentionFulfilled,
    IntentionReconsidered,
    IntentionResumed,
    IntentionSuspended,
)
from noema_core.events.plans import ActionWithdrawn
from noema_core.events.wants import WantClosed
from noema_volition.decider.state import Intention, Plan, Volition

Parents = Iterable[str | None]

rules = Rules[Volition]()


def wait_for_approval(
    turn: Turn[Volition], intention: Intention, action: str, approval_id: str | None
) -> None:
    reason = f"{action} awaits approval"
    blocked = IntentionBlocked(intention_id=intention.id, kind="approval_required", reason=reason)
    turn.emit(blocked, parents=[approval_id])
    subordinate = IntentionFormed(
        outcome=f"obtain approval to run {action}",
        status="active",
        priority=intention.priority,
        confidence=intention.confidence,
        parent_id=intention.id,
    )
    turn.emit(subordinate, parents=[intention.id, approval_id])


def end_subordinates(turn: Turn[Volition], intention: Intention, reason: str, *, met: bool) -> None:
    ending = IntentionFulfilled if met else IntentionAbandoned
    for subordinate in turn.state.intentions.find(intention.id):
        turn.emit(ending(intention_id=subordinate.id, reason=reason))


def take_turn(turn: Turn[Volition], intention: Intention, reason: str) -> None:
    """Gives an intention that was waiting a place, or puts it in line for one."""
    if intention.status not in ("blocked", "proposed"):
        return
    if turn.state.has_free_place:
        turn.emit(IntentionResumed(intention_id=intention.id, reason=reason))
    else:
        reason = "all places are taken"
        turn.emit(
            IntentionSuspended(intention_id=intention.id, reason=reason, until_place_frees=True)
        )


@rules.step
def _fill_free_places(turn: Turn[Volition]) -> None:
    waiting = sorted(turn.state.intentions.find("awaits_place"), key=lambda each: -each.priority)
    for intention in turn.each(waiting):
        if turn.state.has_free_place:
            turn.because(intention.cause)
            turn.emit(IntentionResumed(intention_id=intention.id, reason="a place is free"))


def withdraw_request(turn: Turn[Volition], plan: Plan | None, reason: str) -> None:
    if plan and plan.run.request_id and plan.run.awaits_answer:
        turn.emit(ActionWithdrawn(request_id=plan.run.request_id, reason=reason))


def fulfil(turn: Turn[Volition], intention: Intention, reason: str, parents: Parents = ()) -> None:
    _end(turn, intention, IntentionFulfilled(intention_id=intention.id, reason=reason), parents)


def abandon(turn: Turn[Volition], intention: Intention, reason: str, parents: Parents = ()) -> None:
    _end(turn, intention, IntentionAbandoned(intention_id=intention.id, reason=reason), parents)


def _end(
    turn: Turn[Volition],
    intention: Intention,
    ending: IntentionFulfilled | IntentionAbandoned,
    parents: Parents,
) -> None:
    withdraw_request(turn, turn.state.plans.get(intention.plan_id), ending.reason)
    end_subordinates(turn, intention, ending.reason, met=False)
    turn.emit(ending, parents=parents)
    if want := turn.state.wants.get(intention.want_id):
        satisfied = isinstance(ending, IntentionFulfilled)
        closed = WantClosed(want_id=want.id, status="satisfied" if satisfied else "closed")
        turn.emit(closed, parents=[intention.id])


@rules.on(IntentionFormed)
def _formed(state: Volition, event: Event[IntentionFormed]) -> None:
    state.intentions.put(Intention(id=event.id, cause=event.cause, **dict(event.payload)))
    state.wants.update(event.payload.want_id, intention_id=event.id)


Change = (
    IntentionBlocked
    | IntentionSuspended
    | IntentionResumed
    | IntentionFulfilled
    | IntentionAbandoned
)
_STATUSES: dict[type[Change], str] = {
    IntentionBlocked: "blocked",
    IntentionSuspended: "suspended",
    IntentionResumed: "active",
    IntentionFulfilled: "fulfilled",
    IntentionAbandoned: "abandoned",
}


@rules.on(*_STATUSES)
def _changed(state: Volition, event: Event[Change]) -> None:
    change = event.payload
    intention = state.intentions[change.intention_id].but(
        status=_STATUSES[type(change)],
        reason=change.reason,
        blocked_kind=change.kind if isinstance(change, IntentionBlocked) else None,
        awaits_place=isinstance(change, IntentionSuspended) and change.until_place_frees,
    )
    state.intentions.put(intention)
    if not intention.live and (plan := state.plans.get(intention.plan_id)):
        state.plans.update(plan.id, status="abandoned" if plan.step else "completed")


@rules.on(IntentionReconsidered)
def _reconsidered(state: Volition, event: Event[IntentionReconsidered]) -> None:
    if event.payload.outcome == "replan":
        state.intentions.update(event.record_id, replanned_because=event.payload.reason)
