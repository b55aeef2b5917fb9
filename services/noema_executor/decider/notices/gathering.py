"""What people have yet to hear of, kept until it has gone out or has ended."""

from datetime import timedelta
from typing import Any

from noema_core.deciding.rules import Rules
from noema_core.events.approvals import (
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalGranted,
    ApprovalRequested,
    ApprovalWithdrawn,
    CapabilityRequestEnded,
)
from noema_core.events.commitments import CommitmentFulfilled, IncidentClosed, IncidentEscalated
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import ToolExecuted, ToolFailed, ToolOutcomeUnknown
from noema_core.events.incidents import IncidentAcknowledged
from noema_core.events.notices import Kind, NoticeItem
from noema_core.events.plans import (
    ActionForgone,
    ActionRequested,
    ActionWithdrawn,
    CapabilityRequested,
)
from noema_executor.decider.notices import wording
from noema_executor.decider.notices.records import Channel, RequestRoute, Untold, channel_id
from noema_executor.decider.state import Executor

GATHER_FOR = timedelta(seconds=5)

rules = Rules[Executor]()


def _gather(
    state: Executor, event: Event[Payload], route: str | None, kind: Kind, subject: str, text: str
) -> None:
    id = channel_id(route)
    channel = state.channels.get(id) or Channel(id=id, route=route)
    if not state.untold.count(id):
        channel = channel.but(gathering_until=event.at + GATHER_FOR)
    number = channel.gathered + 1
    state.channels.put(channel.but(gathered=number))
    # The latest word of an incident replaces any that has not gone out.
    _drop(state, event)
    item = NoticeItem(kind=kind, id=event.record_id, subject=wording.clipped(subject), text=text)
    state.untold.put(
        Untold(id=event.id, item=item, channel_id=id, number=number, cause=event.cause)
    )


@rules.on(ApprovalRequested)
def _approval(state: Executor, event: Event[ApprovalRequested]) -> None:
    action = event.payload.action
    named = state.request_routes.get(action.request_id)
    route = named.route if named else None
    _gather(state, event, route, "approval", action.target, wording.of_approval(event.payload))


@rules.on(IncidentEscalated)
def _escalation(state: Executor, event: Event[IncidentEscalated]) -> None:
    told = event.payload
    _gather(state, event, told.route, "escalation", told.subject, wording.of_escalation(told))


@rules.on(CapabilityRequested)
def _capability_request(state: Executor, event: Event[CapabilityRequested]) -> None:
    asked, text = event.payload, wording.of_capability_request(event.payload)
    _gather(state, event, asked.route, "capability_request", asked.target, text)


@rules.on(ActionForgone)
def _forgone(state: Executor, event: Event[ActionForgone]) -> None:
    told = event.payload
    _gather(state, event, told.route, "message", told.target, wording.clipped(told.summary()))


@rules.on(ApprovalGranted, ApprovalDenied, ApprovalExpired, ApprovalWithdrawn)
@rules.on(IncidentClosed, IncidentAcknowledged, CommitmentFulfilled)
@rules.on(CapabilityRequestEnded, ActionWithdrawn)
def _drop(state: Executor, event: Event[Payload]) -> None:
    for untold in state.untold.find(event.record_id):
        state.untold.remove(untold.id)


@rules.on(ActionRequested)
def _keep_route(state: Executor, event: Event[ActionRequested]) -> None:
    if route := event.payload.route:
        state.request_routes.put(RequestRoute(id=event.id, route=route))


# Not when it is authorised: an authorisation that lapses is asked for again.
@rules.on(ActionDenied, ActionWithdrawn, ApprovalDenied, ApprovalExpired)
@rules.on(ToolExecuted, ToolFailed, ToolOutcomeUnknown)
def _forget_route(state: Executor, event: Event[Any]) -> None:
    state.request_routes.remove(event.payload.request_id)
