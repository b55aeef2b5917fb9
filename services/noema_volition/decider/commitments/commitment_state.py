"""Keeps the mind's commitments in step with its file and with its operators' commands."""

from noema_core.decider.rules import Rules
from noema_core.domain.definition import commitments as written
from noema_core.events import commitments, minds
from noema_core.events.envelope import Event
from noema_volition.decider.commitments.checks import review
from noema_volition.decider.records.commitments import Commitment, EndedTerms
from noema_volition.decider.state import Volition, VolitionContext

_KIND_FACTORS: dict[written.CommitmentKind, float] = {
    "operator_instruction": 1.0,
    "policy": 1.0,
    "promise": 0.9,
    "responsibility": 0.85,
    "value_rule": 0.8,
    "relationship": 0.75,
    "scheduled": 0.7,
    "prior_decision": 0.6,
}

rules = Rules[Volition](__name__, owns="commitments ended_terms")


def _kind(terms: written.Terms) -> written.CommitmentKind:
    return terms.kind if isinstance(terms, written.Commitment) else "responsibility"


def weight_of(terms: written.Terms) -> float:
    return terms.strength * (0.5 + 0.5 * terms.priority) * _KIND_FACTORS[_kind(terms)]


def _differs(state: Volition, event: Event[minds.MindConfigured]) -> bool:
    wanted = event.payload.definition.standing
    same_name = (held for terms in wanted for held in state.commitments.find(terms.name))
    return state.definition.standing != wanted or any(held.given_id for held in same_name)


@rules.handles(minds.MindConfigured, when=_differs, while_paused=True)
def _sync_with_definition(ctx: VolitionContext, event: Event[minds.MindConfigured]) -> None:
    state, wanted = ctx.state, {terms.name: terms for terms in event.payload.definition.standing}
    for held in state.commitments:
        if held.name in wanted and (held.given_id or wanted[held.name] != held.terms):
            ctx.emit(commitments.CommitmentRevoked(commitment_id=held.id, status="superseded"))
        elif held.name not in wanted and held.given_id is None:
            ctx.emit(commitments.CommitmentRevoked(commitment_id=held.id, status="revoked"))
    for name, terms in wanted.items():
        ended = state.ended_terms.get(name)
        if state.commitments.first(name) is None and not (ended and ended.terms == terms):
            ctx.emit(commitments.CommitmentCreated(terms=terms, weight=weight_of(terms)))
    review(ctx)


@rules.handles(commitments.CommitmentGiven, while_paused=True)
def _accept(ctx: VolitionContext, event: Event[commitments.CommitmentGiven]) -> None:
    state, terms = ctx.state, event.payload.terms
    if event.id not in state.given_commitments:
        ctx.refuse(409, "the mind has too many commitments, or a newer one replaced this")
        return
    older = [e for e in state.commitments if e.given_id and written.supersedes(terms, e.terms)]
    evidence = terms.evidence if isinstance(terms, written.Commitment) else ()
    created = commitments.CommitmentCreated(terms=terms, weight=weight_of(terms), given_id=event.id)
    ctx.emit(created, parents=[event.id, *evidence], evidence=evidence)
    for old in older:
        ctx.emit(commitments.CommitmentRevoked(commitment_id=old.id, status="superseded"))
    review(ctx)


@rules.handles(commitments.CommitmentWithdrawn, commitments.CommitmentKept, while_paused=True)
def _end(
    ctx: VolitionContext, event: Event[commitments.CommitmentWithdrawn | commitments.CommitmentKept]
) -> None:
    commitment = ctx.state.commitments.get(event.payload.commitment_id)
    if commitment is None:
        ctx.refuse(409, "the commitment has ended")
    elif isinstance(event.payload, commitments.CommitmentWithdrawn):
        revoked = commitments.CommitmentRevoked(commitment_id=commitment.id, status="revoked")
        ctx.emit(revoked, parents=[event.id])
    elif isinstance(commitment.terms, written.Responsibility) or commitment.polarity == "refrain":
        ctx.refuse(409, "a responsibility or a refrain stands until it is revoked")
    else:
        ctx.emit(commitments.CommitmentDischarged(commitment_id=commitment.id), parents=[event.id])


@rules.on(commitments.CommitmentCreated)
def _created(state: Volition, event: Event[commitments.CommitmentCreated]) -> None:
    terms = event.payload.terms
    state.ended_terms.remove(terms.name)
    state.commitments.put(
        Commitment(
            id=event.id,
            name=terms.name,
            kind=_kind(terms),
            polarity=terms.polarity if isinstance(terms, written.Commitment) else "do",
            expires_at=terms.expires_at if isinstance(terms, written.Commitment) else None,
            made_at=event.at,
            cause=event.cause,
            **dict(event.payload) | ({"given_id": event.id} if event.payload.promised_in else {}),
        )
    )


def _close(state: Volition, id: str, status: str) -> None:
    commitment = state.commitments[id]
    state.commitments.update(id, status=status)
    if commitment.given_id is None and status not in ("revoked", "superseded"):
        state.ended_terms.put(EndedTerms(id=commitment.name, terms=commitment.terms))


@rules.on(commitments.CommitmentRevoked)
def _revoked(state: Volition, event: Event[commitments.CommitmentRevoked]) -> None:
    _close(state, event.record_id, event.payload.status)


@rules.on(commitments.CommitmentBroken)
def _broken(state: Volition, event: Event[commitments.CommitmentBroken]) -> None:
    _close(state, event.record_id, "broken")


@rules.on(commitments.CommitmentFulfilled, commitments.CommitmentDischarged)
def _fulfilled(
    state: Volition,
    event: Event[commitments.CommitmentFulfilled | commitments.CommitmentDischarged],
) -> None:
    commitment = state.commitments.get(event.payload.commitment_id)
    if commitment and isinstance(commitment.terms, written.Commitment):
        _close(state, commitment.id, "fulfilled")
