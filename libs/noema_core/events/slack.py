"""The Slack app's own records: its edits, and whom it refused."""

from noema_core.events.envelope import Payload
from noema_core.events.minds import OperatorCommand


class SlackMessageEdited(
    Payload, event="slack_message_edited", record="slack_message", id="message_id"
):
    """The executor brought an outage's Slack message up to date, or failed to."""

    category = "system"
    writers = ("executor",)

    message_id: str
    revision: int
    error: str | None = None
    # Whether the message can never be edited again, as when someone deleted it.
    gone: bool = False
    retry_after_s: float = 0

    def summary(self) -> str:
        return f"Not edited in Slack: {self.error}" if self.error else "Edited its Slack message"


class SlackUserRefused(OperatorCommand, event="slack_user_refused"):
    """A Slack user lacked the role for a button or a mention. It is for audit only."""

    summary_template = "A Slack user tried to {attempt}, and was refused: {reason}"

    # Such as "acknowledge", and the incident or outage, if any.
    attempt: str
    about_id: str | None = None
    reason: str

    def describe(self) -> str:
        return f"{self.by.name} tried to {self.attempt}, and was refused: {self.reason}"
