"""Queues what people need to be told, until it has been sent or no longer applies."""

from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import MAX_LINES, Facts
from noema_core.events import execution, incidents, model_investigations, plans, proposals
from noema_core.events.approvals import (
    ActionDenied,
    ApprovalDenied,
    ApprovalExpired,
    ApprovalGranted,
    ApprovalRequested,
    ApprovalWithdrawn,
    CapabilityRequestEnded,
)
from noema_core.events.commitments import (
    CommitmentFulfilled,
    IncidentClosed,
    IncidentEscalated,
    IncidentReported,
)
from noema_core.events.envelope import Event, Payload
from noema_core.events.monitoring import SenderWarned
from noema_core.events.notices import NoticeItem
from noema_executor.decider.notice_records import (
    ALERTING,
    RequestRoute,
    channel_id,
    on_channel,
    page_id,
)
from noema_executor.decider.notices import chain_steps, entries, outages, pages, wording
from noema_executor.decider.state import Executor

rules = Rules[Executor](
    __name__,
    owns="channels request_routes queued",
    writes="chains memberships notified outages pages",
    reads="notices own_steps",
)


def _ask(state: Executor, event: Event[Payload], route: str | None, item: NoticeItem) -> None:
    routes, wakes = chain_steps.call(state, event, route, item)
    for each in routes:
        entries.enqueue(state, event, each, item, wakes=wakes)


def _tell(state: Executor, event: Event[Payload], route: str | None, item: NoticeItem) -> None:
    entries.enqueue(state, event, chain_steps.first_route(state, item, route), item)


@rules.on(ApprovalRequested)
def _approval(state: Executor, event: Event[ApprovalRequested]) -> None:
    payload = event.payload
    named = state.request_routes.get(payload.action.request_id)
    item = NoticeItem(
        kind="approval",
        id=event.id,
        subject=payload.action.target,
        text=wording.approval_text(payload, event.lag),
        facts=payload.facts,
    )
    _ask(state, event, named.route if named else None, item)


def _escalation_item(payload: IncidentEscalated) -> NoticeItem:
    return NoticeItem(
        kind="approval" if payload.approval_id else "escalation",
        id=payload.approval_id or payload.incident_id,
        subject=payload.awaits.partition(" on ")[2] if payload.approval_id else payload.subject,
        text=wording.escalation_text(payload),
        facts=wording.escalation_facts(payload),
    )


@rules.on(IncidentEscalated)
def _escalation(state: Executor, event: Event[IncidentEscalated]) -> None:
    item = _escalation_item(event.payload.but(repeat=0))
    routes, wakes = chain_steps.call(state, event, event.payload.route, item)
    for route in routes:
        _escalate(state, event, route, item, wakes=wakes)


def _escalate(
    state: Executor,
    event: Event[IncidentEscalated],
    route: str | None,
    as_news: NoticeItem,
    *,
    wakes: bool,
) -> None:
    payload, id, channel = event.payload, event.payload.incident_id, channel_id(route)
    notified = state.notified.get(on_channel(id, channel))
    # It is a reminder only if people have already had the incident's latest update.
    was_notified = notified and all(each.reminds for each in entries.waiting(state, id, channel))
    repeat = payload.repeat if was_notified or route in _being_sent_on(state, id) else 0
    latest = notified.latest if notified else None
    tried = latest.item.facts.tried if latest and latest.item.facts else ()
    # That a write is still held is no news to those whose page said so.
    is_known = payload.stalled and pages.is_named(state, id, route)
    entries.enqueue(
        state,
        event,
        route,
        _escalation_item(payload) if repeat else as_news,
        reminds=repeat > 0 or (is_known and not payload.rose_from),
        stalled=payload.stalled,
        fix_failed=payload.tried not in ((), tried) and not (payload.stalled or repeat),
        wakes=wakes,
    )


