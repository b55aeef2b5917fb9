from collections.abc import Callable, Iterable

from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.conversation import WantSummary
from noema_core.base.clock_steps import NO_STEPS, ClockSteps
from noema_core.events.deliberation import Line
from noema_core.events.memories import Recollection
from noema_core.events.replies import Citation

_MAX_LINE_CHARS = 600
_MAX_LINES = 30


class Draft:
    """Text being built line by line, each line with the records that it cites."""

    def __init__(self, name_of: Callable[[str], str], steps: ClockSteps = NO_STEPS) -> None:
        self._name_of = name_of
        self.to_wall = steps.to_wall
        self._lines: dict[tuple[str, int], tuple[Citation, ...]] = {}

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, line: str, *cites: Citation) -> None:
        # Newlines are removed, so that quoted text cannot pass for a line of the mind's own.
        # A runbook's line keeps its indentation, and may be repeated.
        is_quotation = line.startswith("> ")
        line = " ".join(line.splitlines() if is_quotation else line.split())
        if len(line) > _MAX_LINE_CHARS:
            line = line[: _MAX_LINE_CHARS - 1] + "\u2026"
        if len(self) < _MAX_LINES:
            key = line, len(self) if is_quotation else -1
            self._lines[key] = (*self._lines.get(key, ()), *cites)

    def extend(self, lines: Iterable[Line]) -> None:
        for line in lines:
            self.add(line.text, *line.cites)

    def add_belief(self, belief: Belief, opening: str | None = None) -> None:
        told = {name: p for p in belief.support if (name := self._name_of(p.family))}
        named = dict(list(told.items())[:3])
        basis = f", from {' and '.join(named)}" if named else ""
        if read := belief.latest_reading:
            basis += f", as {read.family} read it on {self.to_wall(read.at):%Y-%m-%d %H:%M} UTC"
            named[read.family] = read
        if belief.support and belief.trust == "low":
            basis = ", from low-trust sources only"
        opening = opening or _attitude(belief)
        instance = belief.labels.get("instance", belief.subject)
        where = f" on {quoted(instance)}" if instance != belief.subject else ""
        line = f"{opening} {quoted(belief.proposition)}{where} ({belief.breakdown}{basis})."
        memories = (cite("memory", id) for piece in named.values() for id in piece.memory_ids)
        self.add(line, cite("belief", belief.id), *memories)

    def add_memory(self, found: Recollection) -> None:
        source = f"From {found.actor}" if found.actor else "From my records"
        caveat = ", at low trust" if found.trust == "low" else ""
        on = self.to_wall(found.occurred_at)
        line = f"{source} on {on:%Y-%m-%d}{caveat}: {quoted(found.excerpt)}"
        self.add(line, cite("memory", found.memory_id))

    def add_want(self, want: WantSummary) -> None:
        self.add(f"I want {want.text}, because {want.because}. It {want.news}.", *want.cites)

    @property
    def text(self) -> str:
        return "\n".join(text for text, _ in self._lines)

    @property
    def lines(self) -> tuple[Line, ...]:
        return tuple(Line(text=text, cites=cites) for (text, _), cites in self._lines.items())

    @property
    def cites(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys(cited for each in self._lines.values() for cited in each))


def cite(kind: str, id: str) -> Citation:
    return Citation(kind=kind, id=id)


def quoted(words: str) -> str:
    return f"\u201c{words[:400]}\u201d"


def _attitude(belief: Belief) -> str:
    match belief.status:
        case "unknown":
            return "I don't know whether"
        case "rejected":
            return "I reject"
        case "contested":
            return "My sources disagree on"
        case "hypothesis":
            return "I have the hypothesis"
    return (
        "I believe" if belief.score > 0.5 else "I doubt" if not belief.support else "I half believe"
    )
