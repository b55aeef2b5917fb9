"""Folds what investigations find, and when each outage is due for its next one."""

from datetime import datetime, timedelta

from noema_core.base.names import derive_id
from noema_core.base.normalization import normal_name
from noema_core.decider.rules import Rules
from noema_core.decider.state import ONLY
from noema_core.domain.alerts.places import Place
from noema_core.domain.diagnosis import OutageCause, Ranking
from noema_core.events import commitments, history, incidents, outages
from noema_core.events.envelope import Event, Payload
from noema_core.events.investigations import InvestigationCompleted, InvestigationRequested
from noema_volition.decider.analysis.survey import is_alerting, walk_from
from noema_volition.decider.outages.recoveries import clear_verdict, is_recovering
from noema_volition.decider.records.outages import (
    Findings,
    HealthReading,
    Inquiry,
    Investigation,
    Outage,
    RecentInvestigations,
    Verdict,
    own_outage_id,
)
from noema_volition.decider.state import Volition

MAX_PER_MINUTE = 20
# The gap between an outage's investigations doubles from the first to the longest.
_FIRST_GAP, _LONGEST_GAP = timedelta(seconds=10), timedelta(minutes=2)
_MAX_ROUNDS = 60
_HEALTH_KEPT_FOR = timedelta(days=1)
_MAX_HEALTH_READINGS = 2000
_UNANSWERED = "The investigation got no answer in time."

rules = Rules[Volition](
    __name__,
    owns="health inquiries investigations recent_investigations",
    writes="outages recoveries",
    reads="alarms edges incidents",
    folds_after="outage_state",
)


def _schedule(state: Volition, outage_id: str, now: datetime) -> None:
    """Makes the outage due after its gap, or after the answer that it awaits."""
    if state.outages[outage_id].root is None:
        return
    inquiry = state.inquiries.get(outage_id) or Inquiry(id=outage_id, due_at=None)
    if state.investigations.count(outage_id):
        state.inquiries.put(inquiry.but(outdated=True))
    elif inquiry.due_at is None and inquiry.rounds < _MAX_ROUNDS:
        gap = min(_FIRST_GAP * 2 ** min(max(inquiry.rounds - 1, 0), 8), _LONGEST_GAP)
        due_at = max(now, inquiry.asked_at + gap) if inquiry.asked_at else now
        state.inquiries.put(inquiry.but(due_at=due_at))


@rules.on(commitments.CommitmentDue, incidents.IncidentOpened)
def _opened(state: Volition, event: Event[Payload]) -> None:
    if state.incidents[event.id].place:
        _schedule(state, own_outage_id(event.id), event.at)


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Volition, event: Event[outages.IncidentsGrouped]) -> None:
    move = event.payload
    for id in move.merged_ids:
        state.inquiries.remove(id)
        for each in state.investigations.find(id):
            state.investigations.update(each.id, outage_id=move.outage_id)
    if move.basis != "subject" or move.outage_id not in state.inquiries:
        _schedule(state, move.outage_id, event.at)


@rules.on(outages.OutageTraced, outages.OutageCauseCorrected)
def _changed(state: Volition, event: Event[Payload]) -> None:
    _schedule(state, event.record_id, event.at)


@rules.on(commitments.IncidentClosed, commitments.CommitmentFulfilled, outages.OutageEnded)
def _ended(state: Volition, event: Event[Payload]) -> None:
    state.inquiries.remove(state.ended_outage_id(event.record_id))


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Volition, event: Event[history.MindBegun]) -> None:
    """The answers go to the mind that asked, and its outages take in no incident of this one."""
    for outage in state.outages:
        state.outages.update(outage.id, root=None, verdict=None, provisional_until=None)
    state.investigations.clear()
    state.inquiries.clear()


@rules.on(InvestigationRequested)
def _requested(state: Volition, event: Event[InvestigationRequested]) -> None:
    id = event.payload.outage_id
    suspects = tuple(Place(**vars(each)) for each in event.payload.suspects)
    state.investigations.put(
        Investigation(
            id=event.id, outage_id=id, suspects=suspects, asked_at=event.at, cause=event.cause
        )
    )
    rounds = state.inquiries[id].rounds + 1 if id in state.inquiries else 1
    state.inquiries.put(Inquiry(id=id, rounds=rounds, asked_at=event.at, due_at=None))
    recent = state.recent_investigations.get(ONLY)
    times = (*(recent.asked_at if recent else ()), event.at)[-MAX_PER_MINUTE:]
    state.recent_investigations.put(RecentInvestigations(id=ONLY, asked_at=times))


def _nodes_in(result: InvestigationCompleted) -> dict[str, tuple[str, ...]]:
    nodes = dict[str, tuple[str, ...]]()
    for edge in (each for each in result.edges if each.kind == "runs_on"):
        subject = normal_name(edge.subject)
        nodes[subject] = (*nodes.get(subject, ()), normal_name(edge.target))
    return nodes


def _with_nodes(asked: Investigation, result: InvestigationCompleted) -> Investigation:
    """It read the suspects' nodes too, even those that were not on the map."""
    edges = (each for each in result.edges if each.kind == "runs_on")
    node = asked.suspects[0].but(kind="node", namespace="")
    nodes = (node.but(name=each.target, cluster=each.cluster) for each in edges)
    return asked.but(suspects=(*asked.suspects, *nodes))


