from datetime import datetime
from typing import Literal

from noema_core.authority.capabilities import Risk
from noema_core.deciding.records import Record
from noema_core.deciding.state import State
from noema_core.events.envelope import Cause
from noema_core.values import Json

Stage = Literal["new", "asking", "authorised", "revoked", "started", "returned"]


class OpenRequest(Record):
    """A request to act, from its arrival until it is refused or the executor is done with it."""

    capability: str
    parameters: Json
    reason: str
    needs_approval: bool = False
    evidence: tuple[str, ...] = ()
    cause: Cause
    stage: Stage = "new"
    approval_id: str | None = None
    authorisation_id: str = ""
    execution_id: str = ""
    withdrawn_because: str | None = None

    @property
    def key(self) -> str:
        return self.stage


class Approval(Record):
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
    expires_at: datetime
    ended_at: datetime | None = None
    decided_by: str | None = None
    note: str = ""

    @property
    def live(self) -> bool:
        return self.status == "pending"


class Policy(State):
    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.requests = self.table("request", OpenRequest)
        self.approvals = self.table("approval", Approval)

    def take_back(self, request_id: str) -> None:
        """Has the request decided again, unless the mind no longer wants it."""
        request = self.requests.get(request_id)
        if request and request.withdrawn_because:
            self.requests.remove(request_id)
        else:
            self.requests.update(request_id, stage="returned")
