"""When a newer report replaces an older one. Only when things happened counts, not arrival."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from noema_cognition.decider.beliefs.records import Belief, Report
from noema_core.events.beliefs import Derivation, Evidence

REPORTING: set[Derivation] = {"direct", "assertion", "operator", "external"}
_MOST_ECHOES = 64
_MOST_ALIKE_PIECES = 8
_MOST_PIECES_A_SIDE = 48


def _report(belief: Belief, piece: Evidence) -> Report:
    direct = piece.derivation in ("direct", "operator")
    holds = piece.direction == "for"
    return Report(belief.claim.value, holds, piece.people, direct, piece.at, piece.memory_ids)


def reports_of(belief: Belief) -> list[Report]:
    """Those that can replace another. Low trust never does."""
    return [
        _report(belief, piece)
        for piece in belief.evidence
        if piece.derivation in REPORTING
        and piece.trust != "low"
        and piece.status != "retracted"
        and not piece.doubt
    ]


@dataclass(frozen=True, slots=True)
class Timeline:
    contest_window: timedelta
    # Gives one id for all the names of a person.
    person: Callable[[str], str]

    def overtaken_at(
        self, belief: Belief, piece: Evidence, reports: Iterable[Report]
    ) -> datetime | None:
        if belief.scope != "transient":
            return None
        old = _report(belief, piece)
        return min((new.at for new in reports if self._replaces(new, old)), default=None)

    def _replaces(self, new: Report, old: Report) -> bool:
        same_value = new.value == old.value
        differs = not (same_value and old.holds) if new.holds else same_value and old.holds
        return differs and new.at > old.at and (self._prevails(new, old) or self._shares(new, old))

    def _prevails(self, new: Report, old: Report) -> bool:
        return new.direct or new.at - old.at > self.contest_window

    def _shares(self, new: Report, old: Report) -> bool:
        return not set(map(self.person, new.people)).isdisjoint(map(self.person, old.people))

    def echoes(self, reports: Iterable[Report]) -> tuple[Report, ...]:
        """Leaves out each report whose work is done by later ones, whatever arrives."""
        kept: list[Report] = []
        for old in sorted(set(reports), key=lambda report: (report.at, report), reverse=True):
            covering = {
                new.value
                for new in kept
                if new.holds
                and (self._prevails(new, old) or (new.people == old.people and not old.direct))
            }
            if len(covering) < 2 and not (old.holds and old.value in covering):
                kept.append(old)
        return tuple(kept[:_MOST_ECHOES])


def bounded(evidence: Sequence[Evidence]) -> tuple[Evidence, ...]:
    """Without repeats that can no longer move the score. The log keeps them all."""
    if len(evidence) <= _MOST_ALIKE_PIECES:
        return tuple(evidence)
    alike: dict[object, list[Evidence]] = {}
    for piece in sorted(evidence, key=lambda piece: piece.at):
        sort = (piece.people, piece.direction, piece.derivation, piece.weight, piece.credibility)
        alike.setdefault((*sort, piece.status == "retracted"), []).append(piece)
    # The first is kept too: it says since when.
    pieces = [
        piece for each in alike.values() for piece in each[:1] + each[1:][-_MOST_ALIKE_PIECES:]
    ]
    pieces.sort(key=lambda p: (p.status == "standing", p.weight * p.credibility, p.at, p.family))
    kept = {
        piece.source_id
        for side in ("for", "against")
        for piece in [piece for piece in pieces if piece.direction == side][-_MOST_PIECES_A_SIDE:]
    }
    return tuple(piece for piece in evidence if piece.source_id in kept)
