"""A redaction runs from its request until every service has dropped the erased content."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from noema_core.base.names import FOLDING_SERVICES
from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.events import history
from noema_core.events.envelope import Event
from noema_snapshot.decider.state import (
    Redaction,
    RoundProgress,
    SnapshotContext,
    SnapshotState,
    round_id,
)

rules = Rules[SnapshotState](__name__, owns="redactions rounds")


@dataclass(frozen=True, slots=True)
class Redact:
    """The job of carrying out a redaction."""

    mind: str
    redaction_id: str
    request_id: str


@rules.handles(history.RedactionRequested, while_paused=True)
def _begin(ctx: SnapshotContext, event: Event[history.RedactionRequested]) -> None:
    asked = event.payload
    began = history.RedactionBegan(
        request_id=event.id, kind=asked.kind, by=asked.by, reason=asked.reason
    )
    # Not derived from the request, so that erasing the request does not erase the reason.
    ctx.emit(began, derived_from=())


@rules.on(history.RedactionBegan)
def _began(state: SnapshotState, event: Event[history.RedactionBegan]) -> None:
    fields = dict(event.payload) | {"by": event.payload.by.name}
    state.redactions.put(Redaction(id=event.id, cause=event.cause, **fields))


@rules.effects
def _redacting(state: SnapshotState, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    # Concurrent redactions would keep interrupting each other, so they take turns. But the oldest
    # may wait long, as on a quarantined fork, and later ones must destroy their keys meanwhile.
    running = list(state.redactions)
    started = [each for each in running if each.hashes]
    unstarted = [each for each in running if not each.hashes]
    for redaction in (*started[:1], *unstarted[:1]):
        job = Redact(state.mind, redaction.id, redaction.request_id)
        yield Effect(redaction.id, job, redaction.cause)


@rules.on(history.ContentRedacted)
def _erased(state: SnapshotState, event: Event[history.ContentRedacted]) -> None:
    erased = event.payload
    id = round_id(erased.redaction_id, erased.round)
    state.rounds.put(RoundProgress(id=id, waiting_for=FOLDING_SERVICES))
    if redaction := state.redactions.get(erased.redaction_id):
        hashes = redaction.hashes | {erased.salt: erased.hash}
        state.redactions.update(redaction.id, hashes=hashes)


@rules.on(history.RedactionApplied)
def _applied(state: SnapshotState, event: Event[history.RedactionApplied]) -> None:
    if held := state.rounds.get(round_id(event.payload.redaction_id, event.payload.round)):
        others = tuple(name for name in held.waiting_for if name != event.source)
        state.rounds.update(held.id, waiting_for=others)


@rules.on(history.RedactionCompleted)
def _completed(state: SnapshotState, event: Event[history.RedactionCompleted]) -> None:
    done = event.payload
    state.redactions.update(
        done.redaction_id,
        status="completed",
        events=done.events,
        minds=done.minds,
        shared_with=done.shared_with,
        untouched=done.untouched,
        completed_at=event.at,
    )
