"""What perception reads in text."""

from datetime import datetime
from typing import Literal

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.base.values import Trust, Value
from noema_core.domain.instructions import Instruction, Prohibition, Unfollowed
from noema_core.domain.orders import Order
from noema_core.events.minds import Caller
from noema_core.events.perception import Excerpt, Fact, PerceptionEvent, Scope

Stance = Literal["asserts", "denies", "doubts", "questions", "supposes"]
EntityKind = Literal["person", "service", "host", "name"]
InquiryKind = Literal[
    "attention", "belief", "grounds", "unsure", "changed_mind", "wants", "action", "memory"
]


class Claim(Value):
    """A proposition in a normal form, so that two wordings of one thing compare equal."""

    subject: SealedText
    predicate: SealedText
    value: SealedText
    scope: Scope
    # Whether the subject can have only one such value at a time.
    exclusive: bool
    kind: Literal["claim", "opinion", "assumption", "prediction", "hypothesis"] = "claim"


class Assertion(Value):
    """One statement: a clause, which may be `negated`, and the speaker's stance towards it."""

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
    """A name that occurs in a text."""

    name: SealedText
    kind: EntityKind


class Inquiry(Value):
    """A question that the mind is to answer."""

    kind: InquiryKind
    # What it is about, in the asker's words. Empty when it is about the mind as a whole.
    topic: SealedText = ""


class AssertionRead(PerceptionEvent, event="assertion_read", record="assertion"):
    """Perception read one statement in an observation, or recorded a model's reading."""

    summary_template = "Read a statement ({assertion.stance})"

    observation_id: str
    assertion: Assertion
    # For a structured fact: its parts as they were sent, which its belief shows.
    wording: Fact | None = None
    # Entity ids: who spoke, and whom the statement is attributed to.
    speaker_id: str
    attributed_id: str
    trust: Trust
    occurred_at: datetime
    # Whether a system reported its own state, as opposed to a person making a claim.
    direct: bool = False
    # The language model that read it. None if the rules did.
    read_by: str | None = None

    def describe(self) -> str:
        read = self.assertion
        return f"{read.attributed_to} {read.stance}: {'not: ' * read.negated}{read.proposition}"


class Change(Value):
    """Something done to a system, which may explain what follows."""

    label: SealedText
    # The same for the next change of this kind.
    signature: SealedText
    occurred_at: datetime | None = None
    # What was changed, in lower case. Empty if that is not known, as in older events.
    subjects: tuple[SealedText, ...] = ()
    version: SealedText = ""
    previous_version: SealedText = ""
    author: SealedText = ""
    # Where it was made, as far as the report says.
    environment: SealedText = ""
    cluster: SealedText = ""
    namespace: SealedText = ""
    # A push or a published release, which may not have been deployed anywhere.
    source_only: bool = False


class ObservationRead(
    PerceptionEvent, event="observation_read", record="observation", id="observation_id"
):
    """Perception finished reading an observation that is no alert. Follows its assertions."""

    observation_id: str
    speaker_id: str | None = None
    entity_ids: tuple[str, ...] = ()
    requests: tuple[SealedText, ...] = ()
    # The requests that name an action, and whether an operator gave them.
    orders: tuple[Order, ...] = ()
    by_operator: bool = False
    # For a message with orders: when it arrived.
    heard_at: datetime | None = None
    # What an operator said not to do.
    prohibitions: tuple[Prohibition, ...] = ()
    # An operator's commands in words, who gave them, and the records that their thread is about.
    commands: tuple[Instruction, ...] = ()
    by: Caller | None = None
    about: tuple[str, ...] = ()
    unfollowed: tuple[Unfollowed, ...] = ()
    # A time in an operator's words that no rule understood, for the wording that a reply offers.
    time: SealedText = ""
    inquiries: tuple[Inquiry, ...] = ()
    change: Change | None = None
    # False when it only asks or orders.
    tells: bool = True
    confidence: float = 1.0
    # Whether it is a document part that the mind already has.
    repeat: bool = False

    @property
    def instructs(self) -> bool:
        """Whether volition will answer it with `instructions_answered`."""
        return bool(self.prohibitions or self.commands)

    def summary(self) -> str:
        return "Already known" if self.repeat else f"Read with confidence {self.confidence:.2f}"


class DocumentPartTaken(PerceptionEvent, event="document_part_taken"):
    """A part of a document arrived that the mind did not have."""

    summary_template = "Took in a part of a document that has {excerpt.parts}"

    document_id: str
    observation_id: str
    excerpt: Excerpt


class DocumentReplaced(PerceptionEvent, event="document_replaced"):
    """A new version of a document arrived from the same source."""

    document_id: str
    observation_ids: tuple[str, ...]

    def summary(self) -> str:
        return f"A new version replaced a document of {counted(len(self.observation_ids), 'part')}"