@rules.on(IncidentReported)
def _report(state: Executor, event: Event[IncidentReported]) -> None:
    payload, id = event.payload, event.payload.incident_id
    if payload.facts is None:
        return
    item = _report_item(state, payload, payload.facts)
    routes = [first := chain_steps.first_route(state, item, payload.route)]
    sending = _being_sent_on(state, id)
    if payload.news == "ended":
        routes += [*(each.route for each in state.notified.find(id)), *sending]
    # An outage's all-clear names each of its incidents, and says what was done for it.
    is_kept = payload.news == "ended" and pages.is_grouped(state, pages.outage_id_of(state, id))
    for route in dict.fromkeys(routes):
        report = payload.but(to_everyone=payload.to_everyone and route == first)
        is_due = report.to_everyone or on_channel(id, channel_id(route)) in state.notified
        if is_due or is_kept or route in sending:
            _enqueue_report(state, event, route, report, item, only_if_told=not (is_due or is_kept))


def _report_item(state: Executor, report: IncidentReported, facts: Facts) -> NoticeItem:
    item = NoticeItem(
        kind=report.news,
        id=report.incident_id,
        subject=facts.subject,
        text=wording.report_text(report),
        facts=facts,
        quiet=report.quiet,
    )
    if report.news != "ended":
        return item
    return item.but(outage_id=pages.outage_id_of(state, report.incident_id), stage="all_clear")


def _enqueue_report(
    state: Executor,
    event: Event[Payload],
    route: str | None,
    report: IncidentReported,
    item: NoticeItem,
    **more: Any,
) -> None:
    told = on_channel(report.incident_id, channel_id(route)) in state.notified
    awaited = report.to_everyone or told
    more |= {"reason": report.reason, "fires_on": report.fires_on, "awaited": awaited}
    entries.enqueue(state, event, route, item, **more)


def _being_sent_on(state: Executor, incident_id: str) -> list[str | None]:
    """The routes on which a notice of the incident is under way."""
    sending = (each for each in state.notices if each.status == "sending")
    return [e.route for e in sending if any(item.incident_id == incident_id for item in e.items)]


@rules.on(plans.CapabilityRequested)
def _capability_request(state: Executor, event: Event[plans.CapabilityRequested]) -> None:
    payload, text = event.payload, wording.capability_request_text(event.payload)
    item = NoticeItem(
        kind="capability_request",
        id=event.id,
        subject=payload.target,
        text=text,
        facts=payload.facts,
    )
    _ask(state, event, payload.route, item)


@rules.on(plans.ActionForgone)
def _forgone(state: Executor, event: Event[plans.ActionForgone]) -> None:
    payload, text = event.payload, wording.clip(event.payload.summary())
    item = NoticeItem(kind="message", id=event.id, subject=payload.target, text=text)
    _tell(state, event, payload.route, item)


@rules.on(proposals.ProposalMade, proposals.AutonomyNarrowed)
def _autonomy(
    state: Executor, event: Event[proposals.ProposalMade | proposals.AutonomyNarrowed]
) -> None:
    payload, text = event.payload, wording.autonomy_text(event.payload, state.mind, event.id)
    item = NoticeItem(kind="message", id=event.id, subject=payload.subject, text=text, quiet=True)
    _tell(state, event, payload.route, item)


@rules.on(model_investigations.ModelConcluded)
def _concluded(state: Executor, event: Event[model_investigations.ModelConcluded]) -> None:
    """It goes to the routes that have the page, or are about to, and wakes nobody."""
    ids, outage = event.payload.incident_ids, state.outages.get(event.record_id)
    paged = [each.latest for id in ids for each in state.notified.find(id) if each.latest]
    paged += (each for id in ids for each in state.queued.find(("incident", id)))
    for route, first in {each.route: each for each in reversed(paged)}.items():
        own = (each.item.facts for each in paged if each.route == route)
        listed = {text for facts in own if facts for text in facts.found[:MAX_LINES]}
        listed.update(outage.facts.changes if outage else ())
        page = state.pages.get(page_id(event.record_id, first.channel_id))
        subject = first.item.facts.subject if first.item.facts else first.item.subject
        item = NoticeItem(
            kind="message",
            id=event.id,
            subject=subject,
            text=wording.conclusion_text(subject, event.payload.conclusion, listed),
            quiet=True,
            outage_id=page.told_as if page else event.record_id,
            stage="update",
        )
        entries.enqueue(state, event, route, item, ready_at=first.ready_at)


