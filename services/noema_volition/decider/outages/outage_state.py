"""Folds the map, and each outage: its incidents, its root and its acknowledgement."""

from datetime import datetime

from noema_core.decider.rules import Rules
from noema_core.domain.alerts.places import Place
from noema_core.domain.diagnosis import OutageCause
from noema_core.events import commitments, dependencies, model_investigations, notices, outages
from noema_core.events.envelope import Event, Payload
from noema_core.events.incidents import IncidentAcknowledged, IncidentOpened, NoteAdded
from noema_core.events.minds import MindConfigured
from noema_volition.decider.analysis.survey import began_at, walk_from
from noema_volition.decider.records.incidents import Incident, Membership
from noema_volition.decider.records.outages import KnownEdge, Outage, Verdict, own_outage_id
from noema_volition.decider.state import Volition

_MAX_LISTED = 5000
_MAX_COUNTED_NAMES = 100
_MAX_MERGED = 100

rules = Rules[Volition](
    __name__,
    owns="edges outages",
    writes="incidents",
    folds_after="alarms incident_state recurrences",
)


@rules.on(dependencies.MapChanged)
def _map_changed(state: Volition, event: Event[dependencies.MapChanged]) -> None:
    for id in event.payload.removed:
        state.edges.remove(id)
    for each in () if event.erased else event.payload.added:
        state.edges.put(KnownEdge(id=each.belief_id, edge=each.edge))


@rules.on(MindConfigured)
def _examine_all(state: Volition, event: Event[MindConfigured]) -> None:
    state.to_regroup.add_all()


def _counted(outage: Outage, incident: Incident, step: int) -> dict[str, int]:
    counts, name = dict(outage.alert_counts), incident.first_alert_name
    if name and (name in counts or len(counts) < _MAX_COUNTED_NAMES):
        counts[name] = counts.get(name, 0) + step
        if counts[name] <= 0:
            del counts[name]
    return counts


def _without(items: tuple[str, ...], item: str) -> tuple[str, ...]:
    if item not in items:
        return items
    index = items.index(item)
    return items[:index] + items[index + 1 :]


def _with(outage: Outage, incident: Incident) -> Outage:
    subjects = outage.subjects
    if incident.plain_subject not in subjects:
        subjects = (*subjects[-_MAX_LISTED:], incident.plain_subject)
    return outage.but(
        subjects=subjects,
        incident_ids=(*outage.incident_ids[-_MAX_LISTED:], incident.id),
        open_ids=(*outage.open_ids, incident.id),
        alert_counts=_counted(outage, incident, 1),
        since=min(outage.since, began_at(incident)),
    )


def _no_longer_open(outage: Outage, incident: Incident, event: Event[Payload]) -> Outage:
    open_ids, counts = _without(outage.open_ids, incident.id), _counted(outage, incident, -1)
    return outage.but(open_ids=open_ids, alert_counts=counts, last_event=event.cause)


def _new(id: str, root: Place | None, event: Event[Payload]) -> Outage:
    return Outage(id=id, root=root, since=event.at, opened_at=event.at, last_event=event.cause)


@rules.on(commitments.CommitmentDue, IncidentOpened)
def _opened(state: Volition, event: Event[commitments.CommitmentDue | IncidentOpened]) -> None:
    incident, place = state.incidents[event.id], None
    if not incident.belief_ids:
        return
    # A belief's subject may be free text, and an alarm about monitoring names no system.
    if incident.origin != "monitoring" and incident.subject == incident.plain_subject:
        place = Place.of(incident.subject, incident.subject_kind, incident.labels)
    id = own_outage_id(incident.id)
    state.outages.put(_with(_new(id, place, event), incident))
    state.incidents.update(incident.id, outage_id=id, place=place)


@rules.on(commitments.IncidentClosed, commitments.CommitmentFulfilled)
def _closed(
    state: Volition, event: Event[commitments.IncidentClosed | commitments.CommitmentFulfilled]
) -> None:
    incident = state.incidents.get(event.payload.incident_id)
    if incident is None or (outage := state.outages.get(incident.outage_id)) is None:
        return
    outage = _no_longer_open(outage, incident, event)
    if not (outage.open_ids or outage.recorded):
        outage = outage.but(status="ended", closed_at=event.at)
    state.outages.put(outage)


@rules.on(outages.OutageEnded)
def _ended(state: Volition, event: Event[outages.OutageEnded]) -> None:
    state.outages.update(
        event.record_id, status="ended", closed_at=event.at, provisional_until=None
    )


