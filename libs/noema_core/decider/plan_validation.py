"""The checks that every plan must pass, whichever strategy made it."""

from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from noema_core.base.english import with_article
from noema_core.domain.authority.capabilities import BadParameters, Capability
from noema_core.events.plans import Step

MAX_STEPS = 30


class InvalidPlan(Exception):
    """A plan failed a check. The message names the check, never a parameter's value."""


def validated(steps: Sequence[Step], capabilities: Mapping[str, Capability]) -> tuple[Step, ...]:
    """The steps in an order that they can run in, each with its real target."""
    if not 1 <= len(steps) <= MAX_STEPS:
        raise InvalidPlan(f"a plan has 1 to {MAX_STEPS} steps, and this has {len(steps)}")
    if any(not 0 <= earlier < len(steps) for step in steps for earlier in step.after):
        raise InvalidPlan("a step comes after one that the plan does not have")
    sorter = TopologicalSorter({i: step.after for i, step in enumerate(steps)})
    try:
        order = list(sorter.static_order())
    except CycleError:
        raise InvalidPlan("its steps wait for each other") from None
    return tuple(
        _checked(steps[index], capabilities).but(after=tuple(map(order.index, steps[index].after)))
        for index in order
    )


def _checked(step: Step, capabilities: Mapping[str, Capability]) -> Step:
    timed = step.kind in ("wait", "monitor") or step.checks == "alert_resolved"
    if timed and not step.period:
        raise InvalidPlan(f"{with_article(step.kind)} step needs a period")
    if step.kind in ("wait", "summarise", "condition") or step.checks == "alert_resolved":
        return step
    capability = capabilities.get(step.capability)
    if capability is None or capability.locked:
        raise InvalidPlan(f"{step.capability} is {'locked' if capability else 'unknown'}")
    if step.kind == "request_capability":
        return step
    if step.kind != "capability" and (capability.access != "read" or step.expectation is None):
        raise InvalidPlan(f"a check reads and expects something, which {step.capability} does not")
    if step.optional and capability.access != "read":
        raise InvalidPlan(f"only a reading can be optional, and {step.capability} writes")
    try:
        return step.but(target=capability.target_of(step.parameters))
    except BadParameters as error:
        raise InvalidPlan(f"{step.capability} cannot take the {error}") from None
