"""Folds each intention's status, and resumes those that wait for a free place."""

from noema_core.decider.records import by_precedence
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.severity import CRITICAL
from noema_core.domain.authority.matching import glob_matches, target_matches
from noema_core.events import grants, history, intentions
from noema_core.events.envelope import Event
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.operations import conflicts, lifecycle
from noema_volition.decider.records.intentions import CHURN_THRESHOLD, Intention
from noema_volition.decider.records.plans import Plan, StepRun
from noema_volition.decider.state import Volition, VolitionContext

# Decides before `formation`, so that a waiting intention gets a free place before a new want.
rules = Rules[Volition](
    __name__,
    owns="intentions",
    writes="plans",
    reads="wants",
    folds_after="hold_state incident_state",
    decides_after="restores",
)


@rules.step
def _fill_free_places(ctx: VolitionContext) -> None:
    state = ctx.state
    for intention in ctx.while_room(state.intentions.in_order(by_precedence, "awaits_place")):
        ctx.set_cause(intention.cause)
        if not state.has_free_place:
            weakest = conflicts.weakest_holder(state)
            if not (
                intention.for_incident and weakest and weakest.rank < intention.rank == CRITICAL
            ):
                return
            lifecycle.enqueue(ctx, weakest, "a critical incident took its place", [intention.id])
        lifecycle.resume(ctx, intention, "a place is free")


@rules.on(intentions.IntentionFormed)
def _formed(state: Volition, event: Event[intentions.IntentionFormed]) -> None:
    want = state.wants.get(event.payload.want_id)
    ranked = {"rank": want.rank, "for_incident": bool(want.incident_id)} if want else {}
    state.intentions.put(Intention(id=event.id, cause=event.cause, **vars(event.payload), **ranked))


Change = (
    intentions.IntentionBlocked
    | intentions.IntentionSuspended
    | intentions.IntentionResumed
    | intentions.IntentionFulfilled
    | intentions.IntentionAbandoned
    | intentions.IntentionSuperseded
)
_STATUSES: dict[type[Change], str] = {
    intentions.IntentionBlocked: "blocked",
    intentions.IntentionSuspended: "suspended",
    intentions.IntentionResumed: "active",
    intentions.IntentionFulfilled: "fulfilled",
    intentions.IntentionAbandoned: "abandoned",
    intentions.IntentionSuperseded: "superseded",
}


@rules.on(*_STATUSES)
def _changed(state: Volition, event: Event[Change]) -> None:
    change = event.payload
    before = state.intentions[change.intention_id]
    recent = [at for at in before.changed_at if at > event.at - HOUR]
    intention = before.but(
        status=_STATUSES[type(change)],
        reason=change.reason,
        blocked_kind=change.kind if isinstance(change, intentions.IntentionBlocked) else None,
        blocked_until=change.until if isinstance(change, intentions.IntentionBlocked) else None,
        changed_at=(*recent[-9:], event.at),
        awaits_place=isinstance(change, intentions.IntentionSuspended) and change.until_place_frees,
    )
    state.intentions.put(intention)
    if (plan := state.plans.get(intention.plan_id)) is None:
        return
    if not intention.live:
        state.plans.update(plan.id, status="abandoned" if plan.step else "completed")
    elif plan.triggered:
        _park(state, plan, intention, event)


def _park(state: Volition, plan: Plan, intention: Intention, event: Event[Change]) -> None:
    parked = "suspended" if intention.status == "suspended" else intention.blocked_kind
    # Only a plan that moves is reviewed, and so warned of.
    if len(intention.changed_at) >= CHURN_THRESHOLD:
        parked = None
    refrain = f"{event.parents[-1:]} {intention.blocked_until}" if parked == "commitment" else ""
    if (parked, refrain) != (plan.parked, plan.refrain):
        state.plans.update(plan.id, parked=parked, refrain=refrain)


@rules.on(intentions.IntentionReconsidered)
def _reconsidered(state: Volition, event: Event[intentions.IntentionReconsidered]) -> None:
    if event.payload.outcome == "replan":
        replans = state.intentions[event.record_id].replans + 1
        state.intentions.update(
            event.record_id, replanned_because=event.payload.reason, replans=replans
        )
    elif event.payload.outcome == "resume":
        state.intentions.update(
            event.record_id,
            awaits_place=True,
            approvals_expired=0,
            invocations=0,
            granted=None,
            inherited=False,
        )
        plan = state.plans[state.intentions[event.record_id].plan_id or ""]
        state.plans.update(plan.id, run=StepRun())


@rules.on(grants.GrantGiven)
def _note_new_authority(state: Volition, event: Event[grants.GrantGiven]) -> None:
    grant = event.payload
    for intention in state.intentions.find("suspended"):
        step = state.plans[intention.plan_id or ""].step
        if (
            step
            and intention.approvals_expired
            and not intention.inherited
            and glob_matches(grant.capability, step.capability)
            and target_matches(grant.target, step.target)
        ):
            state.intentions.update(intention.id, granted=event.cause)


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Volition, event: Event[history.MindBegun]) -> None:
    for intention in state.intentions:
        if intention.parent_id is None:
            state.intentions.update(intention.id, inherited=True, awaits_place=False, granted=None)
