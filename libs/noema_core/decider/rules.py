"""How a module of a service declares its pure functions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from importlib import import_module
from pkgutil import walk_packages
from typing import Any, Generic, TypeVar

from noema_core.decider.context import DecisionContext, S
from noema_core.decider.global_state import GlobalState
from noema_core.events.envelope import Cause, Event, Payload

P = TypeVar("P", bound=Payload)
Reducer = Callable[[S, Event[P]], None]
HandlerFunction = Callable[[DecisionContext[S], Event[P]], None]
Condition = Callable[[S, Event[Any]], bool]
StepFunction = Callable[[DecisionContext[S]], None]
TimerSource = Callable[[S], Iterable[datetime | None]]


@dataclass(frozen=True, slots=True)
class Effect:
    """Slow or impure work that the state calls for. Its result is recorded as an event."""

    id: str
    job: Any
    cause: Cause
    parents: tuple[str, ...] = ()
    # For work that must not be repeated: the id of the event that announced it. Only the process
    # that appended that event does the work, once.
    announced_by: str | None = None
    # False once the work is given up on. A late result is still recorded.
    runnable: bool = True
    # Whether its performer limits its own concurrency. It then takes none of the shared slots,
    # which slow work would fill.
    bounds_itself: bool = False
    # Each lane has its own slots, so work that hangs in one does not block another.
    lane: str = ""


EffectSource = Callable[[S, GlobalState, datetime], Iterable[Effect]]


@dataclass(frozen=True, slots=True)
class Handler(Generic[S]):
    """A function that answers one type of event, and the conditions under which it runs."""

    act: HandlerFunction[S, Any]
    when: Condition[S] | None
    while_paused: bool | Condition[S]

    def may_act(self, state: S, event: Event[Any]) -> bool:
        allowed = self.while_paused
        return not state.paused or (allowed(state, event) if callable(allowed) else allowed)


class Rules(Generic[S]):
    """One module's group of rules. The group's name is the last part of the module's name.

    Each keyword takes names, separated by spaces, from which `ordering.py` derives the order.
    `owns`, `writes` and `reads` name the state's attributes for the tables that the group's
    reducers use. `folds_after` and `decides_after` name other groups.
    """

    def __init__(
        self,
        module: str,
        *,
        owns: str = "",
        writes: str = "",
        reads: str = "",
        folds_after: str = "",
        decides_after: str = "",
    ) -> None:
        self.name = module.rpartition(".")[2]
        self.owns, self.writes, self.reads = (set(each.split()) for each in (owns, writes, reads))
        self.folds_after, self.decides_after = set(folds_after.split()), set(decides_after.split())
        self.reducers: dict[type[Payload], list[Reducer[S, Any]]] = {}
        self.handlers: list[tuple[type[Payload], Handler[S]]] = []
        self.steps: list[tuple[StepFunction[S], bool]] = []
        self.timers: list[TimerSource[S]] = []
        self.wall_timers: list[TimerSource[S]] = []
        self.effect_sources: list[EffectSource[S]] = []

    def on(self, *types: type[Payload]) -> Callable[[Reducer[S, P]], Reducer[S, P]]:
        """Registers a reducer, which applies every such event to the state, whoever wrote it."""

        def register(reducer: Reducer[S, P]) -> Reducer[S, P]:
            for each in types:
                self.reducers.setdefault(each, []).append(reducer)
            return reducer

        return register

    def handles(
        self,
        *types: type[Payload],
        when: Condition[S] | None = None,
        while_paused: bool | Condition[S] = False,
    ) -> Callable[[HandlerFunction[S, P]], HandlerFunction[S, P]]:
        """Registers a handler, which answers each such event once.

        `when` is tested as the event is folded, before its reducers run. If it is false, the
        event gets no answer. In a pause the event waits, unless `while_paused` allows it.
        """

        def register(act: HandlerFunction[S, P]) -> HandlerFunction[S, P]:
            self.handlers.extend((each, Handler(act, when, while_paused)) for each in types)
            return act

        return register

    def step(self, step: StepFunction[S]) -> StepFunction[S]:
        """Registers a step, which runs in every decision and emits whatever is now due."""
        self.steps.append((step, False))
        return step

    def step_even_if_paused(self, step: StepFunction[S]) -> StepFunction[S]:
        self.steps.append((step, True))
        return step

    def wakes_at(self, timers: TimerSource[S]) -> TimerSource[S]:
        self.timers.append(timers)
        return timers

    def wakes_at_wall_time(self, timers: TimerSource[S]) -> TimerSource[S]:
        self.wall_timers.append(timers)
        return timers

    def effects(self, source: EffectSource[S]) -> EffectSource[S]:
        self.effect_sources.append(source)
        return source


def rule_groups(package: str) -> list[Rules[Any]]:
    """The `rules` of every module in a service's `decider` package."""
    found = walk_packages(import_module(package).__path__, f"{package}.")
    declared = (getattr(import_module(each.name), "rules", None) for each in found)
    return [each for each in declared if isinstance(each, Rules)]
