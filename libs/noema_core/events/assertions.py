"""What perception reads in words."""

from typing import Literal

from noema_core.events.perception import Scope
from noema_core.sealing import SealedText
from noema_core.values import Value

Stance = Literal["asserts", "denies", "doubts", "questions", "supposes"]
EntityKind = Literal["person", "service", "host", "name"]
InquiryKind = Literal[
    "attention", "belief", "grounds", "unsure", "changed_mind", "wants", "action", "memory"
]


class Claim(Value):
    """A proposition in a normal form, so that two wordings of one thing meet."""

    subject: SealedText
    predicate: SealedText
    value: SealedText
    scope: Scope
    # Whether the subject can have only one such value at a time.
    exclusive: bool
    kind: Literal["claim", "opinion", "assumption", "prediction", "hypothesis"] = "claim"


class Assertion(Value):
    """One statement. `negated` belongs to the clause, and the stance is taken to the clause."""

    # Without its negation, hedges or reporting frame.
    proposition: SealedText
    attributed_to: SealedText
    stance: Stance
    firmness: Literal["plain", "hedged"] = "plain"
    negated: bool = False
    hypothetical: bool = False
    reported: bool = False
    quoted: bool = False
    confidence: float
    # None when the words say nothing that could be believed.
    claim: Claim | None = None


class Mention(Value):
    name: SealedText
    kind: EntityKind


class Inquiry(Value):
    """A question that the mind is to answer."""

    kind: InquiryKind
    # What it is about, in the asker's words. Empty when it is about the mind as a whole.
    topic: SealedText = ""
