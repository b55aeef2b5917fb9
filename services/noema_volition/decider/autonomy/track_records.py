"""Keeps, for each kind of incident, what was done about it and how that went."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

import orjson

from noema_core.base.values import Json
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.places import Place
from noema_core.domain.alerts.scrape import EXPORTED
from noema_core.domain.alerts.severity import WARNING, rank_of
from noema_core.domain.environments import ENVIRONMENT_LABELS
from noema_core.events import approvals, beliefs, commitments, execution, history, outages, plans
from noema_core.events.envelope import Event, Payload
from noema_core.events.incidents import IncidentOpened
from noema_core.events.system import CommandRefused
from noema_volition.decider.analysis.credit import case_of, records_at
from noema_volition.decider.records.incidents import TAKES_EFFECT_WITHIN, Incident
from noema_volition.decider.records.track_records import (
    Case,
    OpenWrite,
    Standing,
    TrackRecord,
    Trial,
    Write,
    standing_id,
    track_record_id,
)
from noema_volition.decider.records.walks import direct_dependencies
from noema_volition.decider.state import Volition

MAX_CASES = 30
# For each queue of track records.
MAX_KINDS = 250
_MAX_STANDINGS = 5000
# Incidents, alerts and writes of one case.
_MAX_PARTS = 5
_MAX_PARAMETER_BYTES = 2000
_PLACE_LABELS = [
    prefix + name
    for name in ("cluster", "namespace", *ENVIRONMENT_LABELS)
    for prefix in ("", EXPORTED)
]

rules = Rules[Volition](
    __name__,
    owns="open_writes standings track_records",
    reads="changes commitments edges incidents intentions invalidated plans wants",
    folds_after="closing",
)


def _put(state: Volition, record: TrackRecord, event: Event[Payload]) -> None:
    record, table = record.but(changed_at=event.at, cause=event.cause), state.track_records
    table.put(record)
    queue = record.queued[0]
    table.remove_all(table.first_queued(queue, table.queue_length(queue) - MAX_KINDS))


def _update_case(state: Volition, event: Event[Payload], incident_id: str, **changes: Any) -> None:
    if found := case_of(state, incident_id):
        record, case = found
        if (changed := case.but(**changes)) != case:
            cases = tuple(changed if each is case else each for each in record.cases)
            _put(state, record.but(cases=cases), event)


def _update_trial(
    state: Volition, event: Event[Payload], id: str, change: Callable[[Trial], Trial | None]
) -> None:
    for record in state.track_records.find(("request", id)):
        for case, trial in record.trials:
            if trial.request_id == id:
                trials = (change(each) if each is trial else each for each in case.trials)
                _update_case(state, event, case.incident_ids[-1], trials=(*filter(None, trials),))


def update_standing(state: Volition, capability: str, target: str, **changes: Any) -> None:
    id = standing_id(capability, target)
    standing = state.standings.get(id) or Standing(id=id)
    state.standings.put_latest(standing.but(**changes), _MAX_STANDINGS)


def _object(state: Volition, write: Write, objection: str) -> None:
    if write.target:
        update_standing(state, write.capability, write.target, objection=objection)


@rules.on(commitments.CommitmentDue, IncidentOpened)
def _opened(state: Volition, event: Event[commitments.CommitmentDue | IncidentOpened]) -> None:
    incident, belief_id = state.incidents[event.id], event.payload.belief_id
    if not (incident.alerts and belief_id) or incident.subject_kind in ("monitoring", "unknown"):
        return
    alert = incident.alerts[0]
    place = Place.of(incident.subject, incident.subject_kind, incident.labels)
    id = track_record_id(alert.name, place)
    record = state.track_records.get(id) or TrackRecord(
        id=id,
        alert=alert.name,
        place=place,
        labels={},
        route=None,
        changed_at=event.at,
        cause=event.cause,
    )
    cases = list(record.cases)
    if cases and belief_id in cases[-1].belief_ids:
        first, *later = cases[-1].incident_ids
        cases[-1] = cases[-1].but(incident_ids=(first, *later[2 - _MAX_PARTS :], event.id))
    else:
        began_at = min(alert.since, event.at)
        if cases and (ended_at := cases[-1].cleared_at) and began_at < ended_at:
            # The sender gave a new episode the old one's start.
            began_at = event.at
        case = Case(
            incident_ids=(event.id,),
            belief_ids=(belief_id,),
            began_at=began_at,
            began_on=began_at - event.lag,
            erased=event.erased or belief_id in state.invalidated,
        )
        cases.append(case)
        if rank_of(alert.severity) >= WARNING:
            _note_harm(state, record, began_at)
    record = record.but(
        labels={name: incident.labels[name] for name in _PLACE_LABELS if name in incident.labels},
        route=incident.route,
        cases=tuple(cases[-MAX_CASES:]),
        forgotten=record.forgotten + sum(not each.erased for each in cases[:-MAX_CASES]),
    )
    _put(state, record, event)


def _note_harm(state: Volition, new: TrackRecord, began_at: datetime) -> None:
    """Blames a write for another alert that begins soon after it, on its subject or a dependant."""
    needs = (to for _, to in direct_dependencies(state.edges, new.place))
    for record in (each for place in (new.place, *needs) for each in records_at(state, place)):
        case = record.cases[-1]
        # While a dependency still fails, that explains its dependant's alert.
        is_over = case.cleared_at is not None and case.cleared_at < began_at
        if record.id != new.id and (is_over or record.place.key == new.place.key):
            for trial in case.trials:
                if trial.started_at < began_at <= trial.started_at + TAKES_EFFECT_WITHIN:
                    harm = f"{new.alert} began on {new.place.name} right after it"
                    _suspect(state, trial, harm, began_at)


def _suspect(state: Volition, trial: Trial, harm: str, at: datetime) -> None:
    """Once may be chance. A second run that is followed by an alert settles it."""
    standing = state.standings.get(standing_id(trial.capability, trial.target)) or Standing(id="")
    if standing.suspected_id in ("", trial.request_id):
        suspected = {"suspicion": harm, "suspected_id": trial.request_id}
        counts_from = max(at, standing.counts_from)
        update_standing(state, trial.capability, trial.target, **suspected, counts_from=counts_from)
    else:
        _object(state, trial, harm)


@rules.on(commitments.IncidentJoined)
def _joined(state: Volition, event: Event[commitments.IncidentJoined]) -> None:
    found, id = case_of(state, event.record_id), event.payload.belief_id
    if found and len(ids := found[1].belief_ids) < _MAX_PARTS and id not in ids:
        _update_case(state, event, event.record_id, belief_ids=(*ids, id))


@rules.on(beliefs.BeliefSuperseded)
def _cleared(state: Volition, event: Event[beliefs.BeliefSuperseded]) -> None:
    at = min(event.payload.valid_to, event.at)
    for record in state.track_records.find(("alarm", event.record_id)):
        case = next(e for e in reversed(record.cases) if event.record_id in e.belief_ids)
        _update_case(state, event, case.incident_ids[-1], cleared_at=max(at, case.began_at))


@rules.on(commitments.IncidentClosed)
def _closed(state: Volition, event: Event[commitments.IncidentClosed]) -> None:
    found = case_of(state, event.record_id) if event.payload.status == "resolved" else None
    if found and (at := (case := found[1]).cleared_at):
        since = max(case.began_at, at - TAKES_EFFECT_WITHIN)
        acted = any(each.started_at <= at for each in case.trials)
        if not (acted or state.changes.queued_between("kept", since, at)):
            _update_case(state, event, event.record_id, unaided=True)


@rules.on(outages.OutageAssessed)
def _assessed(state: Volition, event: Event[outages.OutageAssessed]) -> None:
    facts = event.payload.facts
    cause = facts.cause if facts.cause and facts.cause.conclusive else None
    for member in facts.members:
        is_own = cause is not None and cause.subject.lower() == member.subject.lower()
        caused_by = cause.subject if cause and not is_own else ""
        _update_case(state, event, member.incident_id, caused_by=caused_by)


@rules.on(plans.ActionRequested)
def _requested(state: Volition, event: Event[plans.ActionRequested]) -> None:
    asked = event.payload
    if not (asked.writes and asked.target):
        return
    plan = state.plans[asked.plan_id]
    incident = state.incident_of(state.intentions[plan.intention_id].want_id)
    duty = state.commitments.get(incident.commitment_id) if incident else None
    is_written = duty is not None and bool(duty.terms.runbook) and plan.strategy == "runbook"
    write = Write(
        capability=asked.capability,
        target=asked.target,
        origin="runbook" if is_written else "suggestion" if incident else "order",
        cautious=asked.needs_approval,
        checked=plan.following_check is not None,
    )
    incident_id = incident.id if incident else None
    state.open_writes.put(
        OpenWrite(id=event.id, write=write, incident_id=incident_id, erased=event.erased)
    )


@rules.on(approvals.InvocationRequested, plans.CapabilityRequested)
def _invoked(
    state: Volition, event: Event[approvals.InvocationRequested | plans.CapabilityRequested]
) -> None:
    target = getattr(event.payload, "target", "")
    write = Write(capability=event.payload.capability, target=target, origin="order")
    state.open_writes.put(OpenWrite(id=event.id, write=write, erased=event.erased))


def _kept(write: Write, parameters: Json) -> Json | None:
    is_small = len(orjson.dumps(parameters)) <= _MAX_PARAMETER_BYTES
    return parameters if write.origin != "runbook" and is_small else None


@rules.on(approvals.ApprovalRequested, approvals.ActionAuthorised)
def _ruled(
    state: Volition, event: Event[approvals.ApprovalRequested | approvals.ActionAuthorised]
) -> None:
    ruling, action = event.payload, event.payload.action
    if request := state.open_writes.get(action.request_id):
        write = request.write
        write = write.but(target=action.target, parameters=_kept(write, action.parameters))
        if isinstance(ruling, approvals.ActionAuthorised) and not ruling.approval_id:
            write = write.but(basis="grant" if ruling.grant_id else "rule")
        elif isinstance(ruling, approvals.ActionAuthorised):
            write = write.but(basis="approval")
        state.open_writes.update(request.id, write=write, erased=request.erased or event.erased)


@rules.on(approvals.ApprovalGranted)
def _granted(state: Volition, event: Event[approvals.ApprovalGranted]) -> None:
    if event.payload.changed and (request := state.open_writes.get(event.payload.request_id)):
        _object(state, request.write, "a person changed its parameters")
        state.open_writes.update(request.id, write=request.write.but(cautious=True))


@rules.on(approvals.ApprovalDenied, approvals.CapabilityRequestEnded)
def _answered(
    state: Volition, event: Event[approvals.ApprovalDenied | approvals.CapabilityRequestEnded]
) -> None:
    request = state.open_writes.get(event.payload.request_id)
    if request and getattr(event.payload, "status", "denied") == "denied":
        _object(state, request.write, "a person denied it")
        _update_case(state, event, request.incident_id or "", denied=request.write.action)
    state.open_writes.remove(event.payload.request_id)


def _incidents_at(state: Volition, target: str) -> list[Incident]:
    """The open incidents about what an order acts on."""
    *where, name = target.split("/")
    cluster, namespace = (*where, "", "")[:2]
    return [
        each
        for each in state.incidents.find(("subject", name))[:_MAX_PARTS]
        if Place.of(name, each.subject_kind, each.labels).is_in(cluster, namespace)
    ]


@rules.on(execution.ToolStarted)
def _started(state: Volition, event: Event[execution.ToolStarted]) -> None:
    request = state.open_writes.get(event.payload.request_id)
    # A write that is announced during a pause never starts.
    if request is None or state.paused or not request.write.target:
        return
    trial = Trial(**dict(request.write), request_id=request.id, started_at=event.at)
    ordered_for = [] if request.incident_id else _incidents_at(state, trial.target)
    for id in filter(None, (request.incident_id, *(each.id for each in ordered_for))):
        found = case_of(state, id)
        if found and all(each.request_id != request.id for each in found[1].trials):
            case = found[1]
            trials = (*case.trials[1 - _MAX_PARTS :], trial)
            _update_case(state, event, id, trials=trials, erased=case.erased or request.erased)


@rules.on(execution.ToolWithheld)
def _withheld(state: Volition, event: Event[execution.ToolWithheld]) -> None:
    _update_trial(state, event, event.payload.request_id, lambda trial: None)


@rules.on(approvals.ActionDenied, plans.ActionWithdrawn, approvals.ApprovalExpired)
@rules.on(execution.ToolExecuted, execution.ToolFailed, execution.ToolOutcomeUnknown)
def _ended(state: Volition, event: Event[Any]) -> None:
    state.open_writes.remove(id := event.payload.request_id)
    if isinstance(event.payload, execution.ToolFailed):
        _update_trial(state, event, id, lambda trial: trial.but(helped=False))


@rules.on(CommandRefused)
def _refused(state: Volition, event: Event[CommandRefused]) -> None:
    state.open_writes.remove(event.causation_id)


@rules.on(plans.StepEnded)
def _checked(state: Volition, event: Event[plans.StepEnded]) -> None:
    intention = state.intentions[state.plans[event.payload.plan_id].intention_id]
    for attempt in intention.attempts[-1:]:
        if attempt.helped is False:
            _update_trial(state, event, attempt.request_id, lambda trial: trial.but(helped=False))


@rules.on(commitments.FixJudged)
def _judged(state: Volition, event: Event[commitments.FixJudged]) -> None:
    verdict, found = event.payload, case_of(state, event.record_id)
    if found:
        trials = tuple(
            each.but(helped=verdict.helped) if each.request_id == verdict.request_id else each
            for each in found[1].trials
        )
        _update_case(state, event, event.record_id, trials=trials)


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Volition, event: Event[history.MindBegun]) -> None:
    state.open_writes.clear()
    # Pages still tell of the parent's incidents, but they earn this mind nothing.
    for record in state.track_records:
        cases = tuple(each.but(inherited=True) for each in record.cases)
        state.track_records.update(record.id, cases=cases)
