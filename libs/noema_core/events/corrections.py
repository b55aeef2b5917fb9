"""Operators' corrections of what a mind believes or remembers."""

from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.events.attention import CognitionCommand, CognitionEvent

CorrectionAction = Literal["confirm", "wrong", "retract", "forbid"]


class CorrectionRequested(CognitionCommand, event="correction_requested", record="correction"):
    """An operator asked to confirm, reject or forbid a belief, or to retract a memory."""

    summary_template = "An operator's correction: {action}"

    action: CorrectionAction
    # A memory for `retract`, and otherwise a belief.
    target_id: str
    note: SealedText = ""

    def describe(self) -> str:
        return f"{self.by.name}'s correction: {self.action}" + (self.note and f" ({self.note})")


class CorrectionApplied(
    CognitionEvent, event="correction_applied", record="correction", id="correction_id"
):
    """Cognition applied an operator's correction."""

    summary_template = "Applied"

    correction_id: str
    action: CorrectionAction
    target_id: str
    # Whether it confirms what an operator had marked as wrong.
    reverses: bool = False

    def copies(self) -> list[str]:
        return [self.target_id]


class StatementCorrected(CognitionEvent, event="statement_corrected"):
    """A speaker corrected or denied what they had said, which is no longer given as an answer."""

    summary_template = "A speaker corrected an earlier statement"

    # The message with the correction.
    observation_id: str
    # The memories of what it corrects.
    memory_ids: tuple[str, ...]
    # What was said, if the reply is to repeat it.
    was: SealedText = ""
