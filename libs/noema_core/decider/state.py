from collections.abc import Hashable
from datetime import datetime, timedelta
from typing import Any

from noema_core.base.values import EPOCH, Value
from noema_core.decider.memo import Memo
from noema_core.decider.proposal import Conclusion, Proposal
from noema_core.decider.queues import Q, Queues
from noema_core.decider.records import Journal, R, Record, Table
from noema_core.domain.alerts.severity import rank_of, severity_in
from noema_core.domain.authority.policy import Refrain, Rule
from noema_core.domain.definition.commitments import Commitment, Pattern, Terms
from noema_core.domain.definition.configuration import Configuration
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.envelope import Cause, KeptEvent
from noema_core.events.perception import AlertRead, ObservationReceived

_DEFAULT_DEFINITION = MindFile()
# The id of the record in a table that holds just one.
ONLY = "only"


class Head(Record):
    """This service's position in the mind's log."""

    last_commit: int = 0
    last_event_id: str = ""
    now: datetime = EPOCH


class Origin(Value):
    """Where a fork or an import began."""

    kind: str
    mind: str
    snapshot_id: str | None = None
    # The checksum of the imported file.
    checksum: str | None = None
    # The log position of the commit that created the mind.
    position: int
    # Whether an operator has made it live, by applying a file. Until then it is a sandbox.
    adopted: bool = False

    def __str__(self) -> str:
        began = f"{'a fork' if self.kind == 'fork' else 'an import'} of {self.mind}"
        return began if self.adopted else f"{began}, still a sandbox"


class Profile(Record):
    """The mind's definition, and whether it is paused or a sandbox."""

    definition: MindFile
    version: int = 1
    paused: bool = False
    paused_with_all: bool = False
    origin: Origin | None = None


class AddedRule(Record):
    """A policy rule that was added through the API, and not by a file."""

    rule: Rule


MOST_GIVEN_COMMITMENTS = 200


class GivenCommitment(Record):
    """A commitment from the API, or the mind's own promise. Applying a file leaves it alone."""

    terms: Terms


class Lifted(Record):
    """A refrain whose conditions do not hold. Its id is the commitment's."""

    name: str
    conditions: tuple[Pattern, ...]


class Warned(Record):
    """When a warning was last raised for one check and target."""

    at: datetime


class Pending(Record):
    """Another service's event that this one has yet to act on."""

    event: KeptEvent

    @property
    def tags(self) -> tuple[Hashable, ...]:
        payload = self.event.payload
        is_alert = isinstance(payload, ObservationReceived | AlertRead) and payload.alert
        return ("alert",) if is_alert else ("other",)

    @property
    def precedence(self) -> tuple[int, float]:
        """The reports of one series have one severity, and so stay in order."""
        alert = getattr(self.event.payload, "alert", None)
        return -rank_of(severity_in(alert.labels if alert else {})), 0


class Unscrubbed(Record):
    """A round of a redaction that this service has yet to confirm."""

    redaction_id: str
    round: int
    cause: Cause


REPEATS_DROPPED_FOR = timedelta(hours=24)


class Receipt(Record):
    """A command that was seen, so that a repeat is dropped and gets the same answer."""

    event_id: str
    received_at: datetime
    fingerprint: str
    answer: KeptEvent | None = None

    @property
    def key(self) -> str:
        # By the hour, so that old ones are dropped without a scan.
        return hour_of(self.received_at)


def hour_of(moment: datetime) -> str:
    return moment.isoformat()[:13]


_NO_HEAD = Head(id=ONLY)


class State:
    """The tables that every service holds for one mind. Each service adds its own."""

    def __init__(self, mind: str) -> None:
        self.mind = mind
        self.journal = Journal()
        # Neither is stored, and either may be dropped without changing a decision.
        self.proposal: Proposal | None = None
        self.conclusion: Conclusion | None = None
        self.tables: dict[str, Table[Any]] = {}
        self.heads = self.table("head", Head)
        self.profiles = self.table("profile", Profile)
        self.added_rules = self.table("added_rule", AddedRule)
        self.given_commitments = self.table("given_commitment", GivenCommitment)
        self.lifted = self.table("lifted", Lifted)
        self.warned = self.table("warned", Warned)
        self.pending = self.table("pending", Pending)
        self.receipts = self.table("receipt", Receipt)
        self.unscrubbed = self.table("unscrubbed", Unscrubbed)
        self.memo = Memo(self.pending)

    def table(self, kind: str, model: type[R]) -> Table[R]:
        table = self.tables[kind] = Table(self.journal, kind, model)
        return table

    def queues(self, kind: str, model: type[Q]) -> Queues[Q]:
        table = self.tables[kind] = Queues(self.journal, kind, model)
        return table

    @property
    def table_names(self) -> set[str]:
        """The attributes that hold tables, as rule groups declare them."""
        return {name for name, value in vars(self).items() if isinstance(value, Table)}

    @property
    def head(self) -> Head:
        return self.heads.get(ONLY) or _NO_HEAD

    @property
    def definition(self) -> MindFile:
        profile = self.profiles.get(ONLY)
        return profile.definition if profile else _DEFAULT_DEFINITION

    @property
    def origin(self) -> Origin | None:
        profile = self.profiles.get(ONLY)
        return profile.origin if profile else None

    @property
    def sandboxed(self) -> bool:
        """A fork or an import that is not live has no effect on anything outside it."""
        origin = self.origin
        return origin is not None and not origin.adopted

    @property
    def configuration(self) -> Configuration:
        return self.definition.configuration

    def refrains(self, wall: datetime) -> list[Refrain]:
        """Derived from the gateway's events, so that a new refrain binds while volition is down."""
        lifted = [(each.name, each.conditions) for each in self.lifted]
        standing = (*self.definition.commitments, *(each.terms for each in self.given_commitments))
        return [
            Refrain(each.name, each.match, each.unless)
            for each in standing
            if isinstance(each, Commitment)
            and each.binds_at(wall)
            and (each.name, each.conditions) not in lifted
        ]

    @property
    def paused(self) -> bool:
        profile = self.profiles.get(ONLY)
        return profile is not None and (
            profile.paused or profile.paused_with_all or profile.definition.status != "active"
        )
