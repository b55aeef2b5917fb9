"""What the executor did to the world."""

from datetime import datetime
from typing import Literal

from noema_core.base.sealing import SealedJson, SealedText
from noema_core.base.values import Trust
from noema_core.events.envelope import Payload
from noema_core.events.minds import Caller, OperatorCommand


class OutcomeReported(OperatorCommand, event="outcome_reported"):
    """An operator said whether an action with an unknown outcome took effect."""

    owner = "executor"
    answered = True
    summary_template = "An operator says that an action {outcome}"

    execution_id: str
    outcome: Literal["executed", "failed"]
    note: SealedText = ""


class ToolEvent(Payload, record="execution", id="execution_id"):
    """The base of the events about one execution of a capability."""

    category = "action"
    writers = ("executor",)

    execution_id: str
    request_id: str
    capability: str
    target: str

    @property
    def action(self) -> str:
        return f"{self.capability} on {self.target}" if self.target else self.capability


class ToolStarted(ToolEvent, event="tool_started"):
    """The executor is about to run a write. Logging this first keeps it from running twice."""

    deadline: datetime

    def summary(self) -> str:
        return f"Started {self.action}"


class ToolResult(ToolEvent):
    """The base of the events that give an execution's result."""

    # Set if an operator reported the result, and the tool did not.
    settled_by: Caller | None = None
    note: SealedText = ""

    def attributed(self, line: str) -> str:
        if self.settled_by is None:
            return line
        return f"{line}, says {self.settled_by.name}" + (f": {self.note}" if self.note else "")


class ToolExecuted(ToolResult, event="tool_executed"):
    """An action succeeded. Its output is data at the tool's trust, and never a request."""

    output: SealedJson
    trust: Trust

    def copies(self) -> list[str]:
        return [self.request_id]

    def summary(self) -> str:
        return f"Executed {self.action}"

    def describe(self) -> str:
        return self.attributed(self.summary())


class ToolFailed(ToolResult, event="tool_failed"):
    """An action failed."""

    error: SealedText

    def copies(self) -> list[str]:
        return [self.request_id]

    def summary(self) -> str:
        return f"{self.action} failed"

    def describe(self) -> str:
        return self.attributed(f"{self.summary()}: {self.error}")


class ToolOutcomeUnknown(ToolEvent, event="tool_outcome_unknown"):
    """A write may or may not have taken effect, as after a timeout or a restore."""

    reason: str

    def summary(self) -> str:
        return f"It is not known whether {self.action} took effect: {self.reason}"


class ToolWithheld(ToolEvent, event="tool_withheld"):
    """The executor gave up an authorisation unused, so policy may decide again."""

    reason: str

    def summary(self) -> str:
        return f"Did not run {self.action}: {self.reason}"


class ExecutionClosed(ToolEvent, event="execution_closed"):
    """An outcome that a check settled became final: no late result or report replaces it."""

    def summary(self) -> str:
        return f"No more word is awaited on {self.action}"
