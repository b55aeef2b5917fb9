"""Abandons intentions whose grounds were redacted, and suspends those from a fork or import."""

from noema_core.decider.rules import Rules
from noema_core.events import beliefs, history, intentions, plans, wants
from noema_core.events.envelope import Event, Payload
from noema_volition.decider.operations import lifecycle
from noema_volition.decider.records.intentions import Invalidated
from noema_volition.decider.state import Volition, VolitionContext

# Decides first, so that no other step acts on a redacted or inherited intention.
rules = Rules[Volition](__name__, owns="invalidated", reads="intentions")


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Volition, event: Event[history.MindBegun]) -> None:
    for intention in state.intentions:
        if intention.parent_id is None:
            state.invalidated.put(Invalidated(id=intention.id, cause=event.cause))


@rules.on(wants.WantCreated, plans.PlanMade, plans.PlanBranched, beliefs.BeliefFormed)
def _note_if_erased(state: Volition, event: Event[Payload]) -> None:
    if event.erased:
        state.invalidated.put(Invalidated(id=event.record_id, cause=event.cause))


@rules.step_even_if_paused
def _end_or_suspend(ctx: VolitionContext) -> None:
    state = ctx.state
    if not state.invalidated:
        return
    for intention in ctx.until_full(state.intentions):
        grounds = (intention.want_id, intention.plan_id, *intention.belief_ids)
        erased = [each for each in map(state.invalidated.get, grounds) if each]
        if erased and intention.parent_id is None:
            ctx.set_cause(intention.cause)
            reason = "what it rested on was redacted"
            lifecycle.give_up(ctx, intention, reason, [each.id for each in erased])
        elif copied := state.invalidated.get(intention.id):
            ctx.set_cause(copied.cause)
            reason = "it was inherited from another mind"
            lifecycle.end_subordinates(ctx, intention, reason, met=False)
            lifecycle.suspend(ctx, intention, reason, [copied.cause.id])
    for want in ctx.until_full(state.wants):
        if want.id in state.invalidated:
            ctx.set_cause(want.cause)
            ctx.emit(wants.WantClosed(want_id=want.id, status="closed"))


@rules.on(intentions.IntentionSuspended, wants.WantClosed)
def _handled(state: Volition, event: Event[Payload]) -> None:
    state.invalidated.remove(event.record_id)
