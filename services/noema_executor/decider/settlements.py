"""Settles an execution whose outcome is unknown, by an operator's report or its plan's check."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_core.decider.rules import Rules
from noema_core.events import plans, predictions
from noema_core.events.envelope import Cause, Event, Payload
from noema_core.events.execution import ExecutionClosed, OutcomeReported, ToolExecuted, ToolFailed
from noema_executor.decider.state import Check, Execution, Executor, ExecutorContext

# How long an operator may still overrule a check.
_OPEN_FOR = timedelta(days=7)

rules = Rules[Executor](__name__, owns="checks", writes="executions", decides_after="executions")


@rules.handles(OutcomeReported, while_paused=True)
def _settle(ctx: ExecutorContext, event: Event[OutcomeReported]) -> None:
    report = event.payload
    execution = ctx.state.executions.get(report.execution_id)
    if execution is None or execution.status != "outcome_unknown":
        only = "only an execution whose outcome is unknown can be settled"
        return ctx.refuse(409, f"{only}, and only for a week after its plan's check")
    about = execution.about
    result: ToolExecuted | ToolFailed = (
        ToolExecuted(**about, output={}, trust="operator")
        if report.outcome == "executed"
        else ToolFailed(**about, error="it did not take effect")
    )
    ctx.set_cause(Cause(event.id, execution.cause.correlation_id))
    ctx.emit(result.but(settled_by=report.by, note=report.note))
    return None


@rules.on(predictions.PredictionMade)
def _check_started(state: Executor, event: Event[predictions.PredictionMade]) -> None:
    for id in event.parents:
        if event.payload.plan_id and id in state.executions:
            state.checks.put(Check(id=event.id, execution_id=id))


@rules.on(
    predictions.PredictionConfirmed, predictions.PredictionError, predictions.PredictionExpired
)
def _checked(state: Executor, event: Event[Payload]) -> None:
    if check := state.checks.get(event.record_id):
        state.checks.remove(check.id)
        if not isinstance(event.payload, predictions.PredictionExpired):
            confirmed = isinstance(event.payload, predictions.PredictionConfirmed)
            _note_check(state, check.execution_id, event.at, as_expected=confirmed)


@rules.on(plans.OutcomeChecked)
def _checked_by_its_alert(state: Executor, event: Event[plans.OutcomeChecked]) -> None:
    _note_check(state, event.record_id, event.at, as_expected=event.payload.as_expected)


def _note_check(state: Executor, id: str, at: datetime, *, as_expected: bool) -> None:
    """Leaves the status: a check shows the target's state, not whether the command ran."""
    note = f"what was expected {'came' if as_expected else 'did not come'} about"
    state.executions.update(id, settled_by="its plan's check", note=note, ended_at=at)


def _close_times(state: Executor) -> Iterator[tuple[Execution, datetime]]:
    return ((each, each.ended_at + _OPEN_FOR) for each in state.executions if each.ended_at)


@rules.step_even_if_paused
def _close_settled(ctx: ExecutorContext) -> None:
    for execution, at in ctx.until_full(_close_times(ctx.state)) if ctx.state.executions else ():
        if ctx.now >= at:
            ctx.set_cause(execution.cause)
            ctx.emit(ExecutionClosed(**execution.about))


@rules.wakes_at
def _next_closes(state: Executor) -> Iterator[datetime]:
    return (at for _, at in _close_times(state))


@rules.on(ExecutionClosed)
def _closed(state: Executor, event: Event[ExecutionClosed]) -> None:
    state.executions.update(event.record_id, closed=True, awaits_result=False)