def _take_out(
    state: Volition, incident: Incident, event: Event[outages.IncidentsGrouped]
) -> Outage:
    """Returns the outage that it leaves."""
    left = _no_longer_open(state.outages[incident.outage_id or ""], incident, event)
    # One that outlasted the cause was still a part of the outage.
    if not event.payload.outlasted:
        left = left.but(incident_ids=_without(left.incident_ids, incident.id))
        alike = state.incidents.find(("subject", incident.subject.lower()))
        if not any(each.outage_id == left.id and each.id != incident.id for each in alike):
            left = left.but(subjects=_without(left.subjects, incident.plain_subject))
    return left


def _hand_over_verdict(
    left: Outage, to: Outage, incident: Incident, *, merged: bool
) -> tuple[Outage, Outage]:
    """A verdict goes with the subject that it names. An operator's also survives a merge."""
    verdict = left.verdict
    if verdict is None or verdict.cleared:
        return left, to
    by_operator = verdict.cause.basis == "operator"
    names_theirs = any(each and verdict.place.matches(each) for each in (to.root, incident.place))
    names_own = left.root is not None and verdict.place.matches(left.root)
    if by_operator and merged and not (to.verdict and to.verdict.cause.basis == "operator"):
        return left, to.but(verdict=verdict)
    if not names_theirs or by_operator or (names_own and not merged):
        return left, to
    if to.root and verdict.place.matches(to.root) and to.verdict is None:
        to = to.but(verdict=verdict)
    return left.but(verdict=None), to


def _moved(
    incident: Incident, event: Event[outages.IncidentsGrouped], remind_at: datetime
) -> Incident:
    move, before = event.payload, incident.membership
    if before.acknowledged and incident.acknowledged_by and incident.outage_id != move.outage_id:
        incident = incident.but(acknowledged_at=None, acknowledged_by=None, notice_at=remind_at)
    membership = Membership(basis=move.basis, shared=move.shared, moves=before.moves + 1)
    is_unanswered = incident.status == "escalated" and not incident.acknowledged_at
    if (move.basis in ("apart", "split") or move.outlasted) and is_unanswered:
        # People were told of it as a part of something else.
        incident = incident.but(notice_at=event.at, repeats=0)
    return incident.but(outage_id=move.outage_id, membership=membership, cause=event.cause)


def _needs_root(state: Volition, move: outages.IncidentsGrouped, outage: Outage) -> bool:
    """It may instead have followed a member that is there only provisionally."""
    places = (each.place for each in map(state.incidents.get, move.incident_ids) if each)
    root = outage.root
    return any(root and e and (root.matches(e) or walk_from(state, e).to(root)) for e in places)


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Volition, event: Event[outages.IncidentsGrouped]) -> None:
    move = event.payload
    outage = state.outages.get(move.outage_id) or _new(move.outage_id, move.root, event)
    if move.root and move.root != outage.root:
        outage = outage.but(root=move.root, traced="", traced_from=(), verdict=None)
    for incident in filter(None, map(state.incidents.get, move.incident_ids)):
        if incident.outage_id == outage.id:
            membership = incident.membership.but(basis=move.basis)
            state.incidents.update(incident.id, membership=membership)
            continue
        left = _take_out(state, incident, event)
        left, outage = _hand_over_verdict(left, outage, incident, merged=left.id in move.merged_ids)
        if move.outlasted and left.root:
            outage = outage.but(outlasted=left.root.key)
        outage = _with(outage, incident)
        state.outages.put(left)
        state.incidents.put(_moved(incident, event, event.at + state.configuration.escalate_after))
    for merged in filter(None, map(state.outages.get, move.merged_ids)):
        # What it still lists are the incidents that had ended.
        outage = outage.but(incident_ids=outage.incident_ids + merged.incident_ids)
        if merged.subjects:
            outage = outage.but(subjects=tuple(dict.fromkeys((*outage.subjects, *merged.subjects))))
        if merged.recorded:
            earlier = (*outage.merged_ids, *merged.merged_ids, merged.id)
            outage = outage.but(merged_ids=earlier[-_MAX_MERGED:])
        state.outages.remove(merged.id)
    if move.basis == "dependency" and not outage.traced and _needs_root(state, move, outage):
        outage = outage.but(traced=move.reason, traced_from=event.parents[1:])
    until = move.until or outage.provisional_until
    state.outages.put(outage.but(recorded=True, provisional_until=until, last_event=event.cause))


@rules.on(outages.OutageTraced)
def _traced(state: Volition, event: Event[outages.OutageTraced]) -> None:
    traced, outage = event.payload, state.outages[event.record_id]
    verdict = outage.verdict
    # A ranking that was made without the new root's alert no longer stands.
    if verdict and verdict.cause.basis != "operator" and not verdict.place.matches(traced.root):
        verdict = None
    state.outages.update(
        outage.id,
        root=traced.root,
        traced=traced.reason,
        traced_from=event.parents[1:],
        verdict=verdict,
        recorded=True,
        last_event=event.cause,
    )
    membership = state.incidents[traced.incident_id].membership
    state.incidents.update(
        traced.incident_id, membership=membership.but(moves=membership.moves + 1)
    )


