"""Hypotheses that the mind draws by itself."""

from collections.abc import Iterable, Sequence

from noema_cognition.decider.beliefs.revision import BeliefDraft, form_or_update
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name
from noema_core.base.values import Trust
from noema_core.events import assertions, beliefs


def hypothesis_in(shown: beliefs.Proposition) -> assertions.Claim:
    return assertions.Claim(
        subject=normal_name(shown.subject),
        predicate=shown.predicate,
        value=normal_name(shown.value),
        scope="persistent",
        exclusive=False,
        kind="hypothesis",
    )


def hypothesise(
    ctx: CognitionContext,
    shown: beliefs.Proposition,
    piece: beliefs.Evidence,
    parents: Iterable[str | None],
    alternatives: Sequence[str] = (),
) -> str | None:
    """Returns the belief's id, or None if an operator has forbidden the claim."""
    claim = hypothesis_in(shown)
    if ctx.state.forbidden.count((claim.subject, claim.predicate, claim.value)):
        return None
    held = ctx.state.group_of(claim)
    # Low-trust text is never added to a trusted belief.
    if held and (piece.trust != "low" or not held[0].vouched_for):
        new = tuple(a for a in dict.fromkeys(alternatives) if a not in held[0].alternatives)
        if new:
            ctx.emit(beliefs.AlternativesAdded(belief_id=held[0].id, alternatives=new))
    draft = BeliefDraft(shown, claim, None, tuple(alternatives), piece.memory_ids or None)
    return form_or_update(ctx, draft, piece, [*filter(None, parents)])


def own_evidence(
    state: Cognition, source_id: str, derivation: beliefs.Derivation, weight: float, trust: Trust
) -> beliefs.Evidence:
    return beliefs.Evidence(
        source_id=source_id,
        family=beliefs.LOW_TRUST_FAMILY if trust == "low" else beliefs.OWN_FAMILY,
        direction="for",
        weight=weight,
        credibility=state.scoring.credibility.of(trust),
        derivation=derivation,
        trust=trust,
        kind="hypothesis",
    )


def dream_up(
    ctx: CognitionContext, shown: beliefs.Proposition, memory_ids: tuple[str, ...], trust: Trust
) -> None:
    source_id = derive_id(*memory_ids)
    piece = own_evidence(ctx.state, source_id, "dream", ctx.state.scoring.weights.dream, trust)
    held = ctx.state.group_of(hypothesis_in(shown))
    if not (held and source_id in (each.source_id for each in held[0].evidence)):
        hypothesise(ctx, shown, piece.but(memory_ids=memory_ids, at=ctx.now), memory_ids)
