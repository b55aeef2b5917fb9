"""The freedom that a mind proposes to be given, and the freedom that it gives up."""

from datetime import datetime

from noema_core.base.sealing import SealedText
from noema_core.domain.definition.amendments import Amendment, Ground
from noema_core.events.commitments import VolitionCommand, VolitionEvent
from noema_core.events.minds import Caller, OperatorCommand


class ProposalMade(VolitionEvent, event="proposal_made", record="proposal"):
    """An action has helped often enough for the mind to propose running it unasked."""

    track_record_id: str
    alert: str
    subject: str
    capability: str
    target: str
    amendment: Amendment
    grounds: tuple[Ground, ...]
    # Set if it asks for freedom back. Its proof then leaves out the time of the failures.
    since: datetime | None = None
    route: str | None = None

    def summary(self) -> str:
        return (
            f"Proposed to run {self.capability} on {self.target} without asking: it has helped "
            f"with {self.alert} on {self.subject} {len(self.grounds)} times"
        )


class _ProposalChange(VolitionEvent, record="proposal", id="proposal_id"):
    proposal_id: str


class ProposalWithdrawn(_ProposalChange, event="proposal_withdrawn"):
    """A proposal's grounds no longer hold."""

    summary_template = "Withdrawn: {reason}"

    reason: str


class DismissalRequested(VolitionCommand, event="dismissal_requested"):
    """An operator turned a proposal down."""

    summary_template = "An operator turned a proposal down"

    proposal_id: str
    note: SealedText = ""


class ProposalDismissed(_ProposalChange, event="proposal_dismissed"):
    """A proposal ended, because an operator turned it down."""

    summary_template = "Dismissed"

    by: Caller
    note: SealedText = ""

    def describe(self) -> str:
        return f"Dismissed by {self.by.name}" + (f": {self.note}" if self.note else "")


class ProposalAdopted(
    OperatorCommand, event="proposal_adopted", record="proposal", id="proposal_id"
):
    """An operator adopted a proposal. This allows nothing: the definition sent with it does."""

    owner = "volition"
    summary_template = "Adopted"

    proposal_id: str

    def describe(self) -> str:
        return f"Adopted by {self.by.name}"


class AutonomyNarrowed(VolitionEvent, event="autonomy_narrowed"):
    """An allowed action kept failing to help. The mind's commitment to ask first follows."""

    track_record_id: str
    alert: str
    subject: str
    capability: str
    target: str
    failures: int
    # The name of the commitment.
    commitment: str
    route: str | None = None

    def summary(self) -> str:
        times = {1: "", 2: " twice running"}.get(self.failures, f" {self.failures} times running")
        return (
            f"{self.capability} on {self.target} did not help with {self.alert} on "
            f"{self.subject}{times}, so the mind will ask before it runs it again"
        )
