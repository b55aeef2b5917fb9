"""Keeps the mind's commitments in step with its definition."""

from noema_core.deciding.rules import Rules
from noema_core.deciding.turn import Turn
from noema_core.definition import commitments as written
from noema_core.events.commitments import CommitmentCreated, CommitmentRevoked
from noema_core.events.envelope import Event
from noema_core.events.minds import MindConfigured
from noema_volition.decider.state import Commitment, Volition

KIND_FACTORS: dict[written.CommitmentKind, float] = {
    "operator_instruction": 1.0,
    "policy": 1.0,
    "promise": 0.9,
    "responsibility": 0.85,
    "value_rule": 0.8,
    "relationship": 0.75,
    "scheduled": 0.7,
    "prior_decision": 0.6,
}

Terms = written.Commitment | written.Responsibility

rules = Rules[Volition]()


def _kind(terms: Terms) -> written.CommitmentKind:
    return terms.kind if isinstance(terms, written.Commitment) else "responsibility"


def weight_of(terms: Terms) -> float:
    return terms.strength * (0.5 + 0.5 * terms.priority) * KIND_FACTORS[_kind(terms)]


def _differs(state: Volition, event: Event[MindConfigured]) -> bool:
    return state.definition.standing != event.payload.definition.standing


@rules.handles(MindConfigured, when=_differs, while_paused=True)
def _match_the_definition(turn: Turn[Volition], event: Event[MindConfigured]) -> None:
    wanted = {terms.name: terms for terms in event.payload.definition.standing}
    for held in turn.state.commitments:
        if held.name not in wanted:
            turn.emit(CommitmentRevoked(commitment_id=held.id, status="revoked"))
        elif wanted[held.name] != held.terms:
            turn.emit(CommitmentRevoked(commitment_id=held.id, status="superseded"))
    for name, terms in wanted.items():
        if turn.state.commitments.first(name) is None:
            turn.emit(CommitmentCreated(terms=terms, weight=weight_of(terms)))


@rules.on(CommitmentCreated)
def _created(state: Volition, event: Event[CommitmentCreated]) -> None:
    terms = event.payload.terms
    state.commitments.put(
        Commitment(
            id=event.id,
            name=terms.name,
            kind=_kind(terms),
            polarity=terms.polarity if isinstance(terms, written.Commitment) else "do",
            weight=event.payload.weight,
            terms=terms,
            cause=event.cause,
        )
    )


@rules.on(CommitmentRevoked)
def _revoked(state: Volition, event: Event[CommitmentRevoked]) -> None:
    state.commitments.update(event.record_id, status=event.payload.status)
