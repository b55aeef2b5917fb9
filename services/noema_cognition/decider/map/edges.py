"""Tells the other services which edges are trusted enough to group incidents and hold writes."""

from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.dependencies import MapEntry, edge_of, is_edge
from noema_cognition.decider.scoring.timeline import is_firm
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.decider.rules import Rules
from noema_core.domain.dependencies import Edge
from noema_core.events import beliefs
from noema_core.events.dependencies import MapChanged, MappedEdge
from noema_core.events.envelope import Event, Payload

_EDGES_PER_EVENT = 100
# A longer value is prose, and a hundred of them would not fit in a commit.
_MAX_NAMES_LENGTH = 600

rules = Rules[Cognition](
    __name__, owns="edges", reads="beliefs", folds_after="versions", decides_after="attention"
)


def _edge_in(belief: Belief) -> Edge | None:
    if not belief.support or len(belief.claim.subject + belief.claim.value) > _MAX_NAMES_LENGTH:
        return None
    edge = edge_of(belief.claim)
    # "It runs on Linux" names no node, and would join every service that does.
    observed = any(piece.family == beliefs.INVESTIGATION_FAMILY for piece in belief.standing)
    placed = edge.kind == "depends_on" or observed
    return edge if placed and belief.claim.subject != belief.claim.value else None


def _put(state: Cognition, id: str, event: Event[Payload], **changes: Edge | None) -> None:
    before = state.edges.get(id) or MapEntry(id=id, cause=event.cause)
    entry = before.but(**changes)
    if not (entry.edge or entry.published):
        state.edges.remove(id)
    elif entry != before:
        state.edges.put(entry.but(cause=event.cause))


@rules.on(beliefs.BeliefFormed, beliefs.BeliefUpdated, beliefs.BeliefSuperseded)
def _belief_changed(state: Cognition, event: Event[Payload]) -> None:
    belief = state.beliefs.get(event.record_id)
    if belief and is_edge(belief.claim):
        trusted = any(is_firm(piece, state.scoring.weights.plain) for piece in belief.support)
        edge = _edge_in(belief)
        _put(state, belief.id, event, edge=edge, trusted_edge=edge if trusted else None)
    elif event.record_id in state.edges:
        _put(state, event.record_id, event, edge=None, trusted_edge=None)


@rules.on(MapChanged)
def _published(state: Cognition, event: Event[MapChanged]) -> None:
    """A redaction erases all the edges of an event. Those still trusted then go out again."""
    for each in event.payload.added:
        _put(state, each.belief_id, event, published=each.edge)
    for id in event.payload.removed:
        _put(state, id, event, published=None)


@rules.step_even_if_paused
def _publish(ctx: CognitionContext) -> None:
    if changed := ctx.state.edges.find("changed")[:_EDGES_PER_EVENT]:
        added = (MappedEdge(belief_id=e.id, edge=e.trusted_edge) for e in changed if e.trusted_edge)
        removed = (each.id for each in changed if not each.trusted_edge)
        ctx.set_cause(changed[0].cause)
        ctx.emit(MapChanged(added=tuple(added), removed=tuple(removed)), derived_from=())
