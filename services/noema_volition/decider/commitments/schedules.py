"""When a commitment next comes due. Schedules and deadlines go by the wall clock."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.decider.rules import Rules
from noema_core.domain.definition import commitments as written
from noema_core.events import commitments, history
from noema_core.events.envelope import Event, Payload
from noema_core.events.incidents import ScheduleSilenced
from noema_core.events.minds import MindConfigured
from noema_volition.decider.records.commitments import Commitment, UsedSlots
from noema_volition.decider.state import Volition, VolitionContext

_DUE_BEFORE = timedelta(hours=2)
_MAX_SPANS = 16

rules = Rules[Volition](
    __name__, owns="used_slots", writes="commitments", decides_after="invalidation"
)


def _next_slot(state: Volition, terms: written.Terms, wall: datetime) -> datetime | None:
    """In wall time. Skips the slots that ran before the clock stepped back."""
    if not isinstance(terms, written.Responsibility):
        return terms.due_at - _DUE_BEFORE if terms.due_at else None
    slot, used = terms.when.next_after(wall), state.used_slots.get(terms.name)
    for first, last in used.spans if used else ():
        if slot and first <= slot <= last:
            slot = terms.when.next_after(last)
    return slot


def _schedule(state: Volition, id: str, slot: datetime | None, event: Event[Payload]) -> None:
    state.commitments.update(id, next_due_at=slot and slot + event.lag, lag=event.lag)


@rules.on(commitments.CommitmentCreated)
def _created(state: Volition, event: Event[commitments.CommitmentCreated]) -> None:
    state.commitments.update(event.id, scheduled_at=event.wall_at)
    if not (state.sandboxed and isinstance(event.payload.terms, written.Responsibility)):
        _schedule(state, event.id, _next_slot(state, event.payload.terms, event.wall_at), event)


@rules.on(history.MindForked, history.MindImported)
def _sandboxed(state: Volition, event: Event[history.MindBegun]) -> None:
    for commitment in state.commitments.find(written.Responsibility):
        _schedule(state, commitment.id, None, event)


@rules.on(MindConfigured)
def _made_live(state: Volition, event: Event[MindConfigured]) -> None:
    """Slots that passed while it was a sandbox belonged to its parent, and are not run late."""
    for commitment in () if state.sandboxed else state.commitments.find(written.Responsibility):
        if commitment.slot is None and (slot := _next_slot(state, commitment.terms, event.wall_at)):
            state.commitments.update(commitment.id, scheduled_at=event.wall_at)
            _schedule(state, commitment.id, slot, event)


@rules.on(commitments.CommitmentDue, ScheduleSilenced)
def _came_due(state: Volition, event: Event[commitments.CommitmentDue | ScheduleSilenced]) -> None:
    commitment = state.commitments[event.payload.commitment_id]
    terms, slot = commitment.terms, commitment.slot
    if slot and isinstance(terms, written.Responsibility):
        _note_used(state, terms, slot)
        state.commitments.update(commitment.id, scheduled_at=event.wall_at)
        # Slots missed while the mind was paused or down are merged into one run.
        _schedule(state, commitment.id, _next_slot(state, terms, event.wall_at), event)
    elif slot:
        _schedule(state, commitment.id, None, event)


def _note_used(state: Volition, terms: written.Responsibility, slot: datetime) -> None:
    used, spans = state.used_slots.get(terms.name), list[tuple[datetime, datetime]]()
    for first, last in sorted([*(used.spans if used else ()), (slot, slot)]):
        if spans and first <= (terms.when.next_after(spans[-1][1]) or first):
            spans[-1] = spans[-1][0], max(last, spans[-1][1])
        else:
            spans.append((first, last))
    if len(spans) > _MAX_SPANS:
        spans[:2] = [(spans[0][0], spans[1][1])]
    state.used_slots.put(UsedSlots(id=terms.name, spans=tuple(spans)))


@rules.on(commitments.CommitmentRevoked)
def _revoked(state: Volition, event: Event[commitments.CommitmentRevoked]) -> None:
    # A responsibility that was only edited keeps its used slots.
    if event.payload.status != "superseded":
        orphaned = (each for each in state.used_slots if not state.commitments.count(each.id))
        state.used_slots.remove_all(orphaned)


def _current_slot(state: Volition, commitment: Commitment, wall: datetime) -> datetime | None:
    slot = commitment.slot
    if slot and commitment.scheduled_at and wall < commitment.scheduled_at:
        return min(slot, _next_slot(state, commitment.terms, wall) or slot)
    return slot


@rules.step_even_if_paused
def _follow_clock_steps(ctx: VolitionContext) -> None:
    for commitment in ctx.until_full(ctx.state.commitments):
        if commitment.lag != ctx.lag and (slot := _current_slot(ctx.state, commitment, ctx.wall)):
            ctx.set_cause(None)
            ctx.emit(commitments.CommitmentRescheduled(commitment_id=commitment.id, due_at=slot))


@rules.on(commitments.CommitmentRescheduled)
def _rescheduled(state: Volition, event: Event[commitments.CommitmentRescheduled]) -> None:
    _schedule(state, event.payload.commitment_id, event.payload.due_at, event)


@rules.wakes_at_wall_time
def _slots(state: Volition) -> Iterator[datetime | None]:
    return (each.slot for each in state.commitments)
