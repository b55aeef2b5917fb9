"""Folds what has been read about each outage, and how far its model has got."""

from datetime import timedelta
from typing import Any

from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.decider.state import ONLY
from noema_core.domain.alerts.severity import INFO, rank_of
from noema_core.events import commitments, history, investigations, model_investigations, outages
from noema_core.events.approvals import ActionDenied, ApprovalRequested
from noema_core.events.envelope import Event, Payload
from noema_core.events.execution import ToolExecuted, ToolFailed
from noema_core.events.plans import ActionRequested
from noema_volition.decider.analysis.reads import read_key, what_is_asked
from noema_volition.decider.plans.findings import describe_output
from noema_volition.decider.records.model_investigations import Finding, ModelInvestigation
from noema_volition.decider.records.outages import RecentInvestigations
from noema_volition.decider.state import Volition

# Added to the deliberation's own deadline, in case cognition is down.
_GRACE = timedelta(seconds=30)
_READS_WITHIN = timedelta(minutes=5)
_MAX_FINDING, _MAX_QUERY = 400, 200
_MAX_RANKED, _MAX_SENTENCES, _MAX_NAMES = 3, 2, 12
_MAX_READS = 1000
_MAX_INCIDENTS = 10
MAX_AN_HOUR = 20

rules = Rules[Volition](
    __name__,
    owns="model_investigations recent_consultations",
    reads="incidents intentions outages wants",
)


def _note(state: Volition, outage_id: str | None, event: Event[Payload], **changes: Any) -> None:
    if outage_id and state.definition.models.plan and outage_id in state.outages:
        known = state.model_investigations.get(outage_id)
        known = known or ModelInvestigation(id=outage_id, told_at=event.at, cause=event.cause)
        reads = tuple(dict.fromkeys((*known.reads, *changes.pop("reads", ()))))[-_MAX_READS:]
        state.model_investigations.put(known.but(reads=reads, **changes))


@rules.on(commitments.IncidentEscalated, ApprovalRequested)
def _told(state: Volition, event: Event[commitments.IncidentEscalated | ApprovalRequested]) -> None:
    facts = event.payload.facts
    if facts and (incident := state.incidents.get(facts.incident_id)):
        known = state.model_investigations.get(incident.outage_id)
        rank = max(rank_of(facts.severity), known.rank if known else INFO)
        is_reminder = getattr(event.payload, "repeat", 0)
        told_at = known.told_at if known and is_reminder else event.at
        _note(state, incident.outage_id, event, rank=rank, told_at=told_at)


@rules.on(investigations.InvestigationAuthorised)
def _read_plainly(state: Volition, event: Event[investigations.InvestigationAuthorised]) -> None:
    allowed = event.payload.allowed
    reads = (read_key(capability, name) for capability in allowed for name in allowed[capability])
    _note(state, event.payload.outage_id, event, reads=reads)


@rules.on(ActionRequested)
def _read_by_a_plan(state: Volition, event: Event[ActionRequested]) -> None:
    asked = event.payload
    intention = None if asked.writes else state.intentions.get(asked.intention_id)
    if state.definition.models.plan and intention and (of := state.incident_of(intention.want_id)):
        key = read_key(asked.capability, asked.target, asked.parameters)
        _note(state, of.outage_id, event, reads=[key])


@rules.on(investigations.InvestigationCompleted)
def _ranked(state: Volition, event: Event[investigations.InvestigationCompleted]) -> None:
    result = event.payload
    if not state.definition.models.plan:
        return
    sentences = [
        sentence if cause.subject in sentence else f"{cause.subject}: {sentence}"
        for cause in result.ranking.causes[:_MAX_RANKED]
        for sentence in cause.evidence[:_MAX_SENTENCES]
    ]
    for health in ("unhealthy", "healthy"):
        if names := [name for name, read in result.health.items() if read == health]:
            sentences.append(f"Read as {health}: {', '.join(names[:_MAX_NAMES])}.")
    ranked = tuple(Finding(text=e[:_MAX_FINDING], source_id=event.record_id) for e in sentences)
    _note(state, result.outage_id, event, ranked=ranked)


