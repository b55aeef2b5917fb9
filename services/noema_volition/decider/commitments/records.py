from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.deciding.records import Record
from noema_core.definition.commitments import CommitmentKind, Terms
from noema_core.events.envelope import Cause


class Commitment(Record):
    name: str
    kind: CommitmentKind
    polarity: Literal["do", "refrain"]
    status: Literal[
        "active", "fulfilled", "broken", "expired", "impossible", "revoked", "superseded"
    ] = "active"
    weight: float
    terms: Terms
    # The command that gave it. None if it comes from the mind file.
    given_id: str | None
    # When its schedule or its deadline next makes it due.
    next_due_at: datetime | None
    made_at: datetime
    cause: Cause

    @property
    def live(self) -> bool:
        return self.status == "active"

    @property
    def key(self) -> str:
        return self.name

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (type(self.terms),)


class Spent(Record):
    """Terms that the mind file still lists, though their commitment is over. Its id is the name."""

    terms: Terms


class Clash(Record):
    """When two commitments were last said to conflict."""

    at: datetime
