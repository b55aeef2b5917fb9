"""Keeps each outage's members, holds and facts in step with its alerts and the map."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from operator import attrgetter

from noema_core.decider.rules import Rules
from noema_core.events.outages import ProvisionalGroupingEnded, RecoveryWaitEnded
from noema_volition.decider.analysis.survey import Survey
from noema_volition.decider.outages.assessment import assess
from noema_volition.decider.outages.grouping import regroup
from noema_volition.decider.plans.holds import review_hold
from noema_volition.decider.state import Volition, VolitionContext

# So that the writes that a recovery releases go ahead while the rest are being released.
_INCIDENTS_A_ROUND = 20
_by_end = attrgetter("provisional_until")

# These run in a pause too, since people are still told of alerts.
rules = Rules[Volition](__name__, decides_after="closing")


@rules.step_even_if_paused
def _end_waits(ctx: VolitionContext) -> None:
    state, now = ctx.state, ctx.now
    for recovery in ctx.until_full(state.recoveries.queued_by({"ends": now})):
        ctx.set_cause(recovery.cause)
        ended = RecoveryWaitEnded(recovery_id=recovery.id, subject=recovery.place.name)
        ctx.emit(ended, parents=[recovery.source_id])
    for outage in ctx.while_room(state.outages.in_order(_by_end, "provisional")):
        if _by_end(outage) > now:
            break
        ctx.set_cause(outage.last_event)
        ctx.emit(ProvisionalGroupingEnded(outage_id=outage.id))


@rules.step_even_if_paused
def _review_incidents(ctx: VolitionContext) -> None:
    state = ctx.state
    state.to_regroup.depend_on(ctx.global_state.capabilities)
    for incident in state.to_regroup.drain(ctx, _INCIDENTS_A_ROUND):
        emitted = len(ctx.events)
        ctx.set_cause(incident.cause)
        survey = Survey(state, incident)
        regroup(ctx, survey)
        # An incident that has moved comes up again, and its hold is reviewed then.
        if len(ctx.events) == emitted:
            review_hold(ctx, survey)
        if (hold := state.holds.get(incident.id)) and hold.until and ctx.now < hold.until:
            state.to_regroup.add_at(incident.id, hold.until)


@rules.step_even_if_paused
def _assess_outages(ctx: VolitionContext) -> None:
    ctx.state.to_assess.depend_on(ctx.global_state.capabilities)
    for outage in ctx.state.to_assess.drain(ctx):
        ctx.set_cause(outage.last_event)
        assess(ctx, outage)


@rules.wakes_at
def _waits(state: Volition) -> Iterator[datetime | None]:
    yield state.recoveries.earliest("ends")
    yield state.holds.earliest("ends")
    yield from map(_by_end, islice(state.outages.in_order(_by_end, "provisional"), 1))
