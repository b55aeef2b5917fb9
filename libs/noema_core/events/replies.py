"""What a mind says back."""

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.attention import CognitionEvent


class Citation(Value):
    """A reference to a record."""

    kind: str
    id: str


class ReplyComposed(CognitionEvent, event="reply_composed", record="reply"):
    """The mind replied to a message."""

    observation_id: str
    text: SealedText
    cites: tuple[Citation, ...]
    # Whether there was a question.
    answers: bool = False
    # The model, if one worded it.
    worded_by: str | None = None
    # A wording that it asks the speaker to confirm.
    offer: SealedText = ""

    def summary(self) -> str:
        return f"Replied, citing {counted(len(self.cites), 'record')}"

    def describe(self) -> str:
        return f"Replied: {self.text[:300]}"
