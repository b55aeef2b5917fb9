"""The decision ledger: every formation outcome, conflict and reconsideration, with its terms."""

from noema_core.decider.rules import Rules
from noema_core.events.envelope import Event, Payload
from noema_core.events.intentions import (
    FormationDecided,
    IntentionBlocked,
    IntentionReconsidered,
    IntentionResumed,
    IntentionSuspended,
)
from noema_core.events.wants import WantConflictDetected
from noema_volition.decider.records.intentions import Decision, WantConflict
from noema_volition.decider.state import Volition

StatusChange = IntentionBlocked | IntentionSuspended | IntentionResumed
_OUTCOMES: dict[type[StatusChange], str] = {
    IntentionBlocked: "block",
    IntentionSuspended: "suspend",
    IntentionResumed: "resume",
}

rules = Rules[Volition](__name__, owns="conflicts decisions")


def _record(state: Volition, event: Event[Payload], kind: str, **renamed: str) -> None:
    fields = vars(event.payload) | renamed | {"kind": kind}
    state.decisions.put(Decision(id=event.id, inputs=event.parents, **fields))


@rules.on(FormationDecided, IntentionReconsidered)
def _decided(state: Volition, event: Event[FormationDecided | IntentionReconsidered]) -> None:
    is_formation = isinstance(event.payload, FormationDecided)
    _record(state, event, "formation" if is_formation else "reconsideration")


@rules.on(*_OUTCOMES)
def _status_change(state: Volition, event: Event[StatusChange]) -> None:
    if event.payload.terms:
        _record(state, event, "reconsideration", outcome=_OUTCOMES[type(event.payload)])


@rules.on(WantConflictDetected)
def _conflict(state: Volition, event: Event[WantConflictDetected]) -> None:
    conflict = event.payload
    state.conflicts.put(WantConflict(id=event.id, **vars(conflict)))
    _record(state, event, "conflict", outcome=conflict.resolution, reason=conflict.rule)