@rules.on(model_investigations.DiagnosisWanted)
def _asked(state: Volition, event: Event[model_investigations.DiagnosisWanted]) -> None:
    choices = event.payload.choices
    if known := state.model_investigations.get(event.payload.outage_id):
        if known.consultation_id is None:
            recent = state.recent_consultations.get(ONLY)
            times = (*(recent.asked_at if recent else ()), event.at)[-MAX_AN_HOUR:]
            state.recent_consultations.put(RecentInvestigations(id=ONLY, asked_at=times))
        state.model_investigations.update(
            known.id,
            asked_for_cause=known.asked_for_cause or bool(choices.subjects),
            asked_for_fix=known.asked_for_fix or bool(choices.writes),
            consultation_id=event.id,
            incident_ids=state.outages[known.id].open_ids[:_MAX_INCIDENTS],
            rounds=known.rounds + 1,
            answered=False,
            awaited={},
            learnt=False,
            until=event.at + state.definition.models.deadline + _GRACE,
            cause=event.cause,
        )


@rules.on(model_investigations.ReadRequested)
def _requested(state: Volition, event: Event[model_investigations.ReadRequested]) -> None:
    read = event.payload
    if known := state.model_investigations.first(read.consultation_id):
        asked = what_is_asked(read.target, read.parameters)[:_MAX_QUERY]
        words = " ".join(filter(None, (read.capability, read.target and "on", read.target, asked)))
        state.model_investigations.update(
            known.id,
            reads=(*known.reads, read_key(read.capability, read.target, read.parameters)),
            answered=True,
            awaited=known.awaited | {event.id: words},
            until=event.at + _READS_WITHIN,
        )


@rules.on(ToolExecuted, ToolFailed, ActionDenied)
def _read(state: Volition, event: Event[ToolExecuted | ToolFailed | ActionDenied]) -> None:
    done = event.payload
    if (known := state.model_investigations.first(done.request_id)) is None:
        return
    if isinstance(done, ActionDenied):
        said = f"it was not read: {done.rule}"
    else:
        output = done.output if isinstance(done, ToolExecuted) else {"error": done.error}
        said = describe_output(output, _MAX_FINDING)
    awaited, result = dict(known.awaited), derive_id(done.capability, done.target, said)
    finding = Finding(text=f"{awaited.pop(done.request_id)}: {said}", source_id=event.record_id)
    # Another query that gives the same answer has taught it nothing.
    if result not in known.results:
        results = (*known.results, result)
        known = known.but(found=(*known.found, finding), results=results, learnt=True)
    state.model_investigations.put(known.but(awaited=awaited, cause=event.cause))


@rules.on(model_investigations.ModelInvestigationEnded)
def _ended(state: Volition, event: Event[model_investigations.ModelInvestigationEnded]) -> None:
    if known := state.model_investigations.first(event.record_id):
        state.model_investigations.update(known.id, consultation_id=None, awaited={}, until=None)


@rules.on(outages.IncidentsGrouped)
def _grouped(state: Volition, event: Event[outages.IncidentsGrouped]) -> None:
    table, id = state.model_investigations, event.record_id
    for merged in filter(None, map(table.get, event.payload.merged_ids)):
        table.remove(merged.id)
        if id not in table:
            table.put(merged.but(id=id))
        told_at, rank = max(merged.told_at, table[id].told_at), max(merged.rank, table[id].rank)
        _note(state, id, event, reads=merged.reads, told_at=told_at, rank=rank)
    # An incident that is split off may not be escalated again.
    _note(state, id, event)


@rules.on(commitments.IncidentClosed, commitments.CommitmentFulfilled, outages.OutageEnded)
def _outage_ended(state: Volition, event: Event[Payload]) -> None:
    state.model_investigations.remove(state.ended_outage_id(event.record_id))


@rules.on(history.MindForked, history.MindImported)
def _inherited(state: Volition, event: Event[Payload]) -> None:
    """The answers go to the mind that asked."""
    state.model_investigations.clear()
    state.recent_consultations.clear()
