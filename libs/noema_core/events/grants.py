"""Grants: permission that an operator gives in advance, unasked or at a mind's request."""

from datetime import datetime
from typing import Literal

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.base.values import Duration
from noema_core.events.approvals import PolicyCommand, PolicyEvent
from noema_core.events.minds import Caller

GrantEnding = Literal["used_up", "expired", "revoked"]


class GrantOffered(PolicyCommand, event="grant_offered"):
    """An operator asked policy to give the mind a grant."""

    summary_template = "An operator offered a grant of {capability} on {target}"

    capability: str
    target: str
    expires_in: Duration
    count: int | None = None


class GrantRevocationRequested(PolicyCommand, event="grant_revocation_requested"):
    """An operator asked to revoke a grant."""

    summary_template = "An operator asked to revoke a grant"

    grant_id: str


class CapabilityRequestAnswered(PolicyCommand, event="capability_request_answered"):
    """An operator granted or denied a mind's request for a grant."""

    request_id: str
    # How long to grant it for. None denies it.
    expires_in: Duration | None
    count: int | None = None
    note: SealedText = ""

    def summary(self) -> str:
        return f"An operator answered: {'grant' if self.expires_in else 'deny'}"


class GrantGiven(PolicyEvent, event="grant_given", record="grant"):
    """Policy gave a grant that an operator offered or agreed to."""

    capability: str
    target: str
    expires_at: datetime
    count: int | None
    by: Caller
    request_id: str | None = None

    def summary(self) -> str:
        uses = "" if self.count is None else f" for {counted(self.count, 'use')}"
        until = f"{self.expires_at:%Y-%m-%d %H:%M} UTC"
        return f"Granted {self.capability} on {self.target}{uses} until {until}"

    def describe(self) -> str:
        return f"{self.summary()} by {self.by.name}"


class GrantEnded(PolicyEvent, event="grant_ended", record="grant", id="grant_id"):
    """A grant was used up, expired or was revoked."""

    grant_id: str
    status: GrantEnding
    by: Caller | None = None

    def summary(self) -> str:
        return self.status.replace("_", " ").capitalize()

    def describe(self) -> str:
        return f"{self.summary()} by {self.by.name}" if self.by else self.summary()


class CapabilityRequestOpened(
    PolicyEvent, event="capability_request_opened", record="capability_request", id="request_id"
):
    """Policy put a mind's request for a grant to the operators."""

    summary_template = "An operator may grant {capability} on {target}"

    request_id: str
    capability: str
    target: str
    expires_at: datetime
