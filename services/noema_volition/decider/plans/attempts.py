"""Keeps count of writes: what was tried, how it went, and how many there were in the last hour."""

from typing import Any

from noema_core.decider.rules import Rules
from noema_core.decider.warnings import DAY
from noema_core.events.approvals import (
    ActionAuthorised,
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalGranted,
    ApprovalRequested,
)
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import (
    ToolExecuted,
    ToolFailed,
    ToolOutcomeUnknown,
    ToolStarted,
    ToolWithheld,
)
from noema_core.events.history import MindBegun, MindForked, MindImported
from noema_core.events.plans import ActionRequested, ActionWithdrawn, StepEnded
from noema_volition.decider.analysis.rate_limits import HOUR
from noema_volition.decider.records.intentions import Attempt, Intention
from noema_volition.decider.records.plans import RecentWrite, StepFailure
from noema_volition.decider.state import Volition

_MAX_FAILURES = 100
_OUTCOMES: dict[type[Payload], str] = {
    ApprovalRequested: "awaits approval",
    ApprovalGranted: "approved",
    ApprovalDenied: "denied",
    ApprovalExpired: "approval expired",
    ActionDenied: "denied",
    ActionAuthorised: "authorised",
    ActionWithdrawn: "withdrawn",
    ToolStarted: "started",
    ToolWithheld: "withheld",
    ToolExecuted: "executed",
    ToolFailed: "failed",
    ToolOutcomeUnknown: "outcome unknown",
}
_NEVER_RAN = (ApprovalDenied, ApprovalExpired, ActionDenied, ActionWithdrawn)

rules = Rules[Volition](
    __name__,
    owns="failures writes",
    writes="incidents intentions",
    reads="plans wants",
    folds_after="changes follow_ups incident_state",
)


def _record(state: Volition, intention: Intention, attempts: tuple[Attempt, ...]) -> None:
    state.intentions.update(intention.id, attempts=attempts)
    if incident := state.incident_of(intention.want_id):
        # Each suggestion for an incident is an intention of its own.
        own = {each.request_id for each in attempts}
        earlier = (each for each in incident.attempts if each.request_id not in own)
        state.incidents.update(incident.id, attempts=(*earlier, *attempts))


@rules.on(ActionRequested)
def _requested(state: Volition, event: Event[ActionRequested]) -> None:
    asked = event.payload
    if asked.writes:
        plan = state.plans[asked.plan_id]
        intention = state.intentions[plan.intention_id]
        attempt = Attempt(request_id=event.id, action=plan.remaining[0].action)
        _record(state, intention, (*intention.attempts, attempt))
        state.writes.remove_all(state.writes.queued_by({"counted": event.at - HOUR}))
        state.writes.put(RecentWrite(id=event.id, asked_at=event.at))


@rules.on(*_OUTCOMES)
def _answered(state: Volition, event: Event[Any]) -> None:
    payload = event.payload
    about = payload.action if isinstance(payload, ApprovalRequested | ActionAuthorised) else payload
    id, write = about.request_id, state.writes.get(about.request_id)
    if isinstance(payload, ToolStarted) and (write or state.intentions.first(("request", id))):
        state.writes.put(RecentWrite(id=id, asked_at=event.at, at=event.at))
    elif write and write.at is None and isinstance(payload, (*_NEVER_RAN, ToolFailed)):
        state.writes.remove(id)
    if isinstance(payload, ToolFailed) and (plan := state.plans.first(id)) and plan.run.checks == 1:
        state.failures.remove_all(old for old in state.failures if old.at + DAY <= event.at)
        state.failures.put(StepFailure(id=id, capability=payload.capability, at=event.at))
        state.failures.keep_latest(_MAX_FAILURES)
    # A write announced during a pause never starts.
    overtaken = isinstance(payload, ToolStarted) and state.paused
    if not overtaken and (intention := state.intentions.first(("request", id))):
        attempts = tuple(_after(a, event) if a.request_id == id else a for a in intention.attempts)
        _record(state, intention, attempts)


@rules.on(MindForked, MindImported)
def _inherited(state: Volition, event: Event[MindBegun]) -> None:
    # No answer to another mind's request will ever come.
    state.writes.remove_all(write for write in state.writes if write.at is None)


@rules.on(ApprovalDenied)
def _denied(state: Volition, event: Event[ApprovalDenied]) -> None:
    id = event.payload.request_id
    plan = state.plans.first(id)
    if plan and plan.step and not state.intentions.first(("request", id)):
        earlier = state.intentions[plan.intention_id].denied_reads
        state.intentions.update(plan.intention_id, denied_reads=(*earlier, plan.step.action))


@rules.on(ToolFailed)
def _failed(state: Volition, event: Event[ToolFailed]) -> None:
    id = event.payload.request_id
    plan = state.plans.first(id)
    step = plan.step if plan and not state.intentions.first(("request", id)) else None
    # Checks are meant to repeat, and queries with no target cannot be told apart.
    if plan and step and step.kind == "capability" and step.target:
        earlier = state.intentions[plan.intention_id].failed_reads
        state.intentions.update(plan.intention_id, failed_reads=(*earlier, step.action))


def _after(attempt: Attempt, event: Event[Any]) -> Attempt:
    payload = event.payload
    # Withdrawing a request does not undo a write that has started.
    if isinstance(payload, ActionWithdrawn) and attempt.outcome == "started":
        return attempt
    decided = isinstance(payload, ApprovalGranted | ApprovalDenied)
    return attempt.but(
        outcome=_OUTCOMES[type(payload)],
        action=str(payload.action) if isinstance(payload, ActionAuthorised) else attempt.action,
        started_at=attempt.started_at or (event.at if isinstance(payload, ToolStarted) else None),
        decided_by=payload.by.name if decided else attempt.decided_by,
    )


@rules.on(StepEnded)
def _verified(state: Volition, event: Event[StepEnded]) -> None:
    """A failed check shows that the write did not help. A passed one does not show that it did."""
    plan = state.plans[event.payload.plan_id]
    intention, step = state.intentions[plan.intention_id], plan.step
    if not (step and plan.verifying and intention.attempts):
        return
    *earlier, last = intention.attempts
    acted = [each.action for each in plan.steps[: plan.step_index] if each.kind == "capability"]
    if plan.run.verdict == "expired" or acted[-1:] not in ([], [last.action]):
        return
    if event.payload.status != "done":
        last = last.but(helped=False, seen="")
    elif step.expectation is None:
        last = last.but(seen="the alert cleared")
    else:
        check = "health check" if step.expectation.field == "healthy" else "check"
        own = step.target in ("", last.target)
        last = last.but(
            seen=f"its {check} passed" if own else f"the {check} of {step.target} passed"
        )
    _record(state, intention, (*earlier, last.but(checked_at=event.at)))
