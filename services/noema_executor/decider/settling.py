"""An operator says what became of an action whose outcome is unknown."""

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.events.envelope import Cause, Event
from noema_core.events.execution import OutcomeReported, ToolExecuted, ToolFailed
from noema_executor.decider.state import Executor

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
