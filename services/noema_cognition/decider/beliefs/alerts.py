"""An alert is a direct observation of a transient state."""

from noema_cognition.decider.beliefs.score import BASE_CREDIBILITY, assess
from noema_cognition.decider.state import Cognition
from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated, Evidence
from noema_core.events.envelope import Event
from noema_core.events.perception import AlertRead

rules = Rules[Cognition]()


@rules.handles(AlertRead)
def _believe(turn: Turn[Cognition], event: Event[AlertRead]) -> None:
    reading, alert = event.payload, event.payload.alert
    sources = [reading.observation_id]
    evidence = Evidence(
        source_id=reading.observation_id,
        family=reading.family,
        direction="for",
        weight=1.0,
        credibility=BASE_CREDIBILITY[reading.trust],
        derivation="direct",
        trust=reading.trust,
    )
    held = turn.state.beliefs.first(alert.series)
    if held and held.value == alert.value:
        breakdown = assess(held.kind, [*held.evidence, evidence])
        updated = BeliefUpdated(
            belief_id=held.id, alert=alert, evidence=evidence, breakdown=breakdown
        )
        turn.emit(updated, parents=sources, evidence=sources, confidence=breakdown.score)
        return
    # Perception passes on only what is newer, whatever the sender's clock says.
    valid_from = max(reading.occurred_at, held.valid_from) if held else reading.occurred_at
    breakdown = assess("observation", [evidence])
    name = alert.predicate.removeprefix("alert:")
    formed = BeliefFormed(
        topic=alert.series,
        proposition=f"{name} is {alert.value} for {alert.subject}",
        subject=alert.subject,
        predicate=alert.predicate,
        value=alert.value,
        kind="observation",
        scope="transient",
        valid_from=valid_from,
        alert=alert,
        evidence=evidence,
        breakdown=breakdown,
    )
    belief_id = turn.emit(formed, parents=sources, evidence=sources, confidence=breakdown.score)
    if held:
        turn.emit(BeliefSuperseded(belief_id=held.id, by_belief_id=belief_id, valid_to=valid_from))
