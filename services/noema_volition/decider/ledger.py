"""The decision ledger: every formation outcome, conflict and reconsideration, with its terms."""

from noema_core.deciding.rules import Rules
from noema_core.events.envelope import Event
from noema_core.events.intentions import FormationDecided, IntentionReconsidered
from noema_core.events.wants import WantConflictDetected
from noema_volition.decider.intentions.records import Conflict, Decision
from noema_volition.decider.state import Volition

rules = Rules[Volition]()


@rules.on(FormationDecided)
def _formation(state: Volition, event: Event[FormationDecided]) -> None:
    state.decisions.put(
        Decision(id=event.id, kind="formation", inputs=event.parents, **vars(event.payload))
    )


@rules.on(IntentionReconsidered)
def _reconsideration(state: Volition, event: Event[IntentionReconsidered]) -> None:
    state.decisions.put(
        Decision(id=event.id, kind="reconsideration", inputs=event.parents, **vars(event.payload))
    )


@rules.on(WantConflictDetected)
def _conflict(state: Volition, event: Event[WantConflictDetected]) -> None:
    conflict = event.payload
    state.conflicts.put(Conflict(id=event.id, **vars(conflict)))
    state.decisions.put(
        Decision(
            id=event.id,
            kind="conflict",
            outcome=conflict.resolution,
            reason=conflict.rule,
            want_id=conflict.want_id,
            terms=conflict.terms,
            inputs=event.parents,
        )
    )
