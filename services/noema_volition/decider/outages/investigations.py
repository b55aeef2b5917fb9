"""Asks for investigations, within the mind's bounds, and ends the outages that are over."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import zip_longest

from noema_core.decider.records import by_age
from noema_core.decider.rules import Rules
from noema_core.decider.state import ONLY
from noema_core.domain.alerts.places import Place
from noema_core.domain.dependencies import Edge
from noema_core.events.investigations import InvestigationRequested, Suspect, SuspectAlert
from noema_core.events.outages import InvestigationAbandoned, OutageEnded
from noema_volition.decider.analysis.survey import INVESTIGATION_TIMEOUT, can_investigate, walk_from
from noema_volition.decider.outages import assessment
from noema_volition.decider.outages.inquiries import MAX_PER_MINUTE
from noema_volition.decider.records.outages import Outage
from noema_volition.decider.records.walks import direct_dependencies
from noema_volition.decider.state import Volition, VolitionContext

_MAX_AT_ONCE = 4
_MAX_SUSPECTS, _MAX_CALLERS, _MAX_EDGES, _MAX_CHANGES = 50, 10, 300, 20

# Decides last, so that no notice waits for it, and so that an incident that replaces another in
# the same decision carries on its outage.
rules = Rules[Volition](__name__, decides_after="notices")


@rules.step_even_if_paused
def _end_outages(ctx: VolitionContext) -> None:
    # An alarm whose incident is yet to open may carry one on.
    if ctx.state.alarms.earliest("unopened") and not ctx.state.paused:
        return
    for outage in ctx.while_room(ctx.state.outages.in_order(by_age, "emptied")):
        ctx.set_cause(outage.last_event)
        ctx.emit(OutageEnded(outage_id=outage.id))


@rules.step_even_if_paused
def _abandon_unanswered(ctx: VolitionContext) -> None:
    overdue = ctx.state.investigations.queued_by({"asked": ctx.now - INVESTIGATION_TIMEOUT})
    for each in ctx.until_full(overdue):
        ctx.set_cause(each.cause)
        ctx.emit(InvestigationAbandoned(investigation_id=each.id))


def _budget_returns_at(state: Volition) -> datetime | None:
    recent = state.recent_investigations.get(ONLY)
    spent = recent is not None and len(recent.asked_at) >= MAX_PER_MINUTE
    return recent.asked_at[0] + timedelta(minutes=1) if recent and spent else None


@rules.step
def _investigate(ctx: VolitionContext) -> None:
    state = ctx.state
    if not can_investigate(ctx):
        return
    for inquiry in state.inquiries.first_queued("due", _MAX_AT_ONCE - len(state.investigations)):
        if ctx.full or ctx.now < max(
            inquiry.due_at or ctx.now, _budget_returns_at(state) or ctx.now
        ):
            return
        _request(ctx, state.outages[inquiry.id])


@rules.wakes_at
def _times(state: Volition) -> Iterator[datetime | None]:
    if due_at := state.inquiries.earliest("due"):
        yield max(due_at, _budget_returns_at(state) or due_at)
    if asked_at := state.investigations.earliest("asked"):
        yield asked_at + INVESTIGATION_TIMEOUT


def _suspects(state: Volition, failing: list[Place]) -> list[Place]:
    """The failing subjects, then what they need, nearest first, then a few that need them."""
    walks = [walk_from(state, each).dependencies[:_MAX_SUSPECTS] for each in failing]
    needed = [each.place for nth in zip_longest(*walks) for each in nth if each]
    root = failing[0]
    calls = [each.edge for each in state.edges.find(("to", root.key))[:_MAX_CALLERS]]
    callers = [
        root.but(name=e.subject, kind="service", namespace=e.subject_namespace or root.namespace)
        for e in calls
        if e.kind == "depends_on" and root.is_in(e.cluster, e.target_namespace)
    ]
    # An investigation tells subjects apart by name.
    named = dict[str, Place]()
    for place in (*failing, *needed, *callers):
        named.setdefault(place.key, place)
    return [*named.values()][:_MAX_SUSPECTS]


def _edges_among(state: Volition, suspects: list[Place]) -> dict[str, Edge]:
    """By belief, with each name spelt as its suspect's is."""
    names = {each.key: each.name for each in suspects}
    edges = {
        known.id: known.edge.but(subject=place.name, target=names[to.key])
        for place in suspects
        for known, to in direct_dependencies(state.edges, place)
        if to.key in names
    }
    return dict([*edges.items()][:_MAX_EDGES])


def _request(ctx: VolitionContext, outage: Outage) -> None:
    state, incidents = ctx.state, assessment.leading_incidents(ctx.state, outage)
    named = [*(e.place for e in incidents), outage.root, outage.at_fault]
    suspects = _suspects(state, [*filter(None, named)])
    names, edges = {e.key: e.name for e in suspects}, _edges_among(state, suspects)
    known = assessment.changes_to(state, outage, suspects)
    changes = [each for each in known if each.at > outage.since - assessment.RECENT][:_MAX_CHANGES]
    if doubt := assessment.doubt_in(state, outage, incidents, changes):
        # Only the first alert's subject and its dependencies are ranked.
        incidents.sort(key=lambda each: each is not doubt.incident)
    to_wall = ctx.global_state.clock_steps.to_wall
    alerts = [
        SuspectAlert(
            subject=names[each.place.key],
            name=each.alerts[0].name if each.alerts else each.responsibility,
            since=to_wall(each.alerts[0].since if each.alerts else each.opened_at),
            labels=each.labels,
            source_url=each.alerts[0].source_url if each.alerts else "",
        )
        for each in incidents
        if each.place
    ]
    # After a merge, it may be left with incidents that are about nothing on the map.
    alerts = alerts or [
        SuspectAlert(subject=suspects[0].name, name="", since=to_wall(outage.since))
    ]
    request = InvestigationRequested(
        outage_id=outage.id,
        incident_ids=tuple(each.id for each in incidents),
        alerts=tuple(alerts),
        suspects=tuple(Suspect(**vars(each)) for each in suspects),
        edges=tuple(edges.values()),
        changes=tuple(each.change for each in changes),
    )
    sources = [*edges, *(each.source_id for each in changes)]
    ctx.set_cause(outage.last_event)
    ctx.emit(
        request,
        parents=[*request.incident_ids[:3], *sources[:_MAX_CALLERS]],
        derived_from=[*sources, *(id for each in incidents for id in each.read_ids[:2])],
    )
