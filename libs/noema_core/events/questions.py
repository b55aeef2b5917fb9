"""Questions about being on call, which cognition passes to the services that own the records."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Literal, NamedTuple, TypeVar

from noema_core.base.english import counted
from noema_core.base.sealing import SealedText
from noema_core.base.values import Value
from noema_core.events.attention import CognitionEvent
from noema_core.events.deliberation import Line
from noema_core.events.envelope import Payload

T = TypeVar("T")
Topic = Literal[
    "status", "subject", "cause", "history", "changes", "waiting", "assignee", "silences",
    "commitments", "fix", "actions", "approver", "helped", "failure", "owner", "impact",
    "dependencies",
]  # fmt: skip
ON_ACTIONS: tuple[Topic, ...] = ("actions", "approver", "helped", "failure")
# So many records are listed in an answer, and the rest are counted.
MAX_LISTED = 8
# The parts of mail-out and of DiskFull.
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")


class Keys(NamedTuple):
    """What a question may know a record by."""

    names: Iterable[str]
    ids: Iterable[str | None] = ()


def bare(name: str) -> str:
    """Without its namespace, and without the "service" of "the billing service"."""
    return name.lower().rpartition("/")[2].removesuffix(" service")


class Question(Value):
    """What a sentence asks, with what it refers to worked out."""

    topic: Topic
    sentence: SealedText
    # The subjects or alerts that it names.
    names: tuple[SealedText, ...] = ()
    # Words that may be part of a name, such as "disk".
    hints: tuple[SealedText, ...] = ()
    # Parts of the names of the capabilities that it asks about, such as "restart".
    verbs: tuple[str, ...] = ()
    # The records that it refers to, in a thread or as a follow-up.
    about: tuple[str, ...] = ()
    # The messages that it follows up, and may have taken words from.
    follows: tuple[str, ...] = ()
    # On the wall clock.
    since: datetime | None = None
    until: datetime | None = None

    def narrow(self, records: Iterable[T], keys: Callable[[T], Keys]) -> list[T]:
        """Those that it is about. A whole name counts before a part of one."""
        if not (self.names or self.hints or self.about):
            return list(records)
        keyed = [(each, keys(each)) for each in records]
        names, words = set(map(bare, self.names)), {*self.names, *self.hints}
        whole = [each for each, known in keyed if not names.isdisjoint(map(bare, known.names))]
        # An ordinary word must not undo a name: "disk" in "the disk of db-2".
        words = names or words
        in_part = whole or [
            each
            for each, known in keyed
            if not words.isdisjoint(map(str.lower, _PARTS.findall(" ".join(known.names))))
        ]
        if in_part or names:
            return in_part
        about = set(self.about)
        return [each for each, known in keyed if not about or not about.isdisjoint(known.ids)]

    def covers(self, wall: datetime) -> bool:
        return (not self.since or self.since <= wall) and (not self.until or wall < self.until)

    def asks_about(self, action: str) -> bool:
        capability = action.lower().partition(" on ")[0]
        return not self.verbs or any(verb in capability for verb in self.verbs)


class RecordsRequested(CognitionEvent, event="records_requested"):
    """Cognition asked volition, and perhaps policy, for what answers a message's questions."""

    observation_id: str
    questions: tuple[Question, ...]

    @property
    def is_for_policy_too(self) -> bool:
        return any(each.topic == "waiting" for each in self.questions)

    def copies(self) -> list[str]:
        return [self.observation_id, *(id for each in self.questions for id in each.follows)]

    def summary(self) -> str:
        return f"Asked for the records on: {', '.join(each.topic for each in self.questions)}"


class RecordsFound(Payload, event="records_found"):
    """A service put into words what its records say to each of a message's questions."""

    category = "cognition"
    writers = ("volition", "policy")

    observation_id: str
    # The lines for each question. One that cites nothing says that there is no such record.
    answers: tuple[tuple[Line, ...], ...]
    # The events that their text came from, besides the records cited.
    sources: tuple[str, ...] = ()

    def copies(self) -> list[str]:
        cited = (each.id for lines in self.answers for line in lines for each in line.cites)
        return [*self.sources, *cited]

    def summary(self) -> str:
        return f"Found {counted(sum(map(len, self.answers)), 'line')} for an answer"
