"""Folds a belief's events into its current version."""

from noema_cognition.decider.state import Belief, Cognition
from noema_core.deciding.rules import Rules
from noema_core.events.beliefs import BeliefFormed, BeliefSuperseded, BeliefUpdated
from noema_core.events.envelope import Event

rules = Rules[Cognition]()


@rules.on(BeliefFormed)
def _formed(state: Cognition, event: Event[BeliefFormed]) -> None:
    formed = event.payload
    state.beliefs.put(
        Belief(
            id=event.id,
            topic=formed.topic,
            proposition=formed.proposition,
            subject=formed.subject,
            predicate=formed.predicate,
            value=formed.value,
            labels=formed.alert.labels if formed.alert else {},
            kind=formed.kind,
            scope=formed.scope,
            status=formed.breakdown.status,
            score=formed.breakdown.score,
            valid_from=formed.valid_from,
            evidence=(formed.evidence,),
            breakdown=formed.breakdown,
        )
    )


@rules.on(BeliefUpdated)
def _updated(state: Cognition, event: Event[BeliefUpdated]) -> None:
    belief, breakdown = state.beliefs[event.payload.belief_id], event.payload.breakdown
    state.beliefs.update(
        belief.id,
        evidence=(*belief.evidence, event.payload.evidence),
        breakdown=breakdown,
        score=breakdown.score,
        status=breakdown.status,
        version=belief.version + 1,
    )


@rules.on(BeliefSuperseded)
def _superseded(state: Cognition, event: Event[BeliefSuperseded]) -> None:
    belief = state.beliefs[event.payload.belief_id]
    state.beliefs.update(
        belief.id,
        status="superseded",
        superseded_by=event.payload.by_belief_id,
        valid_to=event.payload.valid_to,
        version=belief.version + 1,
    )
