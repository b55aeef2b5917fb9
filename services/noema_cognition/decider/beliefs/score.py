"""The arithmetic that turns evidence into a score and a status."""

import math
from collections.abc import Callable, Sequence

from noema_core.definition.scoring import Formula, Priors
from noema_core.events.beliefs import (
    LOW_TRUST_FAMILY,
    BeliefStatus,
    Breakdown,
    Derivation,
    EpistemicKind,
    Evidence,
)

_DEFAULT_PRIORS, _DEFAULT_FORMULA = Priors(), Formula()
# These bring news. The others restate it.
_PRIMARY: set[Derivation] = {"direct", "assertion", "operator", "external", "prediction"}


def assess(
    kind: EpistemicKind,
    evidence: Sequence[Evidence],
    person: Callable[[str], str] = str,
    priors: Priors = _DEFAULT_PRIORS,
    formula: Formula = _DEFAULT_FORMULA,
) -> Breakdown:
    """`person` gives one id for all the names of a person."""
    family_of = _joined_families(evidence, person)
    pieces_for = [piece for piece in evidence if piece.direction == "for"]
    pieces_against = [piece for piece in evidence if piece.direction == "against"]
    families_for = _side(pieces_for, family_of, formula)
    families_against = _side(pieces_against, family_of, formula)
    prior, against = priors.of(kind), math.fsum(families_against.values())
    diversity, support = _support(families_for, formula)
    trusted = {
        family: value for family, value in families_for.items() if family != LOW_TRUST_FAMILY
    }
    ceiling = formula.dream_ceiling if {p.derivation for p in pieces_for} == {"dream"} else 1
    score = min(ceiling, formula.score(prior, support - against))
    contested = bool(pieces_for and pieces_against) and against >= support * formula.contested_share
    status = _status(kind, score, contested, formula) if evidence else "unknown"
    # The settings are checked for this, but evidence may have come under earlier ones.
    if status in ("likely", "accepted") and all(p.trust == "low" for p in pieces_for or evidence):
        status = "tentative"
    return Breakdown(
        prior=prior,
        families_for=families_for,
        families_against=families_against,
        diversity=diversity,
        score=score,
        trusted_score=min(ceiling, formula.score(prior, _support(trusted, formula)[1] - against)),
        status=status,
    )


def _support(families: dict[str, float], formula: Formula) -> tuple[float, float]:
    """The diversity, and the families' sum scaled by it."""
    spread = min(1, max(0, len(families) - 1) / (formula.full_diversity - 1))
    diversity = formula.least_diversity + (1 - formula.least_diversity) * spread
    return diversity, math.fsum(families.values()) * diversity


def _joined_families(evidence: Sequence[Evidence], person: Callable[[str], str]) -> dict[str, str]:
    """Pieces that share a speaker or an attributed person are one family, and so on."""
    if not any(piece.via for piece in evidence):
        return {piece.family: person(piece.family) for piece in evidence}
    circles: dict[str, set[str]] = {}
    for piece in evidence:
        people = set(map(person, piece.people))
        circle = people.union(*(circles.get(each, ()) for each in people))
        circles.update(dict.fromkeys(circle, circle))
    return {piece.family: min(circles[person(piece.family)]) for piece in evidence}


def _side(pieces: list[Evidence], family_of: dict[str, str], formula: Formula) -> dict[str, float]:
    families: dict[str, list[Evidence]] = {}
    for piece in pieces:
        families.setdefault(family_of[piece.family], []).append(piece)
    return {family: _family_value(own, formula) for family, own in families.items()}


def _family_value(pieces: list[Evidence], formula: Formula) -> float:
    primary = [piece.weight * piece.credibility for piece in pieces if piece.derivation in _PRIMARY]
    if not primary:
        return max(piece.weight * piece.credibility for piece in pieces)
    strongest = max(primary)
    further = formula.further_primary * (math.fsum(primary) - strongest)
    return min(formula.family_cap * strongest, strongest + further)


def _status(kind: EpistemicKind, score: float, contested: bool, formula: Formula) -> BeliefStatus:
    if score < formula.rejected:
        return "rejected"
    if contested and score < formula.accepted:
        return "contested"
    if kind == "hypothesis" and score < formula.hypothesis:
        return "hypothesis"
    if score < formula.likely:
        return "tentative"
    return "likely" if score < formula.accepted else "accepted"
