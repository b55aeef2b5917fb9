"""Expands runbook steps into a plan's steps, adding their checks."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta

from noema_core.decider.plan_validation import validated
from noema_core.domain.authority.capabilities import Capability, Expectation
from noema_core.domain.definition.commitments import Check, RunbookStep
from noema_core.events.plans import Step
from noema_core.events.predictions import OutputCriteria

_VERIFY_WITHIN = timedelta(seconds=60)
_RESOLVED_WITHIN = timedelta(minutes=10)


def steps_of(
    means: Iterable[RunbookStep], capabilities: Mapping[str, Capability]
) -> tuple[Step, ...]:
    """A validated plan that runs the steps in order. Raises InvalidPlan."""
    steps = (step for each in means for step in _expanded(each, capabilities))
    return validated(in_a_row(steps), capabilities)


def in_a_row(steps: Iterable[Step]) -> tuple[Step, ...]:
    return tuple(step.but(after=(index - 1,) if index else ()) for index, step in enumerate(steps))


def _check_step(check: Check, within: timedelta) -> Step:
    expectation = Expectation(
        within=within, **check.model_dump(include={"capability", "field", "equals"})
    )
    return Step(
        kind="verify",
        capability=check.capability,
        parameters=check.parameters,
        expectation=expectation,
    )


def _expanded(given: RunbookStep, capabilities: Mapping[str, Capability]) -> Iterator[Step]:
    if given.needs_cause:
        yield Step(kind="condition", capability=given.capability or "", guarded=given)
        return
    for step in _own_steps(given, capabilities):
        # A precondition is a guard: if it does not hold, nothing else is tried either.
        yield step if step.checks == "precondition" else step.but(on_failure=given.on_failure)


def _own_steps(given: RunbookStep, capabilities: Mapping[str, Capability]) -> Iterator[Step]:
    if given.wait:
        yield Step(kind="wait", period=given.wait)
    elif monitor := given.monitor:
        yield _check_step(monitor, monitor.period).but(kind="monitor", period=monitor.period)
    elif given.request_capability:
        yield Step(kind="request_capability", **dict(given.request_capability))
    elif given.capability is None:
        yield Step(kind="summarise")
    elif given.capability in capabilities or not given.optional:
        yield from _action_steps(given, given.capability, capabilities.get(given.capability))


def _action_steps(given: RunbookStep, name: str, capability: Capability | None) -> Iterator[Step]:
    within = given.verify.within
    step = Step(kind="capability", capability=name, parameters=given.parameters)
    if given.precondition:
        yield _check_step(given.precondition, given.precondition.within).but(checks="precondition")
    yield step.but(optional=given.optional)
    if given.expect:
        yield _check_step(given.expect, within or _VERIFY_WITHIN)
    elif capability and (expected := capability.expectation):
        expected = expected.but(within=within or expected.within)
        check = step.but(kind="verify", capability=expected.capability, expectation=expected)
        yield check.but(parameters=expected.parameters_for(step.parameters))
    if given.verify.alert_resolved:
        yield Step(kind="verify", checks="alert_resolved", period=within or _RESOLVED_WITHIN)


def criteria_of(step: Step) -> OutputCriteria:
    expected = step.expectation
    assert expected
    return OutputCriteria(
        capability=step.capability, target=step.target, field=expected.field, equals=expected.equals
    )
