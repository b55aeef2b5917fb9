"""Keeps volition's copy of cognition's beliefs, goals, predictions and drives."""

from noema_core.base.values import Json
from noema_core.decider.rules import Rules
from noema_core.decider.state import ONLY
from noema_core.events import attention, beliefs, goals, predictions, wants
from noema_core.events.envelope import Event, Payload
from noema_volition.decider.records.wants import Drives, KnownBelief, KnownGoal, Prediction
from noema_volition.decider.state import Volition

rules = Rules[Volition](__name__, owns="beliefs drives goals predictions")


@rules.on(beliefs.BeliefFormed, beliefs.BeliefUpdated)
def _believed(state: Volition, event: Event[beliefs.BeliefFormed | beliefs.BeliefUpdated]) -> None:
    change, breakdown, evidence = event.payload, event.payload.breakdown, event.payload.evidence
    latest: Json = {
        "kind": change.kind,
        "status": breakdown.status,
        "score": breakdown.score,
        "trusted_score": breakdown.trusted_score,
        "likely_from": state.configuration.scoring.formula.likely,
        "trusted": bool(
            breakdown.families_for.keys() - {beliefs.LOW_TRUST_FAMILY, *beliefs.MAP_FAMILIES}
        ),
        "mapped": not breakdown.families_for.keys().isdisjoint(beliefs.MAP_FAMILIES),
        "opposed": bool(breakdown.families_against.keys() - {beliefs.LOW_TRUST_FAMILY}),
    }
    if isinstance(change, beliefs.BeliefFormed):
        claim = change.claim
        known = {
            "id": event.id,
            "subject": claim.subject,
            "predicates": tuple(dict.fromkeys((change.proposition.predicate, claim.predicate))),
            "value": claim.value,
            "is_alert": change.alert is not None,
            "observation_id": change.evidence.observation_id,
        }
        state.beliefs.put(KnownBelief.model_validate(known | latest))
    else:
        if evidence and evidence.direction == "for":
            latest["observation_id"] = evidence.observation_id
        state.beliefs.update(event.record_id, **latest)


@rules.on(beliefs.BeliefSuperseded)
def _superseded(state: Volition, event: Event[beliefs.BeliefSuperseded]) -> None:
    state.beliefs.remove(event.record_id)


@rules.on(goals.GoalCreated)
def _goal_set(state: Volition, event: Event[goals.GoalCreated]) -> None:
    own = event.payload.investigates is not None
    state.goals.put(KnownGoal(id=event.id, own=own, **dict(event.payload.terms)))


@rules.on(goals.GoalUpdated)
def _goal_updated(state: Volition, event: Event[goals.GoalUpdated]) -> None:
    if event.payload.status in ("completed", "dropped"):
        state.goals.remove(event.record_id)


@rules.on(predictions.PredictionMade)
def _predicted(state: Volition, event: Event[predictions.PredictionMade]) -> None:
    state.predictions.put(Prediction(id=event.id, subject=event.payload.subject))


@rules.on(
    predictions.PredictionConfirmed, predictions.PredictionExpired, predictions.PredictionRevoked
)
def _prediction_ended(state: Volition, event: Event[Payload]) -> None:
    state.predictions.remove(event.record_id)


@rules.on(wants.WantCreated, wants.WantRepeated, wants.WantReinforced)
def _error_handled(state: Volition, event: Event[Payload]) -> None:
    state.predictions.remove(next(iter(event.parents), None))


@rules.on(attention.CycleCompleted)
def _drives_changed(state: Volition, event: Event[attention.CycleCompleted]) -> None:
    state.drives.put(Drives(id=ONLY, levels=event.payload.drives, at=event.at))
