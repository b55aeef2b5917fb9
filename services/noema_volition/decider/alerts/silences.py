"""A silenced subject opens no incident and sends no notice. What was silenced is recorded."""

from collections.abc import Iterator
from datetime import datetime

from noema_core.decider.rules import Rules
from noema_core.events import incidents
from noema_core.events.envelope import Event
from noema_volition.decider.records.alarms import Silence
from noema_volition.decider.state import Volition, VolitionContext

_MAX_LISTED = 50

rules = Rules[Volition](__name__, owns="silences", decides_after="conditions")


@rules.handles(incidents.SilenceRequested, while_paused=True)
def _begin(ctx: VolitionContext, event: Event[incidents.SilenceRequested]) -> None:
    asked = event.payload
    if len(ctx.state.silences) >= incidents.MOST_SILENCES:
        ctx.refuse(409, f"a mind has at most {incidents.MOST_SILENCES} silences at once")
    else:
        ctx.emit(
            incidents.SilenceBegan(until=event.at + asked.lasts, **dict(asked)), parents=[event.id]
        )


@rules.handles(incidents.SilenceLiftRequested, while_paused=True)
def _lift(ctx: VolitionContext, event: Event[incidents.SilenceLiftRequested]) -> None:
    if silence := ctx.state.silences.get(event.payload.silence_id):
        ctx.emit(
            incidents.SilenceEnded(silence_id=silence.id, status="revoked"), parents=[event.id]
        )
    else:
        ctx.refuse(409, "the silence has ended")


@rules.step_even_if_paused
def _apply(ctx: VolitionContext) -> None:
    state = ctx.state
    for silence in ctx.until_full(state.silences):
        if ctx.now >= silence.until:
            ctx.set_cause(silence.cause)
            ctx.emit(incidents.SilenceEnded(silence_id=silence.id, status="expired"))
    state.to_silence.depend_on(*(each.id for each in state.silences))
    for alarm in state.to_silence.drain(ctx):
        if covering := next(filter(alarm.is_covered_by, state.silences), None):
            ctx.set_cause(covering.cause)
            silenced = incidents.AlertSilenced(
                silence_id=covering.id, belief_id=alarm.id, subject=alarm.subject, what=alarm.what
            )
            ctx.emit(silenced, evidence=[alarm.id])


@rules.wakes_at
def _ends(state: Volition) -> Iterator[datetime]:
    return (silence.until for silence in state.silences)


@rules.on(incidents.SilenceBegan)
def _began(state: Volition, event: Event[incidents.SilenceBegan]) -> None:
    began = event.payload
    fields = dict(began) | {"by": began.by.name, "subject": began.match.subject}
    state.silences.put(Silence(id=event.id, cause=event.cause, **fields))


@rules.on(incidents.AlertSilenced)
def _silenced(state: Volition, event: Event[incidents.AlertSilenced]) -> None:
    _count(state, event.payload.silence_id, f"{event.payload.what} for {event.payload.subject}")


@rules.on(incidents.ScheduleSilenced)
def _run_skipped(state: Volition, event: Event[incidents.ScheduleSilenced]) -> None:
    _count(state, event.record_id, f"{event.payload.responsibility} came due")


def _count(state: Volition, silence_id: str, hidden: str) -> None:
    silence = state.silences[silence_id]
    listed = tuple(dict.fromkeys((*silence.silenced, hidden)))
    state.silences.update(silence.id, count=silence.count + 1, silenced=listed[-_MAX_LISTED:])


@rules.on(incidents.SilenceEnded)
def _ended(state: Volition, event: Event[incidents.SilenceEnded]) -> None:
    state.silences.update(event.record_id, status=event.payload.status)
