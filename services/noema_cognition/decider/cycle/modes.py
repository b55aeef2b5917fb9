"""Keeps the mind's awareness, and derives its mode from recent input and the time."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from noema_cognition.decider.candidates import thought_id
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.values import format_duration
from noema_core.decider.rules import Rules
from noema_core.events.assertions import ObservationRead
from noema_core.events.attention import CycleCompleted, Mode, ModeChanged, WarningRaised, Work
from noema_core.events.corrections import CorrectionRequested
from noema_core.events.envelope import Event, Payload
from noema_core.events.goals import GoalRequested
from noema_core.events.perception import AlertRead

MODES_OF_WORK: dict[Work, Mode] = {
    "consolidation": "consolidating",
    "reflection": "reflecting",
    "dreaming": "dreaming",
}
_MESSAGES_TO_FOCUS = 3

rules = Rules[Cognition](
    __name__, owns="awarenesses", reads="candidates inbox", decides_after="readings"
)


def _focus(state: Cognition, now: datetime) -> str:
    talk, lasts = state.awareness.talk, state.configuration.focus_lasts
    if len(talk) < _MESSAGES_TO_FOCUS or len({conversation for _, conversation in talk}) > 1:
        return ""
    (first_at, conversation), (last_at, _) = talk[0], talk[-1]
    held = state.awareness.focus == conversation or last_at - first_at <= lasts
    return conversation if held and now < last_at + lasts else ""


def _due_mode(state: Cognition, now: datetime) -> tuple[Mode, str]:
    awareness, idle_after = state.awareness, state.configuration.idle_after
    if state.paused:
        status = state.definition.status
        return "paused", "an operator paused it" if status == "active" else f"it is {status}"
    idle, focused = now >= awareness.last_input_at + idle_after, _focus(state, now)
    due = {
        work: task
        for work in MODES_OF_WORK
        if (task := state.background_tasks.get(work)) and task.due_at and now >= task.due_at
    }
    # Work that has begun is finished first.
    for work in sorted(due, key=lambda work: MODES_OF_WORK[work] != awareness.mode):
        begun = MODES_OF_WORK[work] == awareness.mode
        quiet_enough = idle and state.configuration.dreaming if work == "dreaming" else not focused
        if begun or due[work].requested or quiet_enough:
            return MODES_OF_WORK[work], f"{work} is due"
    if focused:
        return "focused", f"{_MESSAGES_TO_FOCUS} messages in a row came in one conversation"
    if idle:
        return "idle", f"nothing has come for {format_duration(idle_after)}"
    return "awake", "there is recent input"


@rules.step_even_if_paused
def _change_mode(ctx: CognitionContext) -> None:
    awareness, (mode, reason) = ctx.state.awareness, _due_mode(ctx.state, ctx.now)
    focus = _focus(ctx.state, ctx.now) if mode == "focused" else ""
    if (mode, focus) != (awareness.mode, awareness.focus):
        ctx.emit(ModeChanged(mode=mode, previous=awareness.mode, reason=reason, conversation=focus))


@rules.wakes_at
def _changes(state: Cognition) -> Iterator[datetime | None]:
    awareness, settings = state.awareness, state.configuration
    if not state.paused:
        yield awareness.last_input_at + settings.idle_after
        yield from (task.due_at for task in state.background_tasks)
        if awareness.focus and awareness.talk:
            yield awareness.talk[-1][0] + settings.focus_lasts


def _update(state: Cognition, **changes: Any) -> None:
    state.awarenesses.put(state.awareness.but(**changes))


@rules.on(ModeChanged)
def _changed(state: Cognition, event: Event[ModeChanged]) -> None:
    change = event.payload
    # Otherwise the thoughts that the focus deferred would wait for the next input.
    if state.awareness.focus and state.candidates.count("optional"):
        _update(state, stirred=True)
    if change.previous == "paused":
        _update(state, resumed_at=event.at)
    _update(state, mode=change.mode, reason=change.reason, focus=change.conversation)


@rules.on(ObservationRead, AlertRead, CorrectionRequested, GoalRequested)
def _input_arrived(state: Cognition, event: Event[Payload]) -> None:
    talk, read = state.awareness.talk, event.payload
    if isinstance(read, AlertRead) and read.alert.value == "firing":
        talk = ()
    elif isinstance(read, ObservationRead):
        item = state.inbox.get(read.observation_id)
        if item and item.observation.in_conversation:
            talk = (*talk, (event.at, item.observation.conversation))[-_MESSAGES_TO_FOCUS:]
    _update(state, stirred=True, last_input_at=event.at, talk=talk)


@rules.on(WarningRaised)
def _warned(state: Cognition, event: Event[WarningRaised]) -> None:
    if event.source == "volition":
        _update(state, stirred=True)


@rules.on(CycleCompleted)
def _cycled(state: Cognition, event: Event[CycleCompleted]) -> None:
    admitted = dict.fromkeys(thought_id(t.process, t.record_id) for t in event.payload.admitted)
    counted = tuple(id for id in admitted if (c := state.candidates.get(id)) and not c.protected)
    winners = (*state.awareness.winners, counted)[-state.configuration.loop_cycles :]
    _update(state, stirred=False, cycles=state.awareness.cycles + 1, winners=winners)
