"""A write's dry run, which comes before anyone is asked to approve it."""

from datetime import datetime

from noema_core.domain.authority.dry_runs import DryRun
from noema_core.events.approvals import Action, PolicyEvent
from noema_core.events.envelope import Payload


class DryRunRequested(PolicyEvent, event="dry_run_requested"):
    """An action needs approval, so policy asked the executor what it would change."""

    summary_template = "Asked for a dry run of {action}"

    action: Action
    rule: str
    expires_at: datetime


class DryRunCompleted(Payload, event="dry_run_completed"):
    """A dry run found that an action can be done. One that refuses it gives `tool_failed`."""

    category = "action"
    writers = ("executor",)
    summary_template = "The dry run passed"

    dry_run_id: str
    request_id: str
    dry_run: DryRun

    def copies(self) -> list[str]:
        return [self.request_id]

    def describe(self) -> str:
        return f"{self.summary()}: it would {self.dry_run.summary}"
