from collections.abc import Hashable, Iterable
from datetime import datetime, timedelta
from typing import Literal

from noema_core.base.values import Json, Value
from noema_core.decider.context import DecisionContext
from noema_core.decider.global_state import GlobalState
from noema_core.decider.records import Record
from noema_core.decider.state import ONLY, State
from noema_core.decider.worklists import Worklist
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.authority.capabilities import Risk
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.domain.authority.matching import target_matches
from noema_core.domain.authority.policy import Request
from noema_core.events.envelope import Cause
from noema_core.events.grants import GrantEnding

# A request is "returned" when it must be decided again, as after the executor withheld it.
Stage = Literal["new", "dry_run", "asking", "authorised", "revoked", "started", "returned"]


class OpenRequest(Record, key="stage"):
    """A request to act, from its arrival until it is refused or the executor is done with it."""

    capability: str
    parameters: Json
    reason: str
    needs_approval: bool = False
    # Whether it may only read, and only without asking anyone.
    unattended_read: bool = False
    facts: Facts | None = None
    while_firing: bool = False
    evidence: tuple[str, ...] = ()
    cause: Cause
    stage: Stage = "new"
    approval_id: str | None = None
    grant_id: str | None = None
    authorisation_id: str = ""
    execution_id: str = ""
    withdrawn_because: str | None = None
    # The event in which an operator changed the parameters.
    changed_in: str | None = None
    # Whether a redaction has erased its parameters.
    erased: bool = False
    # Whether it was open when the log was restored.
    voided: bool = False
    # The event that asked for its dry run, and later the one that gave it.
    dry_run_id: str | None = None
    dry_run_by: datetime | None = None
    dry_run: DryRun | None = None

    @property
    def sources(self) -> list[str]:
        """The events that its parameters and its dry run came from."""
        return [self.id, *filter(None, (self.changed_in, self.dry_run_id))]

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (("unstarted on", self.grant_id),) if self.stage == "authorised" else ()


class ChangedAction(Value):
    """What an operator approved in place of what was asked for."""

    target: str
    parameters: Json
    parameters_hash: str


class Approval(Record, live=("pending",)):
    """A request for a person's approval of one action, and its answer."""

    status: Literal["pending", "approved", "denied", "expired", "withdrawn"] = "pending"
    request_id: str
    capability: str
    target: str
    parameters: Json
    parameters_hash: str
    reason: str
    rule: str
    risk: Risk
    evidence: tuple[str, ...]
    facts: Facts | None = None
    while_firing: bool = False
    extended: bool = False
    expires_at: datetime
    ended_at: datetime | None = None
    decided_by: str | None = None
    note: str = ""
    changed: ChangedAction | None = None
    dry_run: DryRun | None = None

    @property
    def key(self) -> str:
        return self.facts.incident_id if self.facts else self.request_id


class Grant(Record, live=("active",), key="capability"):
    """An operator's permission to run a capability on matching targets without approval."""

    status: Literal["active"] | GrantEnding = "active"
    capability: str
    target: str
    expires_at: datetime
    count: int | None
    used: int = 0
    given_by: str
    request_id: str | None
    ended_at: datetime | None = None
    # Whether it was active when the log was restored.
    voided: bool = False
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (("voided",),) if self.voided else ()

    @property
    def is_spent(self) -> bool:
        return self.count is not None and self.used >= self.count

    def is_usable(self, now: datetime) -> bool:
        return now < self.expires_at and not (self.is_spent or self.voided)

    def __str__(self) -> str:
        return f"grant {self.id} on {self.target} until {self.expires_at:%Y-%m-%d %H:%M} UTC"


def best_grant(grants: Iterable[Grant], request: Request, now: datetime) -> str | None:
    """Of the covering grants, prefers one with no limit on uses, and then the first to expire."""
    covering = (
        grant
        for grant in grants
        if grant.is_usable(now) and target_matches(grant.target, request.target)
    )
    best = min(covering, key=lambda each: (each.count is not None, each.expires_at), default=None)
    return best.id if best else None


class CapabilityRequest(Record, live=("pending",)):
    """A mind's request for a grant, and its answer."""

    status: Literal["pending", "granted", "denied", "refused", "expired", "withdrawn"] = "pending"
    capability: str
    target: str
    reason: str
    # None until it is put to an operator.
    expires_at: datetime | None = None
    ended_at: datetime | None = None
    grant_id: str | None = None
    decided_by: str | None = None
    note: str = ""
    withdrawn_because: str | None = None
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return ("open",) if self.expires_at else ()


class GraphSchedule(Record):
    """When the service graph is next to be read, and how long after the last time that is."""

    next_at: datetime
    interval: timedelta


class Policy(State):
    """The policy service's tables for one mind."""

    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.requests = self.table("request", OpenRequest)
        self.approvals = self.table("approval", Approval)
        self.grants = self.table("grant", Grant)
        self.capability_requests = self.table("capability_request", CapabilityRequest)
        self.graph_schedules = self.table("graph_schedule", GraphSchedule)
        self.to_review = Worklist(self.approvals)
        self.requests.observers.append(self._request_changed)

    def _request_changed(self, before: OpenRequest | None, after: OpenRequest | None) -> None:
        self.to_review.note_change(each.id for each in (before, after) if each)

    def grant_for(self, request: Request, now: datetime) -> str | None:
        return best_grant(self.grants.find(request.capability.name), request, now)

    def follows(self, global_state: GlobalState) -> bool:
        """Whether the mind's log is up to date with the pause of all minds."""
        profile = self.profiles.get(ONLY)
        return profile is None or profile.paused_with_all == global_state.paused

    def reopen_request(self, request_id: str) -> None:
        """Has the request decided again, unless the mind no longer wants it."""
        request = self.requests.get(request_id)
        if request and request.withdrawn_because:
            self.requests.remove(request_id)
        else:
            self.requests.update(request_id, stage="returned", dry_run=None, dry_run_id=None)


PolicyContext = DecisionContext[Policy]