def _note_health(state: Volition, asked: Investigation, health: dict[str, bool]) -> None:
    for place in asked.suspects:
        id = derive_id("health", *place.address)
        if health.get(place.key) and is_recovering(state, place):
            # It may be flapping, and a new burst does not stand out from the last ones.
            state.health.remove(id)
        elif place.key in health:
            read = {
                "healthy": health[place.key],
                "at": asked.asked_at,
                "investigation_id": asked.id,
            }
            state.health.put(HealthReading(id=id, place=place, **read))
    old = state.health.queued_by({"kept": asked.asked_at - _HEALTH_KEPT_FOR})
    surplus = len(state.health) - _MAX_HEALTH_READINGS
    state.health.remove_all(old or state.health.first_queued("kept", surplus))


def _verdict_in(ranking: Ranking, asked: Investigation) -> Verdict | None:
    if not (ranking.conclusive and ranking.causes):
        return None
    first = ranking.causes[0]
    named = (each for each in asked.suspects if each.key == normal_name(first.subject))
    place = next(named, None) or asked.suspects[0].but(name=first.subject, kind="service")
    cause = OutageCause(
        subject=first.subject,
        kind=first.kind,
        basis="evidence",
        conclusive=True,
        trusted=ranking.trusted_cause == first.subject,
        evidence=first.evidence,
    )
    return Verdict(
        cause=cause, place=place, source_id=asked.id, change=first.change, resource=first.resource
    )


def _stands(state: Volition, found: Verdict, outage: Outage, health: dict[str, bool]) -> bool:
    """Whether a ranking's cause replaces what the outage has."""
    before = outage.verdict
    if before and before.cause.basis == "operator":
        return False
    same = before is not None and before.place.matches(found.place)
    # The evidence goes on showing a trouble for a while after it is over.
    if found.place.key == outage.outlasted or (same and before and before.cleared):
        return health.get(found.place.key) is False
    # Words in a log must not lift a hold, any more than make one.
    # Nor may they blame a service for the errors that its alerting dependency gives it.
    is_a_victim = outage.traced and outage.root and walk_from(state, found.place).to(outage.root)
    return found.cause.trusted or not (outage.blamed or is_a_victim)


def _ask_again_if_needed(state: Volition, outage_id: str, now: datetime) -> None:
    outage, inquiry = state.outages[outage_id], state.inquiries.get(outage_id)
    if inquiry is None:
        return
    # Only a reading can show that a cause with no alert has recovered.
    unwatched = outage.blamed and not is_alerting(state, outage.blamed, outage.since)
    # Words in a log must not end the search for a cause that stands without them.
    solved = outage.verdict and outage.verdict.cause.trusted
    unsolved = not solved and inquiry.rounds <= state.configuration.investigation_retries
    if inquiry.outdated or unwatched or unsolved:
        _schedule(state, outage_id, now)


@rules.on(InvestigationCompleted)
def _completed(state: Volition, event: Event[InvestigationCompleted]) -> None:
    result, asked = event.payload, state.investigations.get(event.record_id)
    if asked is None:
        return
    state.investigations.remove(asked.id)
    asked = _with_nodes(asked, result)
    health = {normal_name(name): read == "healthy" for name, read in result.health.items()}
    found = _verdict_in(result.ranking, asked)
    if found and found.cause.trusted and found.place.key in health:
        # What the evidence blames is not healthy, even if it is up.
        health = {key: read for key, read in health.items() if key != found.place.key or not read}
    _note_health(state, asked, health)
    if (outage := state.outages.get(asked.outage_id)) is None:
        return
    findings = Findings(
        investigation_id=asked.id,
        changes=result.changes,
        unread=result.ranking.unread,
        nodes=_nodes_in(result),
        lag=event.lag,
    )
    outage = outage.but(findings=findings, recorded=True, last_event=event.cause)
    if found and _stands(state, found, outage, health):
        outage = outage.but(verdict=found)
    if outage.verdict and health.get(outage.verdict.place.key) is False:
        outage = outage.but(verdict=outage.verdict.but(read_unhealthy=True))
    state.outages.put(outage)
    if outage.blamed and health.get(outage.blamed.key) and _is_judged_by_readings(state, outage):
        clear_verdict(state, outage, asked.id, event)
    _ask_again_if_needed(state, outage.id, event.at)


def _is_judged_by_readings(state: Volition, outage: Outage) -> bool:
    """An operator may know of a fault that no reading shows, so it must have been seen to end."""
    verdict = outage.verdict
    assert verdict
    if is_alerting(state, verdict.place, outage.since):
        return False
    return verdict.cause.basis != "operator" or verdict.read_unhealthy


@rules.on(outages.InvestigationAbandoned)
def _abandoned(state: Volition, event: Event[outages.InvestigationAbandoned]) -> None:
    # Its answer may have reached the log first.
    if (asked := state.investigations.get(event.record_id)) is None:
        return
    state.investigations.remove(asked.id)
    if outage := state.outages.get(asked.outage_id):
        findings = outage.findings or Findings(investigation_id=asked.id)
        state.outages.update(outage.id, findings=findings.but(unread=(_UNANSWERED,)))
        _ask_again_if_needed(state, outage.id, event.at)
