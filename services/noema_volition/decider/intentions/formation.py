"""Whether a want becomes an intention: the first outcome that applies is taken."""

from dataclasses import dataclass

from noema_core.events.intentions import FormationOutcome
from noema_core.events.wants import Resolution

FORMING: set[FormationOutcome] = {"request_approval", "displacing", "formed"}
SUPPRESSING: set[FormationOutcome] = {
    "deferred_by_conflict",
    "capability_unavailable",
    "capability_denied",
    "forbidden_by_commitment",
}
_DISPLACEMENT_MARGIN = 0.1


@dataclass(frozen=True, slots=True)
class Circumstances:
    """A text field is None, or says what stands in the way."""

    score: float
    threshold: float
    conflict: Resolution | None = None
    already_intended: bool = False
    unavailable: str | None = None
    denied: str | None = None
    forbidden: str | None = None
    must_ask: str | None = None
    unplannable: str | None = None
    # The priority of the weakest intention that holds a place, when all places are taken.
    weakest_holder: float | None = None


def outcome_of(case: Circumstances) -> tuple[FormationOutcome, str]:
    weakest = case.weakest_holder
    outranks = weakest is not None and case.score > weakest + _DISPLACEMENT_MARGIN
    constrained = case.conflict == "preferred_with_constraint"
    table: list[tuple[FormationOutcome, str | bool | None]] = [
        ("duplicate", case.already_intended and "it is already intended"),
        ("deferred_by_conflict", case.conflict == "deferred" and "it lost its conflict"),
        ("capability_unavailable", case.unavailable),
        ("capability_denied", case.denied),
        ("forbidden_by_commitment", case.forbidden),
        ("request_approval", case.must_ask or (constrained and "it only just won its conflict")),
        ("no_possible_plan", case.unplannable),
        ("below_threshold", case.score < case.threshold and "its score is under the threshold"),
        ("displacing", outranks and "it outranks the weakest intention"),
        ("capacity", weakest is not None and "all places are taken"),
        ("formed", "nothing stands against it"),
    ]
    return next((outcome, reason) for outcome, reason in table if isinstance(reason, str))
