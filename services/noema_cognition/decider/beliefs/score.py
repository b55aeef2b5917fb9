"""The arithmetic that turns evidence into a score and a status."""

import math
from collections.abc import Callable, Sequence

from noema_core.definition.scoring import Priors
from noema_core.events.beliefs import (
    LOW_TRUST_FAMILY,
    BeliefStatus,
    Breakdown,
    Derivation,
    EpistemicKind,
    Evidence,
)

_DEFAULT_PRIORS = Priors()
# These bring news. The others restate it.
_PRIMARY: set[Derivation] = {"direct", "assertion", "operator", "external", "prediction"}


def assess(
    kind: EpistemicKind,
    evidence: Sequence[Evidence],
    person: Callable[[str], str] = str,
    priors: Priors = _DEFAULT_PRIORS,
) -> Breakdown:
    """`person` gives one id for all the names of a person."""
    family_of = _joined_families(evidence, person)
    families_for = _side(evidence, family_of, "for")
    families_against = _side(evidence, family_of, "against")
    prior, against = priors.of(kind), math.fsum(families_against.values())
    diversity, support = _support(families_for)
    score = _score(prior, support, against)
    trusted = {
        family: value for family, value in families_for.items() if family != LOW_TRUST_FAMILY
    }
    contested = bool(families_for and families_against) and against >= support / 2
    return Breakdown(
        prior=prior,
        families_for=families_for,
        families_against=families_against,
        diversity=diversity,
        score=score,
        trusted_score=_score(prior, _support(trusted)[1], against),
        status=_status(kind, score, contested) if evidence else "unknown",
    )


def _support(families: dict[str, float]) -> tuple[float, float]:
    """The diversity, and the families' sum scaled by it."""
    diversity = 0.6 + 0.4 * min(1, max(0, len(families) - 1) / 2)
    return diversity, math.fsum(families.values()) * diversity


def _score(prior: float, support: float, against: float) -> float:
    log_odds = math.log(prior / (1 - prior)) + 1.5 * (support - against)
    # The tanh form of the sigmoid cannot overflow, however much evidence there is.
    return min(0.98, max(0.02, 0.5 + 0.5 * math.tanh(log_odds / 2)))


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


def _side(
    evidence: Sequence[Evidence], family_of: dict[str, str], direction: str
) -> dict[str, float]:
    families: dict[str, list[Evidence]] = {}
    for piece in evidence:
        if piece.direction == direction:
            families.setdefault(family_of[piece.family], []).append(piece)
    return {family: _family_value(pieces) for family, pieces in families.items()}


def _family_value(pieces: list[Evidence]) -> float:
    primary = [piece.weight * piece.credibility for piece in pieces if piece.derivation in _PRIMARY]
    if not primary:
        return max(piece.weight * piece.credibility for piece in pieces)
    strongest = max(primary)
    return min(1.5 * strongest, strongest + 0.25 * (math.fsum(primary) - strongest))


def _status(kind: EpistemicKind, score: float, contested: bool) -> BeliefStatus:
    if score < 0.15:
        return "rejected"
    if contested and score < 0.85:
        return "contested"
    if kind == "hypothesis" and score < 0.5:
        return "hypothesis"
    if score < 0.7:
        return "tentative"
    return "likely" if score < 0.85 else "accepted"
