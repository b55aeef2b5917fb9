"""Tracks the mind's latest actions, so that replies state only recorded outcomes."""

from typing import Any

from noema_cognition.decider.records import conversation
from noema_cognition.decider.state import Cognition
from noema_core.decider.rules import Rules
from noema_core.events.approvals import (
    ActionAuthorised,
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalGranted,
    ApprovalRequested,
    ApprovalWithdrawn,
    InvocationRequested,
)
from noema_core.events.commitments import IncidentEscalated
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import (
    ToolExecuted,
    ToolFailed,
    ToolOutcomeUnknown,
    ToolStarted,
    ToolWithheld,
)
from noema_core.events.plans import ActionRequested, ActionWithdrawn
from noema_core.events.replies import Citation
from noema_core.events.system import CommandRefused

_MAX_ACTIONS = 50
_MAX_ERROR_CHARS = 200
_OUTCOMES: dict[type[Payload], str] = {
    ApprovalRequested: "has not run, and awaits approval",
    ApprovalGranted: "has not run yet",
    ApprovalDenied: "did not run: an operator denied it",
    ApprovalExpired: "did not run: the approval expired",
    ApprovalWithdrawn: "did not run: the approval was withdrawn",
    ActionDenied: "did not run: policy denied it",
    ActionWithdrawn: "is no longer wanted",
    ActionAuthorised: "is authorised, and has not run yet",
    ToolWithheld: "did not run: its authorisation lapsed",
    ToolStarted: "has started, with no result yet",
    ToolExecuted: conversation.EXECUTED,
    ToolFailed: conversation.FAILED,
    ToolOutcomeUnknown: "was started, and it is not known whether it took effect",
}
_FROM_A_TOOL = (ToolStarted, ToolExecuted, ToolFailed, ToolOutcomeUnknown)
_BEGUN = {_OUTCOMES[kind] for kind in _FROM_A_TOOL}

rules = Rules[Cognition](__name__, owns="actions", reads="wants")


@rules.on(ActionRequested, InvocationRequested)
def _requested(state: Cognition, event: Event[ActionRequested | InvocationRequested]) -> None:
    asked = event.payload
    if isinstance(asked, InvocationRequested):
        target, reason = "", f"{asked.by.name} asked for it"
    elif not asked.is_check:
        target, reason = asked.target, asked.reason
    else:
        return
    beliefs = (Citation(kind="belief", id=id) for id in event.evidence[:5])
    want = state.wants.first(getattr(asked, "intention_id", None) or "")
    cites = (Citation(kind=asked.record_kind, id=event.id), *beliefs, *(want.cites if want else ()))
    state.actions.put(
        conversation.ActionSummary(
            id=event.id,
            capability=asked.capability,
            target=target,
            reason=reason,
            writes=isinstance(asked, InvocationRequested) or asked.writes,
            at=event.at,
            cites=cites,
        )
    )
    state.actions.keep_latest(_MAX_ACTIONS)


@rules.on(IncidentEscalated)
def _escalated(state: Cognition, event: Event[IncidentEscalated]) -> None:
    notice = event.payload
    action = conversation.ActionSummary(
        id=notice.incident_id,
        capability=conversation.ESCALATION,
        target=notice.subject,
        reason=notice.reason,
        outcome=conversation.RAISED,
        at=event.at,
        cites=(Citation(kind="incident", id=notice.incident_id),),
    )
    state.actions.put(action)
    state.actions.keep_latest(_MAX_ACTIONS)


@rules.on(CommandRefused)
def _refused(state: Cognition, event: Event[CommandRefused]) -> None:
    state.actions.remove(event.causation_id)


@rules.on(*_OUTCOMES)
def _progressed(state: Cognition, event: Event[Any]) -> None:
    payload = event.payload
    about = payload.action if isinstance(payload, ApprovalRequested | ActionAuthorised) else payload
    action = state.actions.get(about.request_id)
    # Withdrawing a request does not undo a tool call that has started.
    if action is None or (isinstance(payload, ActionWithdrawn) and action.outcome in _BEGUN):
        return
    cited = Citation(kind=payload.record_kind, id=event.record_id)
    rule = payload.rule if isinstance(payload, ApprovalRequested) else action.asked_because
    unasked = isinstance(payload, ActionAuthorised) and not payload.approval_id
    state.actions.update(
        action.id,
        target=getattr(about, "target", action.target),
        outcome=_OUTCOMES[type(payload)],
        asked_because=rule,
        approved_by=payload.by.name if isinstance(payload, ApprovalGranted) else action.approved_by,
        denied_by=payload.by.name if isinstance(payload, ApprovalDenied) else action.denied_by,
        allowed_by=payload.rule if unasked else action.allowed_by,
        error=payload.error[:_MAX_ERROR_CHARS] if isinstance(payload, ToolFailed) else "",
        cites=tuple(dict.fromkeys((*action.cites, cited)))[-20:],
    )
