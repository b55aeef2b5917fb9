from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name
from noema_core.base.values import Trust
from noema_core.decider.records import ClosedRecord, Record
from noema_core.events.assertions import Claim, Inquiry, ObservationRead
from noema_core.events.corrections import StatementCorrected
from noema_core.events.deliberation import Line
from noema_core.events.envelope import Cause
from noema_core.events.meaning import Match
from noema_core.events.memories import Recollection
from noema_core.events.perception import ObservationReceived
from noema_core.events.questions import Question, RecordsFound
from noema_core.events.replies import Citation
from noema_core.events.wants import WantOrigin


class WantSummary(Record, key="intention_id"):
    """One of volition's active wants, in words."""

    text: str
    origin: WantOrigin = "request"
    because: str = ""
    # Its status in words, and what its plan has read.
    news: str = "is being weighed"
    findings: tuple[str, ...] = ()
    cites: tuple[Citation, ...] = ()
    intention_id: str | None = None
    # The messages that asked for it and are waiting for its outcome.
    asked_in: tuple[str, ...] = ()


class InboxItem(Record, key="stage"):
    """An observation, from its arrival until it is remembered and, if need be, answered."""

    observation: ObservationReceived
    read: ObservationRead | None = None
    remembered: bool = False
    # None until its sentences have been matched with the labelled examples.
    matches: tuple[Match, ...] | None = None
    # Set with `matches`: what it asks about being on call, and whatever else it asks.
    questions: tuple[Question, ...] = ()
    inquiries: tuple[Inquiry, ...] = ()
    # Set once their records are asked for: the services yet to answer, and until when they may.
    awaited: tuple[str, ...] | None = None
    records_by: datetime | None = None
    records: tuple[RecordsFound, ...] = ()
    recalled: tuple[Recollection, ...] = ()
    corrected: tuple[StatementCorrected, ...] = ()
    # The events that its reply takes text from, besides the records that it cites.
    sources: tuple[str, ...] = ()
    # What its questions ask to have confirmed.
    asked_claims: tuple[Claim, ...] = ()
    # The beliefs that it added evidence to.
    belief_ids: tuple[str, ...] = ()
    # It is `acting` while it waits for records, its orders' outcomes or reminders.
    stage: Literal["waiting", "recalling", "acting", "wording"] = "waiting"
    # While a search for related memories runs: when the reply stops waiting for it.
    reminded_by: datetime | None = None
    reminders: tuple[Recollection, ...] = ()
    # The outcomes of its orders so far.
    outcomes: tuple[WantSummary, ...] = ()
    # What volition did about its holds and commands.
    answer: tuple[Line, ...] = ()
    cause: Cause

    @property
    def tags(self) -> tuple[Hashable, ...]:
        unmatched = self.remembered and self.matches is None
        return "reminding" if self.reminded_by else None, "unmatched" if unmatched else None


def exchange_id(message: ObservationReceived) -> str:
    return derive_id(normal_name(message.actor), message.conversation)


class Exchange(Record):
    """One person's last message in one conversation, and what the reply was about."""

    # The messages that it follows up, and last its own.
    observation_ids: tuple[str, ...]
    question: Question | None
    names: tuple[str, ...]
    cites: tuple[Citation, ...]
    # Whether the reply gave beliefs, whose grounds "why?" would ask for.
    is_from_beliefs: bool


class Statement(Record, key="exchange_id"):
    """A recent message of one sentence, which its speaker may yet correct."""

    exchange_id: str
    memory_id: str
    text: str
    trust: Trust
    belief_ids: tuple[str, ...]
    # Whether its speaker has sent another message there since.
    is_followed: bool = False

    @property
    def tags(self) -> tuple[Hashable, ...]:
        return (("memory", self.memory_id),)


class Outdated(Record):
    """Marks the memory with the same id as one that its speaker has corrected."""


class Reply(ClosedRecord, key="observation_id"):
    """The mind's reply to a message."""

    worded_by: str | None
    observation_id: str
    text: str
    cites: tuple[Citation, ...]


# The `capability` of an action that is an escalation.
ESCALATION = "An escalation"
# The outcomes that justify saying that something was done.
EXECUTED, RAISED = "was executed", "was raised"
FAILED = "failed"


class ActionSummary(Record):
    """A recent action request or escalation, and its recorded outcome."""

    capability: str
    target: str
    reason: str
    outcome: str = "is waiting for policy"
    asked_because: str = ""
    approved_by: str | None = None
    denied_by: str | None = None
    # The rule or grant that let it run unasked.
    allowed_by: str = ""
    error: str = ""
    writes: bool = False
    at: datetime
    cites: tuple[Citation, ...]

    @property
    def label(self) -> str:
        return f"{self.capability} on {self.target}" if self.target else self.capability


class Person(Record):
    """A named entity that may be a source of evidence. Its id is the entity's."""

    name: str
