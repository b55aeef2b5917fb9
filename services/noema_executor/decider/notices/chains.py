"""Takes an escalation chain's steps at their times, and stops it when someone answers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.facts import roughly
from noema_core.events import approvals, incidents, outages, plans
from noema_core.events.commitments import CommitmentDue, CommitmentFulfilled, IncidentClosed
from noema_core.events.envelope import Event, Payload
from noema_core.events.notices import (
    EscalationAdvanced,
    NoticeFailed,
    NoticeOutcome,
    NoticeUnsent,
    StepReason,
)
from noema_executor.decider.escalation_records import Chain, OwnSteps
from noema_executor.decider.notice_records import channel_id
from noema_executor.decider.notices import chain_steps, entries, pager, pages
from noema_executor.decider.state import Executor, ExecutorContext

_MOST_IN_ONE_EVENT = 200

rules = Rules[Executor](
    __name__,
    owns="chains own_steps",
    writes="channels outages pager_alerts queued",
    reads="memberships notices notified pages",
    folds_after="delivery outages pager queue",
    decides_after="settlements",
)


@rules.on(CommitmentDue, incidents.IncidentOpened)
def _opened(state: Executor, event: Event[CommitmentDue | incidents.IncidentOpened]) -> None:
    given = (each.terms for each in state.given_commitments)
    for terms in (*state.definition.standing, *given):
        if terms.escalation and terms.name == event.payload.responsibility:
            state.own_steps.put(OwnSteps(id=event.id, steps=terms.escalation))


def _queues(state: Executor) -> tuple[str, ...]:
    """A mind that is turned off tells people only that alerts may not be reaching it."""
    return ("monitoring", "other") if state.definition.status == "active" else ("monitoring",)


@rules.wakes_at
def _next_steps(state: Executor) -> Iterator[datetime | None]:
    return map(state.chains.earliest, _queues(state))


@rules.step_even_if_paused
def _advance(ctx: ExecutorContext) -> None:
    state, due = ctx.state, defaultdict[tuple[str | None, StepReason], list[Chain]](list)
    for queue in _queues(state):
        for chain in state.chains.first_queued(queue, _MOST_IN_ONE_EVENT * _is_due(ctx, queue)):
            if (step := chain.next_step) and step.at <= ctx.now:
                due[step.route, step.reason].append(chain)
    for (route, reason), chains in ctx.until_full(due.items()):
        ids = tuple(chain.id for chain in chains)
        ctx.set_cause(chains[0].cause)
        ctx.emit(EscalationAdvanced(route=route, about_ids=ids, reason=reason), parents=ids[:10])


def _is_due(ctx: ExecutorContext, queue: str) -> bool:
    earliest = ctx.state.chains.earliest(queue)
    return earliest is not None and earliest <= ctx.now


@rules.on(EscalationAdvanced)
def _advanced(state: Executor, event: Event[EscalationAdvanced]) -> None:
    route, reason = event.payload.route, event.payload.reason
    for chain in filter(None, map(state.chains.get, event.payload.about_ids)):
        if (item := chain.item) is None:
            continue
        if reason == "ack_timeout":
            ago = roughly(state.configuration.ack_timeout)
            why = f"It was acknowledged {ago} ago, and is not over."
            chain = chain_steps.started(state, chain.but(again=True), event.at)
            route = chain.reached[0]
            state.outages.update(chain.outage_id, acknowledged=False, acknowledged_at=None)
        else:
            waited = event.at - chain.began_at
            why = f"Nobody has answered in {roughly(waited)}." * (waited.total_seconds() >= 60)
            why = "The route before this one failed." if reason == "failed" else why
            chain = chain_steps.with_route(state, chain.but(due=chain.due[1:]), route, event.at)
        state.chains.put(chain)
        wakes = chain.again or pager.is_acknowledged(state, chain.outage_id, channel_id(route))
        more: dict[str, Any] = {"stepped": True, "wakes": wakes, "why": why}
        entries.enqueue(state, event, route, item, source_id=chain.source_id, **more)


@rules.on(NoticeFailed, NoticeUnsent)
def _pass_on(state: Executor, event: Event[NoticeOutcome]) -> None:
    channel, unsent = channel_id(event.payload.route), isinstance(event.payload, NoticeUnsent)
    for chain in state.chains.find(("waits_on", channel)):
        if unsent or entries.waiting(state, chain.id, channel):
            state.chains.put(chain_steps.passed_on(chain, event.at))


def _stop(state: Executor, event: Event[Payload], chains: Iterable[Chain], by: str) -> None:
    for chain in chains:
        # What stopped the incident itself also holds when it leaves its outage.
        own = chain.stopped_by == "incident"
        state.chains.put(chain_steps.stopped(state, chain, "incident" if own else by, event.at))
        _withdraw_steps(state, event, chain)


def _withdraw_steps(state: Executor, event: Event[Payload], chain: Chain) -> None:
    for route in chain.reached[1:]:
        for queued in entries.waiting(state, chain.id, channel_id(route)):
            if queued.stepped:
                entries.remove(state, event, queued)


def _answered(state: Executor, event: Event[Payload], chain: Chain, by: str) -> None:
    """Whoever answers for the incident that a page links to answers for all on that page."""
    _stop(state, event, [chain], by)
    for page in state.pages.find(chain.outage_id):
        if page.linked_id == chain.id:
            rest = state.chains.find(("running", chain.outage_id, page.channel_id))
            _stop(state, event, rest, "outage")
    if by != "approval" and not state.chains.count(("running", chain.outage_id)):
        state.outages.update(chain.outage_id, acknowledged_at=event.at)
    pager.acknowledge(state, event, chain.outage_id)


def _acknowledge(state: Executor, event: Event[Payload], id: str) -> None:
    if chain := state.chains.get(id):
        _answered(state, event, chain, "incident")
        return
    _stop(state, event, state.chains.find(("outage", id)), "outage")
    state.outages.update(id, acknowledged_at=event.at)
    pager.acknowledge(state, event, id)


@rules.on(incidents.IncidentAcknowledged, outages.OutageAcknowledged)
def _acknowledged(state: Executor, event: Event[Payload]) -> None:
    _acknowledge(state, event, event.record_id)


# The command counts even if someone else has the incident: a person has answered the page.
@rules.on(incidents.AcknowledgementGiven, incidents.CloseRequested, incidents.HandoverRequested)
def _acknowledgement_given(state: Executor, event: Event[incidents.OwnerCommand]) -> None:
    _acknowledge(state, event, event.payload.incident_id)


@rules.on(
    approvals.ApprovalGranted,
    approvals.ApprovalDenied,
    approvals.ApprovalExpired,
    approvals.ApprovalWithdrawn,
)
@rules.on(approvals.CapabilityRequestEnded, plans.ActionWithdrawn)
def _no_longer_asked(state: Executor, event: Event[Payload]) -> None:
    for chain in state.chains.find(event.record_id):
        if chain.id == event.record_id:
            state.chains.remove(chain.id)
            pager.resolve(state, event, chain.outage_id)
            continue
        chain = chain.but(item=None, item_id=None)
        state.chains.put(chain)
        if isinstance(event.payload, approvals.ApprovalDenied):
            _answered(state, event, chain, "incident")
        elif isinstance(event.payload, approvals.ApprovalGranted) and not chain.stopped_by:
            _answered(state, event, chain, "approval")


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Executor, event: Event[outages.IncidentsGrouped]) -> None:
    target = event.record_id
    for chain in filter(None, map(state.chains.get, event.payload.incident_ids)):
        if chain.outage_id == target:
            continue
        is_merged = chain.outage_id not in state.outages
        chain = chain.but(outage_id=target)
        if chain.stopped_by == "outage" and not is_merged:
            chain = chain_steps.started(state, chain.but(again=True), event.at)
        state.chains.put(moved := chain_steps.joined(state, chain, event.at))
        if moved.stopped_by:
            _withdraw_steps(state, event, moved)
    pager.acknowledge(state, event, target)


@rules.on(IncidentClosed, CommitmentFulfilled)
def _ended(state: Executor, event: Event[Payload]) -> None:
    state.own_steps.remove(event.record_id)
    state.chains.remove(event.record_id)
    if not pages.is_grouped(state, outage_id := pages.outage_id_of(state, event.record_id)):
        pager.resolve(state, event, outage_id)


@rules.on(outages.OutageEnded)
def _outage_ended(state: Executor, event: Event[outages.OutageEnded]) -> None:
    pager.resolve(state, event, event.record_id)
