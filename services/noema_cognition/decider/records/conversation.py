from collections.abc import Hashable
from datetime import datetime
from typing import Literal

from noema_core.decider.records import ClosedRecord, Record
from noema_core.events.assertions import Claim, ObservationRead
from noema_core.events.deliberation import Line
from noema_core.events.envelope import Cause
from noema_core.events.meaning import Match
from noema_core.events.memories import Recollection
from noema_core.events.perception import ObservationReceived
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
    # What its questions ask to have confirmed.
    asked_claims: tuple[Claim, ...] = ()
    # The beliefs that it added evidence to.
    belief_ids: tuple[str, ...] = ()
    # It is `acting` while it waits for its orders' outcomes, or for reminders.
    stage: Literal["waiting", "recalling", "recalled", "acting", "wording"] = "waiting"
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


class ActionSummary(Record):
    """A recent action request or escalation, and its recorded outcome."""

    capability: str
    target: str
    reason: str
    outcome: str = "is waiting for policy"
    asked_because: str = ""
    approved_by: str | None = None
    cites: tuple[Citation, ...]

    @property
    def label(self) -> str:
        return f"{self.capability} on {self.target}" if self.target else self.capability


class Person(Record):
    """A named entity that may be a source of evidence. Its id is the entity's."""

    name: str
