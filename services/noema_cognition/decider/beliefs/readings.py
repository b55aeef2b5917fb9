"""Remembers what read-only capabilities return, and forms beliefs from their reports of health.

The mind asked for the result, so it is never parsed as language and starts no attention cycle.
"""

import json
from datetime import timedelta
from typing import Any

from noema_cognition.decider.beliefs.alerts import observed
from noema_cognition.decider.beliefs.revision import BeliefDraft, form_or_update
from noema_cognition.decider.memories import remember_reading
from noema_cognition.decider.records.memories import LastReading, ReadRequest, ToolReading
from noema_cognition.decider.scoring.timeline import after_evidence
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name
from noema_core.base.values import Json
from noema_core.decider.rules import Rules
from noema_core.events.approvals import (
    ActionAuthorised,
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    InvocationRequested,
)
from noema_core.events.assertions import Claim
from noema_core.events.beliefs import Proposition, reading_predicate
from noema_core.events.envelope import Event
from noema_core.events.execution import ToolExecuted, ToolFailed, ToolStarted
from noema_core.events.memories import MemoryFormed
from noema_core.events.plans import ActionRequested, ActionWithdrawn
from noema_core.events.system import CommandRefused

_MAX_TRACKED = 1000
_MAX_PARAMETER_CHARS = 300
_MAX_MEMORY_CHARS = 2000
# A gauge differs on every read, so without this a scheduled plan would flood the memory.
_MIN_INTERVAL = timedelta(hours=1)

rules = Rules[Cognition](
    __name__, owns="read_requests last_readings", reads="aliases beliefs", decides_after="revision"
)


@rules.on(ActionRequested, InvocationRequested)
def _requested(state: Cognition, event: Event[ActionRequested | InvocationRequested]) -> None:
    asked = event.payload
    if isinstance(asked, InvocationRequested) or not (asked.writes or asked.is_check):
        invoked = isinstance(asked, InvocationRequested)
        state.read_requests.put_latest(ReadRequest(id=event.id, invoked=invoked), _MAX_TRACKED)


@rules.on(ActionAuthorised)
def _authorised(state: Cognition, event: Event[ActionAuthorised]) -> None:
    if (action := event.payload.action).request_id in state.read_requests:
        text = json.dumps(action.parameters, ensure_ascii=False, sort_keys=True)
        state.read_requests.update(action.request_id, parameters=text, authorisation_id=event.id)


# Only a write announces that it has started.
@rules.on(ToolStarted, ToolFailed, ActionDenied, ApprovalDenied, ApprovalExpired, ActionWithdrawn)
def _will_read_nothing(state: Cognition, event: Event[Any]) -> None:
    state.read_requests.remove(event.payload.request_id)


@rules.on(CommandRefused)
def _refused(state: Cognition, event: Event[CommandRefused]) -> None:
    state.read_requests.remove(event.causation_id)


@rules.on(ToolExecuted)
def _returned(state: Cognition, event: Event[ToolExecuted]) -> None:
    result = event.payload
    asked = state.read_requests.get(result.request_id)
    state.read_requests.remove(result.request_id)
    if event.erased:
        return
    healthy = result.output.get("healthy")
    # A low-trust report replaces no state, so such reports of health would contradict each other.
    if isinstance(healthy, bool) and result.target and result.trust != "low":
        _note_health(state, event, asked, "healthy" if healthy else "unhealthy")
    elif asked:
        _note_output(state, event, asked)


def _note_health(
    state: Cognition, event: Event[ToolExecuted], asked: ReadRequest | None, health: str
) -> None:
    result = event.payload
    id, claim = derive_id(result.action), _claim(result.capability, result.target, health)
    last, beliefs = state.last_readings.get(id), state.group_of(claim)
    if last and last.waiting:
        is_news = last.gist != health
    else:
        held = [belief.claim.value for belief in beliefs if belief.support]
        # A plan's check never forms the first belief, but it keeps an existing one up to date.
        is_news = held != [health] and bool(asked or beliefs)
    if is_news:
        _enqueue(state, id, health, _reading(event, asked, health))


def _note_output(state: Cognition, event: Event[ToolExecuted], asked: ReadRequest) -> None:
    id, reading = derive_id(event.payload.action, asked.parameters), _reading(event, asked, None)
    last, gist = state.last_readings.get(id), derive_id(reading.content)
    too_soon = last and not asked.invoked and event.at < last.at + _MIN_INTERVAL
    if not (too_soon or (last and last.gist == gist)):
        _enqueue(state, id, gist, reading)


def _enqueue(state: Cognition, id: str, gist: str, reading: ToolReading) -> None:
    # What is read often is evicted last.
    last = LastReading(id=id, gist=gist, at=reading.at, waiting=reading)
    state.last_readings.put_latest(last, _MAX_TRACKED)


def _reading(
    event: Event[ToolExecuted], asked: ReadRequest | None, health: str | None
) -> ToolReading:
    result = event.payload
    given = asked.parameters[:_MAX_PARAMETER_CHARS] if asked and not health else "{}"
    how = f" with {given}" * (given != "{}")
    content = f"{result.action}{how} returned {_shortest_first(result.output)}"
    return ToolReading(
        capability=result.capability,
        target=result.target,
        content=content[:_MAX_MEMORY_CHARS],
        health=health,
        trust=result.trust,
        at=event.at,
        execution_id=result.execution_id,
        sources=(event.id, *filter(None, [asked and asked.authorisation_id])),
        cause=event.cause,
    )


def _shortest_first(output: Json) -> str:
    """So that a long body or list does not push a status or a total out of the memory."""
    fields = (f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in output.items())
    return ", ".join(sorted(fields, key=lambda field: (len(field), field))) or "nothing"


def _claim(capability: str, target: str, health: str) -> Claim:
    """Each tool has its own predicate, as each alert does.

    A running process does not disprove "it is down". If a reading were a rival to people's reports,
    it would clear the trigger of the incident that asked for it.
    """
    return Claim(
        subject=normal_name(target.rpartition("/")[2]),
        predicate=reading_predicate(capability, target),
        value=health,
        scope="transient",
        exclusive=True,
    )


@rules.step
def _process_waiting(ctx: CognitionContext) -> None:
    for last in ctx.until_full(ctx.state.last_readings.find("waiting")):
        reading = last.waiting
        assert reading
        ctx.set_cause(reading.cause)
        if reading.health:
            _believe(ctx, reading, reading.health)
        remember_reading(ctx, reading)


def _believe(ctx: CognitionContext, reading: ToolReading, health: str) -> None:
    claim = _claim(reading.capability, reading.target, health)
    # Of two readings at one instant, the second is the newer.
    at = after_evidence(reading.at, ctx.state.group_of(claim))
    piece = observed(ctx.state, claim, reading.cause.id, reading.capability, reading.trust, at)
    piece = piece.but(source_id=reading.execution_id, derivation="external")
    shown = Proposition(
        text=f"{reading.target} is {health}",
        subject=reading.target.rpartition("/")[2],
        predicate=reading.capability,
        value=health,
    )
    form_or_update(ctx, BeliefDraft(shown, claim), piece, [reading.execution_id])


@rules.on(MemoryFormed)
def _remembered(state: Cognition, event: Event[MemoryFormed]) -> None:
    if last := state.last_readings.first(("result", event.payload.observation_id)):
        state.last_readings.update(last.id, waiting=None)
