"""What became of the holds and commands in a message."""

from noema_core.events.commitments import VolitionEvent
from noema_core.events.deliberation import Line
from noema_core.events.minds import Caller


class PausedByMessage(VolitionEvent, event="paused_by_message"):
    """An operator's message paused the mind. Nothing that volition writes can resume it."""

    summary_template = "The mind was paused"

    by: Caller

    def describe(self) -> str:
        return f"{self.summary()} by {self.by.name}"


class InstructionsAnswered(VolitionEvent, event="instructions_answered"):
    """Volition carried out or declined each hold and command in an operator's message."""

    summary_template = "Answered the holds and commands in a message"

    observation_id: str
    # For the reply, word for word.
    lines: tuple[Line, ...]

    def describe(self) -> str:
        return " ".join(line.text for line in self.lines)[:300]
