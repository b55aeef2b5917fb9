"""Twins: beliefs in one claim under merged names. Each keeps its own evidence, for a split."""

from collections.abc import Sequence
from dataclasses import replace

from noema_cognition.decider.beliefs.findings import Finding, findings, with_overtaken
from noema_cognition.decider.beliefs.records import Belief
from noema_cognition.decider.state import Cognition


def twins_of(belief: Belief, group: Sequence[Belief]) -> list[Belief]:
    """Erased beliefs all have one subject and one value, and are no twins."""
    subject, value = belief.claim.subject, belief.claim.value
    return [each for each in group if each.claim.value == value and each.claim.subject != subject]


def pooled(belief: Belief, group: Sequence[Belief]) -> Belief:
    """The one belief that it and its twins come to. Words of low trust alone stay out of it."""
    twins = [twin for twin in twins_of(belief, group) if twin.vouched_for]
    if not (twins and belief.vouched_for):
        return belief
    first, *_ = members = sorted([belief, *twins], key=lambda member: member.id)
    evidence = {piece.source_id: piece for member in members for piece in member.evidence}
    pieces = sorted(evidence.values(), key=lambda piece: piece.at)
    # The latest correction stands. Of a state, it overtakes the others as any report does.
    corrections = [p for p in pieces if p.derivation == "operator" and p.status == "standing"]
    reversed_since = corrections[:-1] if first.scope != "transient" else []
    return first.but(
        evidence=tuple(p.but(status="retracted") if p in reversed_since else p for p in pieces),
        echoes=tuple(echo for member in members for echo in member.echoes),
    )


def weighed(state: Cognition, group: Sequence[Belief]) -> list[Finding]:
    """A finding for each of a belief and its rivals, in their order."""
    timeline, scoring = state.timeline, state.scoring
    if len({belief.claim.value for belief in group}) == len(group):
        return findings(group, timeline, scoring)
    pools = [pooled(belief, group) for belief in group]
    distinct = list({pool.id: pool for pool in pools}.values())
    found = {each.belief.id: each for each in findings(distinct, timeline, scoring)}
    return [_share(found[pool.id], belief) for belief, pool in zip(group, pools, strict=True)]


def _share(finding: Finding, belief: Belief) -> Finding:
    own = tuple(p.source_id for p in belief.standing if p.source_id in finding.overtaken)
    return replace(finding, belief=with_overtaken(belief, own), overtaken=own)
