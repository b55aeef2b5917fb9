"""Policy's decisions, and what people ask of it."""

from datetime import datetime
from typing import Literal

from noema_core.base.english import definite
from noema_core.base.sealing import SealedJson, SealedText
from noema_core.base.values import Value
from noema_core.domain.alerts.facts import Facts
from noema_core.domain.authority.capabilities import Risk
from noema_core.domain.authority.dry_runs import DryRun
from noema_core.events.envelope import Payload
from noema_core.events.minds import Caller, OperatorCommand


class Action(Value):
    """A capability with its exact parameters, and the target that they resolve to."""

    request_id: str
    capability: str
    target: str
    parameters: SealedJson
    parameters_hash: SealedText

    def __str__(self) -> str:
        return f"{self.capability} on {self.target}" if self.target else self.capability


class PolicyCommand(OperatorCommand):
    """The base of the commands that policy answers."""

    owner = "policy"
    answered = True


class InvocationRequested(PolicyCommand, event="invocation_requested", record="invocation"):
    """An operator asked to run a capability directly."""

    summary_template = "An operator asked for {capability}"

    capability: str
    parameters: SealedJson

    def describe(self) -> str:
        return f"{self.by.name} asked for {self.capability}"


class ApprovalAnswered(PolicyCommand, event="approval_answered"):
    """An operator answered a request for approval. Policy has yet to accept the answer."""

    summary_template = "An operator answered: {answer}"

    approval_id: str
    answer: Literal["approve", "deny"]
    parameters_hash: SealedText
    note: SealedText = ""
    # To run in place of those that were asked for.
    parameters: SealedJson | None = None

    def describe(self) -> str:
        return f"{self.by.name} answered: {self.answer}"


class ApprovalAnswerRefused(
    OperatorCommand, event="approval_answer_refused", record="approval", id="approval_id"
):
    """An answer to an approval was refused. It is for audit only, and changes nothing."""

    summary_template = "An answer ({answer}) was refused: {reason}"

    approval_id: str
    answer: Literal["approve", "deny"]
    reason: str

    def describe(self) -> str:
        return f"{self.by.name} tried to {self.answer} it, and was refused: {self.reason}"


class PolicyEvent(Payload):
    """The base of the events that policy writes."""

    category = "action"
    writers = ("policy",)


class ActionAuthorised(PolicyEvent, event="action_authorised", record="authorisation"):
    """Policy allowed an action. The executor acts on no other event."""

    action: Action
    rule: str
    execution_id: str
    expires_at: datetime
    approval_id: str | None = None
    grant_id: str | None = None
    # What its approver was shown. The executor refuses the action if that no longer holds.
    dry_run: DryRun | None = None

    def summary(self) -> str:
        basis = "an approval" if self.approval_id else definite(self.rule)
        return f"Policy authorised {self.action} on {basis}"


class ActionDenied(PolicyEvent, event="action_denied", record="denial"):
    """Policy denied an action."""

    summary_template = "Policy denied {capability}: {rule}"

    request_id: str
    capability: str
    target: str
    rule: str


class AuthorisationRevoked(
    PolicyEvent, event="authorisation_revoked", record="authorisation", id="authorisation_id"
):
    """An action that had not started was withdrawn, or policy no longer allows it."""

    summary_template = "Revoked: {reason}"

    authorisation_id: str
    request_id: str
    execution_id: str
    reason: str


class ApprovalRequested(PolicyEvent, event="approval_requested", record="approval"):
    """Policy needs a person to approve an action."""

    summary_template = "Asked for approval of {action} ({rule})"

    action: Action
    rule: str
    reason: str
    risk: Risk
    expires_at: datetime
    # The facts of the incident that it is for.
    facts: Facts | None = None
    # Whether it is extended for as long as the incident's alert fires.
    while_firing: bool = False
    dry_run: DryRun | None = None


class _ApprovalChange(PolicyEvent, record="approval", id="approval_id"):
    approval_id: str
    request_id: str


class _ApprovalDecision(_ApprovalChange):
    by: Caller
    note: SealedText = ""

    def describe(self) -> str:
        return f"{self.summary()} by {self.by.name}" + (f": {self.note}" if self.note else "")


class ApprovalGranted(_ApprovalDecision, event="approval_granted"):
    """Policy accepted an operator's approval."""

    # What runs, if the operator changed the parameters.
    changed: Action | None = None

    def copied_to(self) -> list[str]:
        return [self.request_id] if self.changed else []

    def summary(self) -> str:
        return f"Approved with other parameters ({self.changed})" if self.changed else "Approved"


class ApprovalDenied(_ApprovalDecision, event="approval_denied"):
    """Policy accepted an operator's denial."""

    summary_template = "Denied"


class ApprovalExtended(_ApprovalChange, event="approval_extended"):
    """An approval reached its expiry while its alert still fires, and stays open."""

    summary_template = "Extended, as its alert still fires"

    expires_at: datetime


class ApprovalExpired(_ApprovalChange, event="approval_expired"):
    """An approval lapsed without an answer."""

    summary_template = "Expired unanswered"


class ApprovalWithdrawn(_ApprovalChange, event="approval_withdrawn"):
    """An action that awaited approval is no longer wanted, is denied, or has another target."""

    summary_template = "Withdrawn: {reason}"

    reason: str


class CapabilityRequestEnded(
    PolicyEvent, event="capability_request_ended", record="capability_request", id="request_id"
):
    """A mind's request for a grant was answered, expired or was withdrawn."""

    summary_template = "The request for a grant was {status}: {reason}"

    request_id: str
    # `refused` is policy's own answer, and `denied` an operator's.
    status: Literal["granted", "denied", "refused", "expired", "withdrawn"]
    reason: str
    # None where a rule allows it with no grant.
    grant_id: str | None = None
    by: Caller | None = None
    note: SealedText = ""