@rules.on(SenderWarned)
def _warned(state: Executor, event: Event[SenderWarned]) -> None:
    text = wording.warning_text(event.payload)
    item = NoticeItem(kind="message", id=event.id, subject=ALERTING, text=text)
    _tell(state, event, None, item)


@rules.on(ApprovalGranted, ApprovalDenied, ApprovalExpired, ApprovalWithdrawn)
@rules.on(CapabilityRequestEnded, plans.ActionWithdrawn)
@rules.on(proposals.ProposalAdopted, proposals.ProposalDismissed, proposals.ProposalWithdrawn)
def _drop(state: Executor, event: Event[Payload]) -> None:
    for queued in state.queued.find(event.record_id):
        entries.remove(state, event, queued)
        if not isinstance(event.payload, ApprovalGranted):
            entries.restore_displaced(state, event, queued)


@rules.on(incidents.IncidentAcknowledged)
def _acknowledged(state: Executor, event: Event[incidents.IncidentAcknowledged]) -> None:
    told = state.notified.find(event.record_id)
    for notified in told:
        state.notified.update(notified.id, acknowledged=True)
    for queued in state.queued.find(("incident", event.record_id)):
        # An approval's first notice is still sent.
        if queued.item.kind != "approval" or queued.item.id != queued.source_id:
            entries.remove(state, event, queued)
    for notified in told:
        if notified.latest:
            pages.review(state, event, notified.outage_id, notified.route)


@rules.on(IncidentClosed, CommitmentFulfilled)
def _ended(state: Executor, event: Event[IncidentClosed | CommitmentFulfilled]) -> None:
    id, end = event.record_id, event.payload
    outage_id, told = pages.outage_id_of(state, id), state.notified.find(id)
    grouped = pages.is_grouped(state, outage_id)
    known = (*filter(None, (each.latest for each in told)), *state.queued.find(("incident", id)))
    latest = {each.channel_id: each for each in known}.values()
    # The all-clear closes what the outage's pages opened, even if this end was not reported.
    for last in latest if grouped else ():
        if last.item.facts and last.item.kind != "ended":
            reason = end.reason if isinstance(end, IncidentClosed) else "it was dealt with"
            report = IncidentReported(
                incident_id=id, news="ended", reason=reason, facts=last.item.facts
            )
            item = _report_item(state, report, last.item.facts)
            _enqueue_report(state, event, last.route, report, item, sources=(last.source_id,))
    state.notified.remove_all(told)
    waiting = state.queued.find(("incident", id))
    state.queued.remove_all(each for each in waiting if each.item.kind != "ended")
    if not grouped:
        outages.forget(state, outage_id)
    for last in latest if grouped else ():
        pages.review(state, event, outage_id, last.route)


@rules.on(plans.ActionRequested)
def _keep_route(state: Executor, event: Event[plans.ActionRequested]) -> None:
    if route := event.payload.route:
        state.request_routes.put(RequestRoute(id=event.id, route=route))


# Not when it is authorised: an authorisation that lapses is requested again.
@rules.on(ActionDenied, plans.ActionWithdrawn, ApprovalDenied, ApprovalExpired)
@rules.on(execution.ToolExecuted, execution.ToolFailed, execution.ToolOutcomeUnknown)
def _forget_route(state: Executor, event: Event[Any]) -> None:
    state.request_routes.remove(event.payload.request_id)
