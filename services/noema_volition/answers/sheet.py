from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from noema_core.base.clock_steps import ClockSteps
from noema_core.base.english import counted, series
from noema_core.events.deliberation import Line
from noema_core.events.questions import MAX_LISTED, Question
from noema_core.events.replies import Citation
from noema_volition.decider.records.incidents import Incident, ReportedChange
from noema_volition.decider.records.outages import Outage
from noema_volition.decider.state import Volition

T = TypeVar("T")
# Of each kind of record that has left memory, so many of the latest are read.
MAX_READ = 500
_MAX_LINES = 19
_MAX_LINE_CHARS = 600
_MAX_QUOTED_CHARS = 200


@dataclass(frozen=True)
class Past:
    """Records that have ended, newest first."""

    incidents: Sequence[Incident] = ()
    outages: dict[str, Outage] = field(default_factory=dict)
    changes: Sequence[ReportedChange] = ()


@dataclass
class Sheet:
    """One question, what it is answered from, and the answer so far."""

    state: Volition
    past: Past
    question: Question
    now: datetime
    steps: ClockSteps
    lines: list[Line] = field(default_factory=list)
    # The events that the lines' text came from.
    sources: list[str] = field(default_factory=list)

    def say(self, text: str, *cites: Citation, sources: Iterable[str | None] = ()) -> None:
        if len(self.lines) < _MAX_LINES:
            self.lines.append(Line(text=text[:_MAX_LINE_CHARS], cites=cites))
            self.sources += filter(None, sources)

    def listing(
        self, records: Sequence[T], say: Callable[[T], None], noun: str, most: int = MAX_LISTED
    ) -> None:
        for each in records[:most]:
            say(each)
        if len(records) > most:
            self.say(f"And {counted(len(records) - most, f'more {noun}')}.")

    def time(self, at: datetime) -> str:
        return self.wall_time(self.steps.to_wall(at))

    def wall_time(self, wall: datetime) -> str:
        zone = ZoneInfo(self.state.configuration.timezone)
        return f"{wall.astimezone(zone):%Y-%m-%d %H:%M %Z}"

    @property
    def scope(self) -> str:
        """What the question is limited to, as in " for shop"."""
        if self.question.names:
            return f" for {series(self.question.names, 'or')}"
        return " for this" if self.question.about else ""

    @property
    def span(self) -> str:
        ends = (("since", self.question.since), ("until", self.question.until))
        return "".join(f" {word} {self.wall_time(at)}" for word, at in ends if at)


def cite(kind: str, id: str) -> Citation:
    return Citation(kind=kind, id=id)


def quoted(text: str) -> str:
    cut = "\u2026" * (len(text) > _MAX_QUOTED_CHARS)
    return f"\u201c{text[:_MAX_QUOTED_CHARS]}{cut}\u201d"
