"""An operator, or its plan's check, says what became of an action whose outcome is unknown."""

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Cause, Event, Payload
from noema_core.events.execution import OutcomeReported, ToolExecuted, ToolFailed
from noema_core.events.predictions import (
    PredictionConfirmed,
    PredictionError,
    PredictionExpired,
    PredictionMade,
)
from noema_executor.decider.state import Check, Executor

_FOUND: dict[type[Payload], str] = {
    PredictionConfirmed: "what was expected came about",
    PredictionError: "what was expected did not come about",
}

rules = Rules[Executor]()


@rules.handles(OutcomeReported, while_paused=True)
def _settle(turn: Turn[Executor], event: Event[OutcomeReported]) -> None:
    report = event.payload
    execution = turn.state.executions.get(report.execution_id)
    if execution is None or execution.status != "outcome_unknown":
        return turn.refuse(409, "only an execution whose outcome is unknown can be settled")
    about = execution.about
    result: ToolExecuted | ToolFailed = (
        ToolExecuted(**about, output={}, trust="operator")
        if report.outcome == "executed"
        else ToolFailed(**about, error="it did not take effect")
    )
    turn.because(Cause(event.id, execution.cause.correlation_id))
    turn.emit(result.but(settled_by=report.by, note=report.note))
    return None


@rules.on(PredictionMade)
def _checking(state: Executor, event: Event[PredictionMade]) -> None:
    for id in event.parents:
        if event.payload.plan_id and id in state.executions:
            state.checks.put(Check(id=event.id, execution_id=id))


@rules.on(*_FOUND, PredictionExpired)
def _checked(state: Executor, event: Event[Payload]) -> None:
    """The status stays: a check shows how things stand, and not whether the command ran."""
    if check := state.checks.get(event.record_id):
        state.checks.remove(check.id)
        if note := _FOUND.get(type(event.payload)):
            state.executions.update(
                check.execution_id, settled_by="its plan's check", note=note, ended_at=event.at
            )
