"""Folds the events of beliefs and contradictions. Each version is a full copy of its belief."""

from collections.abc import Iterable
from datetime import datetime
from itertools import permutations

from noema_cognition.decider.records.beliefs import (
    Belief,
    BeliefVersion,
    ChangeOfMind,
    Contradiction,
    version_id,
)
from noema_cognition.decider.records.dependencies import is_edge
from noema_cognition.decider.scoring.pruning import prune
from noema_cognition.decider.scoring.timeline import reports_of
from noema_cognition.decider.state import Cognition
from noema_core.base.normalization import normal_name
from noema_core.base.values import Json
from noema_core.decider.rules import Rules
from noema_core.events import attention, beliefs, corrections, memories
from noema_core.events.entities import EntitiesRegrouped
from noema_core.events.envelope import Cause, Event

_MAX_CHANGES_OF_MIND = 10
_MAX_ALTERNATIVES = 10
_HELD = ("tentative", "likely", "accepted")

# `reliability` undoes a correction's verdicts before they are cleared here.
rules = Rules[Cognition](
    __name__,
    owns="belief_versions beliefs changes_of_mind contradictions",
    writes="relations",
    reads="aliases",
    folds_after="reliability",
)


def _wording(change: beliefs.BeliefFormed | beliefs.BeliefReworded) -> Json:
    shown, claim = vars(change.proposition).copy(), change.claim
    return {"proposition": shown.pop("text"), **shown, "claim": claim, "scope": claim.scope}


def new_belief(id: str, formed: beliefs.BeliefFormed, at: datetime) -> Belief:
    return Belief(
        id=id,
        **_wording(formed),
        series=formed.alert and formed.alert.series,
        labels=formed.alert.labels if formed.alert else {},
        kind=formed.kind,
        status=formed.breakdown.status,
        score=formed.breakdown.score,
        valid_from=formed.evidence.at,
        updated_at=at,
        alternatives=formed.alternatives,
        evidence=(formed.evidence,),
        breakdown=formed.breakdown,
    )


def _store(state: Cognition, belief: Belief) -> None:
    state.beliefs.put(belief)
    version = BeliefVersion(id=version_id(belief.id, belief.version), belief=belief.but(echoes=()))
    state.belief_versions.put(version)


def _note_change_of_mind(state: Cognition, was: Belief, now: str, now_id: str | None) -> None:
    change = ChangeOfMind(id=was.id, was=was.proposition, now=now, now_id=now_id)
    state.changes_of_mind.put_latest(change, _MAX_CHANGES_OF_MIND)


@rules.on(beliefs.BeliefFormed)
def _formed(state: Cognition, event: Event[beliefs.BeliefFormed]) -> None:
    _store(state, new_belief(event.id, event.payload, event.at))


@rules.on(beliefs.BeliefReworded)
def _reworded(state: Cognition, event: Event[beliefs.BeliefReworded]) -> None:
    """Adds no version: the `BeliefUpdated` that follows does."""
    claim = event.payload.claim
    for rival in () if claim.exclusive else state.group_of(claim):
        state.beliefs.update(rival.id, stale_because=event.cause)
    state.beliefs.update(event.record_id, **_wording(event.payload))


@rules.on(beliefs.AlternativesAdded)
def _alternatives_added(state: Cognition, event: Event[beliefs.AlternativesAdded]) -> None:
    belief = state.beliefs[event.record_id]
    latest = (*event.payload.alternatives, *belief.alternatives)[:_MAX_ALTERNATIVES]
    _store(state, belief.but(alternatives=latest, version=belief.version + 1, updated_at=event.at))


@rules.on(beliefs.BeliefUpdated)
def _updated(state: Cognition, event: Event[beliefs.BeliefUpdated]) -> None:
    update = event.payload
    belief = before = state.beliefs[update.belief_id]
    if update.evidence:
        evidence = [*belief.evidence, update.evidence]
        belief = belief.but(evidence=prune(evidence, state.timeline.person, state.scoring))
    belief = belief.with_overtaken(update.overtaken)
    since = (piece.at for piece in belief.support or belief.standing)
    belief = belief.but(
        kind=update.kind,
        breakdown=update.breakdown,
        score=update.breakdown.score,
        status=update.breakdown.status,
        valid_from=min(since, default=belief.valid_from),
        version=belief.version + 1,
        updated_at=event.at,
        stale_because=None,
    )
    _store(state, belief)
    if _is_held(before) and not _is_held(belief):
        _note_change_of_mind(state, before, f"it is {belief.breakdown}", None)


def _is_held(belief: Belief) -> bool:
    return belief.status in _HELD and belief.score > 0.5


