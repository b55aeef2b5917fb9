from datetime import datetime

from noema_core.base.values import EPOCH, Json
from noema_core.decider.records import Record
from noema_core.events.deliberation import DeliberationBegan
from noema_core.events.envelope import Cause


class Deliberation(Record, key="began.about_id"):
    """An open question to a model, which takes one or more passes."""

    began: DeliberationBegan
    depth: int = 0
    # Whether its latest call has returned.
    answered: bool = False
    # How many of its calls thought and were cut off. Each raises the next one's limit.
    thoughts_cut: int = 0
    last_result: str | None = None
    faults: tuple[str, ...] = ()
    # Whether a record that it is based on has been retracted.
    void: bool = False
    # Why no more calls are made for it.
    dropped: str = ""
    # Whether a memory has ended since it began. The model's text may repeat that memory.
    outdated: bool = False
    cause: Cause


class Checkpoint(Record):
    """The mind's `SelfModel`, serialised."""

    checkpoint: Json


class Spend(Record):
    """One day's use of models. Its id is the date, in UTC."""

    tokens: int = 0
    calls: int = 0


class Breaker(Record):
    """The circuit breaker on calls to one provider. Its id is the provider's name."""

    failures: int = 0
    times_opened: int = 0
    open_until: datetime = EPOCH


class Procedure(Record):
    """One of the latest procedural memories. Its id is the memory's."""

    content: str

    @property
    def key(self) -> str:
        return self.content[:200]
