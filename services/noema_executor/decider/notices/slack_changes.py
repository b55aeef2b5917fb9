"""Follows what a Slack message shows: its approvals and their outcomes, its owner and its end."""

from datetime import UTC, timedelta
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.outage_facts import OutageFacts
from noema_core.domain.diagnosis import OutageCause
from noema_core.events import approvals, commitments, execution, incidents, notices, outages
from noema_core.events.envelope import Event, Payload
from noema_executor.decider.notices import pages
from noema_executor.decider.notices.outage_wording import outage_headline
from noema_executor.decider.notices.wording import approval_text, clip
from noema_executor.decider.slack_records import ShownApproval, SlackMessage
from noema_executor.decider.state import Executor

_SHOWN = (
    *("incident_id", "linked_id", "severity", "title", "lines", "cause_line", "approvals"),
    *("owner", "owner_line", "merged", "ending"),
)

rules = Rules[Executor](
    __name__, owns="pending_approvals", writes="slack_messages", reads="memberships"
)


def revise(state: Executor, event: Event[Payload], message: SlackMessage) -> None:
    """Stores the message, as a new revision if it now looks different."""
    before = state.slack_messages.get(message.id) or message
    if any(getattr(before, name) != getattr(message, name) for name in _SHOWN):
        message = message.but(revision=before.revision + 1, cause=event.cause)
    state.slack_messages.put(message)


def cause_line(cause: OutageCause | None) -> str:
    return f"{'Cause' if cause.is_firm else 'Likely cause'}: {clip(cause.finding)}" if cause else ""


def titled(message: SlackMessage, outage: OutageFacts, lag: timedelta) -> SlackMessage:
    """As the message of an outage with several incidents, whose headline has the cause."""
    since = f"{(outage.since - lag).astimezone(UTC):%Y-%m-%d %H:%M}"
    title = outage_headline(outage, list(outage.members), since)
    return message.but(
        incident_id=None,
        title=title if outage.members else message.title,
        lines=tuple(line for line in message.lines if line[0]),
        cause_line="",
    )


@rules.on(approvals.ApprovalRequested)
def _asked(state: Executor, event: Event[approvals.ApprovalRequested]) -> None:
    asked, action = event.payload, event.payload.action
    if not state.sandboxed:
        approval = ShownApproval(
            id=event.id,
            request_id=action.request_id,
            incident_id=asked.facts.incident_id if asked.facts else None,
            action=clip(str(action)),
            question=approval_text(asked, event.lag),
            parameters=action.parameters,
            parameters_hash=action.parameters_hash,
        )
        state.pending_approvals.put(approval)


def _change_approval(state: Executor, event: Event[Any], id: str | None, **changes: str) -> None:
    """With no id, changes the request's latest approval, if that was granted."""
    request_id = event.payload.request_id
    for message in state.slack_messages.find(("request", request_id)):
        last = [each for each in message.approvals if each.request_id == request_id][-1]
        meant = id or (last.id if last.outcome else None)
        shown = (e.but(**changes) if e.id == meant else e for e in message.approvals)
        revise(state, event, message.but(approvals=tuple(shown)))


@rules.on(
    approvals.ApprovalGranted,
    approvals.ApprovalDenied,
    approvals.ApprovalExpired,
    approvals.ApprovalWithdrawn,
)
def _answered(state: Executor, event: Event[Payload]) -> None:
    state.pending_approvals.remove(event.record_id)
    changes = {"answer": clip(event.payload.describe()), "status": "over"}
    if isinstance(event.payload, approvals.ApprovalGranted):
        changes |= {"status": "approved", "outcome": "It has not started yet"}
    _change_approval(state, event, event.record_id, **changes)


@rules.on(execution.ToolStarted)
def _started(state: Executor, event: Event[execution.ToolStarted]) -> None:
    _change_approval(state, event, None, status="approved", outcome="It has started")


@rules.on(
    execution.ToolExecuted,
    execution.ToolFailed,
    execution.ToolOutcomeUnknown,
    execution.ToolWithheld,
)
@rules.on(approvals.AuthorisationRevoked, approvals.ActionDenied)
def _ran(state: Executor, event: Event[Payload]) -> None:
    _change_approval(state, event, None, status="over", outcome=clip(event.payload.describe()))


def _open(state: Executor, kind: str, id: str) -> list[SlackMessage]:
    return [each for each in state.slack_messages.find((kind, id)) if not each.ended_at]


@rules.on(incidents.IncidentAcknowledged, outages.OutageAcknowledged)
def _taken(state: Executor, event: Event[incidents.Acknowledged]) -> None:
    taken = event.payload
    for message in _open(state, taken.record_kind, event.record_id):
        owned = message.but(owner=clip(taken.owner), owner_line=clip(taken.describe()))
        revise(state, event, owned)


@rules.on(notices.EscalationAdvanced)
def _lapsed(state: Executor, event: Event[notices.EscalationAdvanced]) -> None:
    for id in event.payload.about_ids if event.payload.reason == "ack_timeout" else ():
        for message in _open(state, "outage", pages.outage_id_of(state, id)):
            if message.owner:
                line = f"{message.owner} had it, and that has run out"
                revise(state, event, message.but(owner="", owner_line=line))


@rules.on(outages.OutageAssessed)
def _assessed(state: Executor, event: Event[outages.OutageAssessed]) -> None:
    facts = event.payload.facts
    for message in _open(state, "outage", event.record_id):
        if message.incident_id:
            revise(state, event, message.but(cause_line=cause_line(facts.cause)))
        elif not message.merged:
            revise(state, event, titled(message, facts, event.lag))


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Executor, event: Event[outages.IncidentsGrouped]) -> None:
    grouped, target = event.payload, event.record_id
    own = _open(state, "outage", target)
    moved = [each for id in grouped.merged_ids for each in _open(state, "outage", id)]
    moved += [each for id in grouped.incident_ids for each in _open(state, "incident", id)]
    posted = {each.channel_id for each in own}
    for message in {each.id: each for each in (*own, *moved)}.values():
        if message.outage_id != target:
            # The route's pages go on in the thread of the first message that it had for them.
            message = message.but(outage_id=target, merged=message.channel_id in posted)
            posted.add(message.channel_id)
        # Whoever has one incident does not have the outage.
        owner = message.owner * (message.incident_id is None)
        revise(state, event, message.but(incident_id=None, owner=owner))


@rules.on(commitments.IncidentClosed, commitments.CommitmentFulfilled, outages.OutageEnded)
def _ended(state: Executor, event: Event[Payload]) -> None:
    for message in _open(state, event.payload.record_kind, event.record_id):
        ending = clip(event.payload.describe())
        revise(state, event, message.but(ending=ending, ended_at=event.at))