@rules.on(beliefs.BeliefSuperseded)
def _superseded(state: Cognition, event: Event[beliefs.BeliefSuperseded]) -> None:
    ending = event.payload
    belief = state.beliefs[ending.belief_id]
    ended = belief.with_overtaken([piece.source_id for piece in belief.standing]).but(
        status="superseded",
        superseded_by=ending.by_belief_id or None,
        valid_to=ending.valid_to,
        version=belief.version + 1,
        updated_at=event.at,
        echoes=(),
        stale_because=None,
    )
    _store(state, ended)
    if successor := state.beliefs.get(ending.by_belief_id):
        echoes = state.timeline.echoes([*successor.echoes, *belief.echoes, *reports_of(belief)])
        state.beliefs.update(successor.id, echoes=echoes)
        # A late report, overtaken as it arrived, was never held.
        if belief.standing:
            state.relate(successor.id, "follows", belief.id)
            _note_change_of_mind(state, belief, successor.proposition, successor.id)


@rules.on(corrections.CorrectionApplied)
def _corrected(state: Cognition, event: Event[corrections.CorrectionApplied]) -> None:
    """The latest correction replaces the earlier ones."""
    if belief := state.beliefs.get(event.payload.target_id):
        evidence = (
            p.but(status="retracted") if p.derivation == "operator" else p for p in belief.evidence
        )
        state.beliefs.update(belief.id, evidence=tuple(evidence), verdicts=())


@rules.on(beliefs.ReliabilityNoted)
def _sources_judged(state: Cognition, event: Event[beliefs.ReliabilityNoted]) -> None:
    if (noted := event.payload).by_correction:
        belief = state.beliefs[noted.belief_id]
        verdicts = (*belief.verdicts, *((family, noted.right) for family in noted.families))
        state.beliefs.update(belief.id, verdicts=verdicts)


def _reweigh(
    state: Cognition, belief: Belief, evidence: Iterable[beliefs.Evidence], cause: Cause
) -> None:
    # What a retracted report had overtaken in an edge stands again, unless another overtakes it.
    if is_edge(belief.claim):
        evidence = (p.but(status="standing") if p.status == "superseded" else p for p in evidence)
    state.beliefs.update(belief.id, evidence=tuple(evidence), stale_because=cause)


@rules.on(beliefs.EvidenceWithdrawn)
def _withdrawn(state: Cognition, event: Event[beliefs.EvidenceWithdrawn]) -> None:
    if belief := state.beliefs.get(event.record_id):
        family, id = event.payload.family, event.payload.source_id
        evidence = (
            piece.but(status="retracted")
            if piece.family == family or piece.source_id == id
            else piece
            for piece in belief.evidence
        )
        _reweigh(state, belief, evidence, event.cause)


@rules.on(memories.MemoriesEnded)
def _evidence_retracted(state: Cognition, event: Event[memories.MemoriesEnded]) -> None:
    ended = set(event.payload.memory_ids)
    for belief in state.beliefs:
        echoes = tuple(echo for echo in belief.echoes if ended.isdisjoint(echo.memory_ids))
        evidence = belief.evidence_without(ended)
        if evidence != belief.evidence:
            _reweigh(state, belief, evidence, event.cause)
        if echoes != belief.echoes:
            state.beliefs.update(belief.id, echoes=echoes)


@rules.on(EntitiesRegrouped)
def _regrouped(state: Cognition, event: Event[EntitiesRegrouped]) -> None:
    entities = [each for group in event.payload.groups for each in group]
    ids, names = {e.entity_id for e in entities}, {normal_name(e.name) for e in entities}
    for belief in state.beliefs:
        people = {person for piece in belief.standing for person in piece.people}
        if belief.claim.subject in names or people & ids:
            state.beliefs.update(belief.id, stale_because=event.cause)


@rules.on(beliefs.ContradictionDetected)
def _contradicted(state: Cognition, event: Event[beliefs.ContradictionDetected]) -> None:
    ids = event.payload.belief_ids
    matters = any(state.beliefs[id].trust != "low" for id in ids)
    warn_at = event.at + state.configuration.contradiction_old_after if matters else None
    contradiction = Contradiction(id=event.id, belief_ids=ids, warn_at=warn_at, cause=event.cause)
    state.contradictions.put(contradiction)
    for one, other in permutations(ids, 2):
        state.relate(one, "contradicts", other)


@rules.on(attention.WarningRaised)
def _warned(state: Cognition, event: Event[attention.WarningRaised]) -> None:
    if event.payload.check == "old_contradiction":
        again_at = event.at + state.configuration.warn_again_after
        state.contradictions.update(event.payload.target, warned=True, warn_at=again_at)


@rules.on(beliefs.ContradictionResolved)
def _resolved(state: Cognition, event: Event[beliefs.ContradictionResolved]) -> None:
    state.contradictions.update(event.record_id, status="resolved")
