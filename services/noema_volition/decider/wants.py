"""How strong a want is, and what becomes of it."""

from datetime import timedelta

from noema_core.deciding.rules import Rules
from noema_core.events.attention import CycleCompleted
from noema_core.events.envelope import Cause, Event
from noema_core.events.wants import WantClosed, WantCreated, WantSuppressed
from noema_volition.decider.state import Volition, Want

RESTING_DRIVE = 0.5

rules = Rules[Volition]()


def strength(base: float, mean_drive: float, mean_value: float) -> float:
    return min(1.0, base * (0.7 + 0.6 * mean_drive) * (0.8 + 0.4 * mean_value))


def faded(strength: float, age: timedelta, half_life: timedelta) -> float:
    return strength * float(0.5 ** (age / half_life))


@rules.on(WantCreated)
def _created(state: Volition, event: Event[WantCreated]) -> None:
    want = Want(id=event.id, reinforced_at=event.at, cause=event.cause, **dict(event.payload))
    state.wants.put(want)
    state.incidents.update(want.incident_id, want_id=want.id)


@rules.on(CycleCompleted)
def _attended(state: Volition, event: Event[CycleCompleted]) -> None:
    for thought in event.payload.admitted:
        if want := state.wants.get(thought.record_id):
            cause = Cause(event.id, want.cause.correlation_id)
            state.wants.update(want.id, stage="attended", attention_id=event.id, cause=cause)


@rules.on(WantSuppressed)
def _suppressed(state: Volition, event: Event[WantSuppressed]) -> None:
    want = state.wants[event.record_id]
    state.wants.update(want.id, times_suppressed=want.times_suppressed + 1)


@rules.on(WantClosed)
def _closed(state: Volition, event: Event[WantClosed]) -> None:
    state.wants.update(event.record_id, status=event.payload.status)
