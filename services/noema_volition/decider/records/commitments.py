from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.clock_steps import NO_LAG
from noema_core.base.values import WallTime
from noema_core.decider.records import Record
from noema_core.domain.definition.commitments import CommitmentKind, Terms
from noema_core.events.envelope import Cause


class Commitment(Record, live=("active",), key="name"):
    """A commitment or responsibility that the mind holds, and when it is next due."""

    name: str
    kind: CommitmentKind
    polarity: Literal["do", "refrain"]
    status: Literal[
        "active", "fulfilled", "broken", "expired", "impossible", "revoked", "superseded"
    ] = "active"
    weight: float
    terms: Terms
    # The command that created it, or its own id for a promise. None if it is from the mind file.
    given_id: str | None
    promised_in: str | None = None
    expires_at: WallTime | None = None
    # For a conditional refrain: whether it is lifted, and when it was last imposed again.
    lifted: bool = False
    imposed_at: datetime | None = None
    # When its schedule or its deadline next makes it due.
    next_due_at: datetime | None = None
    # The wall clock's lag that `next_due_at` allows for.
    lag: timedelta = NO_LAG
    # When it was made, or its schedule last fired.
    scheduled_at: WallTime | None = None
    made_at: datetime
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        conditional = getattr(self.terms, "conditions", None) and ("conditional", self.polarity)
        return (type(self.terms), conditional or None)

    @property
    def slot(self) -> datetime | None:
        """`next_due_at` in wall time."""
        return self.next_due_at and self.next_due_at - self.lag

    @property
    def may_be_revoked_by_the_mind(self) -> bool:
        return self.promised_in is not None and getattr(self.terms, "revocable", False)


class EndedTerms(Record):
    """Terms of an ended commitment that the mind file still lists. Its id is the name."""

    terms: Terms


class UsedSlots(Record):
    """The first and last of each unbroken run of a schedule's slots. Its id is the name."""

    spans: tuple[tuple[WallTime, WallTime], ...]


class Clash(Record):
    """When a conflict between two commitments was last reported."""

    at: datetime