@rules.on(outages.ProvisionalGroupingEnded)
def _wait_ended(state: Volition, event: Event[outages.ProvisionalGroupingEnded]) -> None:
    state.outages.update(event.record_id, provisional_until=None)


@rules.on(outages.OutageAssessed)
def _assessed(state: Volition, event: Event[outages.OutageAssessed]) -> None:
    facts = event.payload.facts
    shown = {"cause": facts.cause, "changes": facts.changes, "unread": facts.unread}
    shown["without_logs"] = event.payload.without_logs
    state.outages.update(
        event.record_id,
        facts=facts,
        facts_erased=event.erased,
        assessed_in=event.id,
        recorded=True,
        **shown,
    )


@rules.on(model_investigations.ModelConcluded)
def _concluded(state: Volition, event: Event[model_investigations.ModelConcluded]) -> None:
    conclusion = event.payload.conclusion
    state.outages.update(event.record_id, model_conclusion=conclusion, recorded=True)
    for id in event.payload.incident_ids:
        state.incidents.update(id, model_conclusion=conclusion, concluded_in=event.id)


@rules.on(outages.OutageCauseCorrected)
def _corrected(state: Volition, event: Event[outages.OutageCauseCorrected]) -> None:
    word, verdict = event.payload, None
    if word.cause:
        said = f"{word.by.name} says so" + (f": {word.note}" if word.note else ".")
        cause = OutageCause(
            subject=word.cause.name,
            basis="operator",
            conclusive=True,
            trusted=True,
            evidence=(said,),
        )
        verdict = Verdict(cause=cause, place=word.cause, source_id=event.causation_id or event.id)
    state.outages.update(event.record_id, verdict=verdict, recorded=True, last_event=event.cause)


def _acknowledge_with(state: Volition, incident: Incident, outage: Outage, at: datetime) -> None:
    if incident.acknowledged_at is None or incident.membership.acknowledged:
        state.incidents.update(
            incident.id,
            acknowledged_at=at,
            acknowledged_by=outage.acknowledged_by,
            notice_at=None,
            membership=incident.membership.but(acknowledged=True),
        )


@rules.on(outages.OutageAcknowledged)
def _acknowledged(state: Volition, event: Event[outages.OutageAcknowledged]) -> None:
    before, owner = state.outages[event.record_id], event.payload.owner
    former = state.owner_of(before)
    outage = before.but(recorded=True, acknowledged_at=event.at, acknowledged_by=owner)
    state.outages.put(outage)
    for incident in map(state.incidents.__getitem__, outage.open_ids):
        # What its former owner took one by one goes with it.
        if former and incident.acknowledged_by == former:
            state.incidents.update(incident.id, acknowledged_at=event.at, acknowledged_by=owner)
        # The others have yet to tell their own routes.
        if incident.told and not (incident.untold_ids or incident.rose_from):
            _acknowledge_with(state, incident, outage, event.at)


@rules.on(NoteAdded)
def _noted(state: Volition, event: Event[NoteAdded]) -> None:
    state.outages.update(event.record_id, recorded=True)


@rules.on(IncidentAcknowledged)
def _acknowledged_itself(state: Volition, event: Event[IncidentAcknowledged]) -> None:
    incident = state.incidents.get(event.record_id)
    if incident and incident.membership.acknowledged:
        state.incidents.update(incident.id, membership=incident.membership.but(acknowledged=False))


@rules.on(notices.EscalationAdvanced)
def _lapsed(state: Volition, event: Event[notices.EscalationAdvanced]) -> None:
    """Ends an acknowledgement that an escalation chain has outwaited, so anyone can take it."""
    if event.payload.reason != "ack_timeout":
        return
    nobody = {"acknowledged_at": None, "acknowledged_by": None}
    for incident in filter(None, map(state.incidents.get, event.payload.about_ids)):
        state.outages.update(incident.outage_id, **nobody)
        if incident.acknowledged_by:
            remind_at = event.at + state.configuration.escalate_again_after
            membership = incident.membership.but(acknowledged=False)
            state.incidents.update(
                incident.id, notice_at=remind_at, membership=membership, **nobody
            )


@rules.on(commitments.IncidentEscalated)
def _escalated(state: Volition, event: Event[commitments.IncidentEscalated]) -> None:
    """A victim of an acknowledged outage is told once. News of its root needs a new answer."""
    incident = state.incidents[event.record_id]
    outage = state.outages.get(incident.outage_id)
    if outage and outage.acknowledged_by and not outage.is_about(incident.place):
        _acknowledge_with(state, incident, outage, event.at)
