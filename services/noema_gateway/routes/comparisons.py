"""Compares two minds, or two snapshots, or a snapshot with now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import Query

from noema_core.api import models
from noema_core.base.grouping import grouped
from noema_gateway.http.calls import M, Mind, Reading, api_router
from noema_gateway.http.guard import needs
from noema_gateway.http.paging import AddressMoment, Limit, Offset, OffsetPager
from noema_gateway.limits import MOST_ITEMS
from noema_gateway.routes.compared_states import ComparedBelief, Item, state_of

_COMPARED = ("proposition", "status", "score", "kind")

router = api_router("history")

SnapshotId = Annotated[str | None, Query(max_length=256, description="Without it, as of now.")]


@dataclass(frozen=True)
class _Period:
    since: datetime | None
    until: datetime | None

    def holds(self, *pair: ComparedBelief | Item | None) -> bool:
        """Whether the earlier of the two was made within it. What has no date always counts."""
        made = min((each.created_at for each in pair if each and each.created_at), default=None)
        return not (
            made and ((self.since and made < self.since) or (self.until and made >= self.until))
        )


@router.get(f"{M}/compare/{{other}}", openapi_extra=needs("read"))
async def compare(
    mind: Mind,
    other: Mind,
    call: Reading,
    snapshot_id: SnapshotId = None,
    other_snapshot_id: SnapshotId = None,
    limit: Limit = MOST_ITEMS,
    after: Offset = 0,
    since: AddressMoment | None = None,
    until: AddressMoment | None = None,
) -> models.Comparison:
    """The two may be one mind. `items` pages through the beliefs, whose counts cover all pages.

    The first page also has the latest `limit` differences of each other kind.
    """
    call.credential.require("read", other)
    mine = await state_of(call, mind, snapshot_id)
    theirs = await state_of(call, other, other_snapshot_id)
    period = _Period(since, until)
    pairs = [pair for pair in _paired(mine.beliefs, theirs.beliefs) if period.holds(*pair)]
    different = [item for pair in pairs if (item := _belief_difference(*pair))]
    page = OffsetPager(limit, after).of(different)
    records = {
        kind: _differences(getattr(mine, kind), getattr(theirs, kind), period, limit)
        for kind in (() if after else models.COMPARED_KINDS)
    }
    return models.Comparison(
        mind=mind,
        other=other,
        same=len(pairs) - len(different),
        different=len(different),
        items=page.items,
        next=page.next,
        **records,
    )


def _differences(
    mine: Mapping[object, Item], theirs: Mapping[object, Item], period: _Period, limit: int
) -> models.Differences:
    pairs = [(mine.get(key), theirs.get(key)) for key in {**mine, **theirs}]
    pairs = [pair for pair in pairs if period.holds(*pair)]
    different = [
        (one, other)
        for one, other in pairs
        if not (one and other and (one.state, one.terms) == (other.state, other.terms))
    ]
    items = [
        models.Difference(
            summary=next(each.summary for each in pair if each),
            difference=_kind_of_difference(*pair),
            mind=_held_record(pair[0]),
            other=_held_record(pair[1]),
        )
        for pair in different[-limit:]
    ]
    same = len(pairs) - len(different)
    return models.Differences(same=same, different=len(different), items=items)


def _held_record(item: Item | None) -> models.HeldRecord | None:
    return models.HeldRecord(id=item.id, state=item.state) if item else None


def _kind_of_difference(one: object, other: object) -> str:
    return "changed" if one and other else "only_in_mind" if one else "only_in_other"


def _paired(
    mine: Sequence[ComparedBelief], theirs: Sequence[ComparedBelief]
) -> list[tuple[ComparedBelief | None, ComparedBelief | None]]:
    """By id, or else by wording."""
    unmatched = {belief.id: belief for belief in theirs}
    shared = {belief.id: unmatched.pop(belief.id, None) for belief in mine}
    by_claim = grouped(unmatched.values(), _claim)
    pairs: list[tuple[ComparedBelief | None, ComparedBelief | None]] = []
    for belief in mine:
        alike = by_claim.get(_claim(belief))
        pairs.append((belief, shared[belief.id] or (alike.pop(0) if alike else None)))
    return pairs + [(None, belief) for left in by_claim.values() for belief in left]


def _claim(belief: ComparedBelief) -> object:
    said = (each.casefold() for each in (belief.subject, belief.predicate, belief.value))
    return (*said, *sorted(belief.labels.items()))


def _belief_difference(
    one: ComparedBelief | None, other: ComparedBelief | None
) -> models.BeliefDifference | None:
    if one and other and all(getattr(one, name) == getattr(other, name) for name in _COMPARED):
        return None
    return models.BeliefDifference(
        proposition=next(each.proposition for each in (one, other) if each),
        difference=_kind_of_difference(one, other),
        mind=_held_belief(one),
        other=_held_belief(other),
    )


def _held_belief(belief: ComparedBelief | None) -> models.HeldBelief | None:
    return models.HeldBelief(**belief.model_dump(include={"id", *_COMPARED})) if belief else None
