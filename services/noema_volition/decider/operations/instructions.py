"""Silences, acknowledgements and pauses that an operator gave in words.

Each is logged in the speaker's name. All but a pause are the command that the API would log.
"""

from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from noema_core.base.english import series
from noema_core.domain.definition.commitments import Pattern
from noema_core.domain.instructions import ANY, NOT_DONE, Instruction, Kind, Verb
from noema_core.events.assertions import ObservationRead
from noema_core.events.deliberation import Line
from noema_core.events.incidents import (
    LONGEST_SILENCE,
    MOST_SILENCES,
    AcknowledgementGiven,
    SilenceLiftRequested,
    SilenceRequested,
)
from noema_core.events.instructions import PausedByMessage
from noema_core.events.replies import Citation
from noema_volition.decider.analysis import named_targets
from noema_volition.decider.state import VolitionContext

_MAX_ACKNOWLEDGED = 20
_MAX_NAME_LENGTH = 253
UNCLEAR_TARGET = "I cannot tell what it is about"


def not_done(kind: Kind, reason: str) -> Line:
    return Line(text=f"{NOT_DONE[kind]}: {reason}.")


def local_time(ctx: VolitionContext, wall: datetime) -> str:
    zone = ctx.state.configuration.timezone
    return f"{wall.astimezone(ZoneInfo(zone)):%a %Y-%m-%d %H:%M} {zone}"


def _silence(ctx: VolitionContext, asked: Instruction, read: ObservationRead) -> Line:
    assert read.by
    assert asked.until
    state, alert, lasts = ctx.state, asked.alert, asked.until - ctx.wall
    target = named_targets.target_named(state, asked.target, read.about)
    if not target or len(target + alert) > _MAX_NAME_LENGTH:
        return not_done(
            "silence", f"{UNCLEAR_TARGET}. Name it, as in \u201cSilence shop for 1 hour\u201d"
        )
    if asked.until <= ctx.wall or lasts > LONGEST_SILENCE:
        return not_done("silence", f"a silence ends in the next {LONGEST_SILENCE.days} days")
    if len(state.silences) + len(read.commands) > MOST_SILENCES:
        return not_done("silence", f"a mind has at most {MOST_SILENCES} silences at once")
    is_known = named_targets.is_known(state, target)
    if not (is_known or alert) and any(
        target == e.first_alert_name.lower() for e in state.incidents
    ):
        alert, target = target, ANY
    match = Pattern(subject=target, predicate=f"alert:{alert}" if alert else ANY)
    command = SilenceRequested(match=match, lasts=lasts, reason="said in a message", by=read.by)
    id = ctx.emit(command, parents=[read.observation_id])
    what = " on ".join(filter(None, (alert, "everything" if target == ANY else target)))
    text = f"I have silenced {what} until {local_time(ctx, asked.until)}."
    note = named_targets.caveat_on(state, target) or "Until then its alerts get no page and no fix."
    return Line(text=f"{text} {note}", cites=(Citation(kind="event", id=id),))


def _unsilence(ctx: VolitionContext, asked: Instruction, read: ObservationRead) -> Line:
    assert read.by
    silences = list(ctx.state.silences)
    if asked.target or len(silences) > 1:
        target = named_targets.target_named(ctx.state, asked.target, read.about)
        silences = [
            each
            for each in silences
            if target in (ANY, each.subject.lower()) or each.match.predicate == f"alert:{target}"
        ]
    if not silences:
        return not_done("unsilence", "I find none by that name")
    for each in silences:
        ctx.emit(
            SilenceLiftRequested(silence_id=each.id, by=read.by), parents=[read.observation_id]
        )
    return Line(
        text=f"I have ended the silence on {series(dict.fromkeys(e.subject for e in silences))}.",
        cites=tuple(Citation(kind="silence", id=each.id) for each in silences),
    )


def _acknowledge(ctx: VolitionContext, asked: Instruction, read: ObservationRead) -> Line:
    assert read.by
    state = ctx.state
    if asked.target == ANY:
        incidents = list(state.incidents)
    elif asked.target:
        target = named_targets.target_named(state, asked.target, read.about)
        incidents = state.incidents.find(("subject", target)) or [
            each for each in state.incidents if each.first_alert_name.lower() == target
        ]
    else:
        incidents = named_targets.incidents_meant(state, read.about)
    if len(incidents) > _MAX_ACKNOWLEDGED or not (incidents or asked.target or not state.incidents):
        return not_done(
            "acknowledge", "several incidents are open. Name one, as in \u201cAck shop\u201d"
        )
    if not incidents:
        return not_done("acknowledge", "I find no such incident open")
    if any(each.acknowledged_by not in (None, read.by.name) for each in incidents):
        return not_done("acknowledge", "someone else has it. Take it over on the incident's page")
    for each in incidents:
        command = AcknowledgementGiven(incident_id=each.id, by=read.by)
        ctx.emit(command, parents=[read.observation_id])
    subjects = series(dict.fromkeys(each.plain_subject for each in incidents))
    return Line(
        text=f"I have acknowledged {subjects} in your name, which stops its reminders.",
        cites=tuple(Citation(kind="incident", id=each.id) for each in incidents),
    )


def _pause(ctx: VolitionContext, asked: Instruction, read: ObservationRead) -> Line:
    assert read.by
    id = ctx.emit(PausedByMessage(by=read.by), parents=[read.observation_id])
    text = (
        "I am paused: I start no action, and alerts go straight to people. "
        f"To resume, use the console or `noema resume {ctx.state.mind}`."
    )
    return Line(text=text, cites=(Citation(kind="event", id=id),))


COMMANDS: dict[Verb, Callable[[VolitionContext, Instruction, ObservationRead], Line]] = {
    "silence": _silence,
    "unsilence": _unsilence,
    "acknowledge": _acknowledge,
    "pause": _pause,
}
