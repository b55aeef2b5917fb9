"""A mind's warnings about itself. Each is raised at most once a period for one target."""

from datetime import timedelta
from operator import attrgetter
from typing import Any

from noema_core.decider.context import DecisionContext
from noema_core.decider.rules import Rules
from noema_core.decider.state import State, Warned
from noema_core.events.attention import Check, WarningRaised
from noema_core.events.envelope import Event

DAY = timedelta(days=1)
_by_time = attrgetter("at")

rules = Rules[Any](__name__, owns="warned")


def warn(ctx: DecisionContext[Any], check: Check, target: str, detail: str, *parents: str) -> None:
    earlier = ctx.state.warned.get(f"{check}-{target}")
    if earlier is None or ctx.now >= earlier.at + ctx.state.configuration.warn_again_after:
        ctx.emit(WarningRaised(check=check, target=target, detail=detail), parents=parents)


@rules.on(WarningRaised)
def _warned(state: State, event: Event[WarningRaised]) -> None:
    for old in state.warned.in_order(_by_time):
        if old.at + state.configuration.warn_again_after > event.at:
            break
        state.warned.remove(old.id)
    state.warned.put(Warned(id=f"{event.payload.check}-{event.payload.target}", at=event.at))
