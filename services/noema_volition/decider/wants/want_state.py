"""Creates, reinforces and expires wants."""

import math
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.severity import CRITICAL
from noema_core.events import attention, intentions, wants
from noema_core.events.envelope import Cause, Event
from noema_volition.decider.analysis import strength as arithmetic
from noema_volition.decider.analysis.incident_facts import rank
from noema_volition.decider.records.wants import Want
from noema_volition.decider.state import Volition, VolitionContext

_MAX_WANTS = 40
_MIN_REINFORCEMENT = 0.05

rules = Rules[Volition](
    __name__, owns="wants", reads="incidents", folds_after="incident_state", decides_after="opening"
)


def create_want(
    ctx: VolitionContext,
    origin: wants.WantOrigin,
    base: float,
    parents: Iterable[str | None],
    **given: Any,
) -> None:
    """Or reinforces an identical one. `given` holds the other fields of `WantCreated`."""
    state, sources = ctx.state, list(filter(None, parents))
    terms = arithmetic.terms_of(state, origin, base, ctx.now)
    new = wants.WantCreated(
        origin=origin,
        strength=arithmetic.strength(**terms),
        urgency=arithmetic.URGENCIES[origin],
        terms=terms,
        **given,
    )
    if new.strength < arithmetic.MIN_INITIAL_STRENGTH:
        if origin == "request" and new.observation_id:
            ctx.emit(wants.WantDeclined(observation_id=new.observation_id, strength=new.strength))
    elif want := _duplicate_of(state, new):
        before = arithmetic.effective(state, want, ctx.now)
        after = arithmetic.reinforced(before, new.strength)
        kind = wants.WantReinforced if after - before >= _MIN_REINFORCEMENT else wants.WantRepeated
        again = kind(
            want_id=want.id,
            strength=after,
            observation_id=new.observation_id,
            operator_asked=new.operator_asked,
        )
        ctx.emit(again, parents=sources, salience=after)
    else:
        ctx.emit(new, parents=sources, derived_from=sources, salience=new.strength)


def _duplicate_of(state: Volition, new: wants.WantCreated) -> Want | None:
    if new.incident_id or new.origin == "question":
        return None
    same = (new.origin, new.subject, new.means, new.goal_id)
    fading = state.wants.find("fading")
    return next((w for w in fading if (w.origin, w.subject, w.means, w.goal_id) == same), None)


def _expires_at(state: Volition, want: Want) -> datetime:
    halvings = math.log2(want.strength / arithmetic.EXPIRY_STRENGTH)
    return want.reinforced_at + halvings * state.configuration.want_half_life + timedelta(seconds=1)


@rules.step
def _expire_weak(ctx: VolitionContext) -> None:
    state = ctx.state

    def priority(want: Want) -> tuple[bool, float]:
        return want.intention_id in state.intentions, arithmetic.effective(state, want, ctx.now)

    ranked = sorted(state.wants.find("fading"), key=priority, reverse=True)
    for place, want in ctx.until_full(enumerate(ranked)):
        if place >= _MAX_WANTS or ctx.now >= _expires_at(state, want):
            ctx.set_cause(want.cause)
            ctx.emit(wants.WantClosed(want_id=want.id, status="expired"))


@rules.wakes_at
def _expiries(state: Volition) -> Iterator[datetime]:
    return (_expires_at(state, want) for want in state.wants.find("fading"))


def _rank(state: Volition, incident_id: str | None, *, asked: bool) -> int:
    return CRITICAL if asked else rank(state.incidents.get(incident_id))


@rules.on(wants.WantCreated)
def _created(state: Volition, event: Event[wants.WantCreated]) -> None:
    want = Want(id=event.id, reinforced_at=event.at, cause=event.cause, **vars(event.payload))
    state.wants.put(want.but(rank=_rank(state, want.incident_id, asked=want.operator_asked)))


@rules.on(wants.WantRepeated, wants.WantReinforced)
def _reinforced(state: Volition, event: Event[wants.WantRepeated]) -> None:
    again, want = event.payload, state.wants[event.record_id]
    state.wants.update(
        want.id,
        strength=again.strength,
        reinforced_at=event.at,
        # An operator's request counts only for the next decision on this want.
        operator_asked=again.operator_asked,
        rank=_rank(state, want.incident_id, asked=again.operator_asked),
        observation_id=again.observation_id or want.observation_id,
        stage="unattended",
        cause=event.cause,
    )


@rules.on(attention.CycleCompleted)
def _attended(state: Volition, event: Event[attention.CycleCompleted]) -> None:
    for thought in event.payload.admitted:
        if thought.process == "intend" and (want := state.wants.get(thought.record_id)):
            cause = Cause(event.id, want.cause.correlation_id)
            state.wants.update(want.id, stage="attended", attention_id=event.id, cause=cause)


@rules.on(intentions.FormationDecided)
def _decided(state: Volition, event: Event[intentions.FormationDecided]) -> None:
    stage = "awaits_place" if event.payload.outcome == "capacity" else "decided"
    state.wants.update(event.payload.want_id, stage=stage)


@rules.on(intentions.IntentionFormed)
def _intended(state: Volition, event: Event[intentions.IntentionFormed]) -> None:
    state.wants.update(event.payload.want_id, intention_id=event.id)


@rules.on(wants.WantSuppressed)
def _suppressed(state: Volition, event: Event[wants.WantSuppressed]) -> None:
    want = state.wants[event.record_id]
    state.wants.update(want.id, times_suppressed=want.times_suppressed + 1)


@rules.on(wants.WantClosed)
def _closed(state: Volition, event: Event[wants.WantClosed]) -> None:
    state.wants.update(event.record_id, status=event.payload.status)
