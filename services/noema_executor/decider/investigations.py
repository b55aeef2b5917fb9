"""Follows an investigation to its end. Its reads may be repeated, so it is not announced."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.domain.diagnosis import Ranking
from noema_core.events import investigations
from noema_core.events.envelope import Event
from noema_executor.decider.state import Executor, ExecutorContext, Investigation

rules = Rules[Executor](__name__, owns="investigations", decides_after="delivery")


@dataclass(frozen=True, slots=True)
class Investigate:
    """The job of reading and ranking the evidence that policy has allowed."""

    mind: str
    request: investigations.InvestigationRequested
    authorisation: investigations.InvestigationAuthorised


def without_evidence(id: str, outage_id: str, reason: str) -> investigations.InvestigationCompleted:
    ranking = Ranking(summary="Nothing was read.", unread=(f"No evidence was ranked: {reason}.",))
    return investigations.InvestigationCompleted(
        investigation_id=id, outage_id=outage_id, ranking=ranking, evidence_digest=""
    )


def _end(state: Executor, id: str, at: datetime, **fields: object) -> None:
    state.investigations.update(id, request=None, authorisation=None, ended_at=at, **fields)


@rules.on(investigations.InvestigationRequested)
def _requested(state: Executor, event: Event[investigations.InvestigationRequested]) -> None:
    request = event.payload
    for earlier in list(state.investigations.find(request.outage_id)):
        _end(state, earlier.id, event.at, status="replaced")
    state.investigations.put(
        Investigation(
            id=event.id,
            outage_id=request.outage_id,
            incident_ids=request.incident_ids,
            subjects=tuple(each.name for each in request.to_read),
            request=request,
            cause=event.cause,
            erased=event.erased,
        )
    )


@rules.on(investigations.InvestigationAuthorised)
def _authorised(state: Executor, event: Event[investigations.InvestigationAuthorised]) -> None:
    state.investigations.update(
        event.record_id, status="reading", authorisation=event.payload, cause=event.cause
    )


@rules.on(investigations.InvestigationCompleted)
def _completed(state: Executor, event: Event[investigations.InvestigationCompleted]) -> None:
    found = event.payload
    results: dict[str, object] = {"ranking": found.ranking, "health": found.health}
    results["evidence_digest"] = found.evidence_digest
    _end(state, event.record_id, event.at, status="completed", **results)


def _obstacle(
    investigation: Investigation, state: Executor, global_state: GlobalState, now: datetime
) -> str | None:
    authorisation = investigation.authorisation
    if investigation.erased:
        return "a redaction erased what was to be read"
    if state.paused or global_state.paused:
        return "the mind is paused"
    if authorisation and now >= authorisation.expires_at:
        return "the executor did not get to it in time"
    return None


@rules.effects
def _reads(state: Executor, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    for each in state.investigations:
        if each.request and each.authorisation and not _obstacle(each, state, global_state, now):
            job = Investigate(state.mind, each.request, each.authorisation)
            # In a lane of its own, so that a storm keeps no check, write or notice waiting.
            yield Effect(each.id, job, each.cause, (each.id,), lane="investigation")


@rules.step_even_if_paused
def _give_up(ctx: ExecutorContext) -> None:
    for each in ctx.until_full(ctx.state.investigations):
        if each.authorisation and (reason := _obstacle(each, ctx.state, ctx.global_state, ctx.now)):
            ctx.set_cause(each.cause)
            ctx.emit(without_evidence(each.id, each.outage_id, reason), parents=[each.id])


@rules.wakes_at
def _expiries(state: Executor) -> Iterator[datetime]:
    return (each.authorisation.expires_at for each in state.investigations if each.authorisation)
