"""A document is read once, and a new version from the same source replaces it."""

from noema_core.base.names import derive_id
from noema_core.decider.rules import Rules
from noema_core.events.assertions import DocumentPartTaken, DocumentReplaced
from noema_core.events.envelope import Event
from noema_core.events.perception import Excerpt
from noema_perception.decider.state import Document, DocumentPart, Perception, PerceptionContext

rules = Rules[Perception](__name__, owns="documents document_parts")


def add_part(ctx: PerceptionContext, observation_id: str, excerpt: Excerpt) -> bool:
    """Returns False if the mind already has this part."""
    held = ctx.state.documents.first(derive_id(excerpt.source))
    if held and held.digest != excerpt.digest:
        parts = tuple(part.observation_id for part in ctx.state.document_parts.find(held.id))
        ctx.emit(DocumentReplaced(document_id=held.id, observation_ids=parts))
        held = None
    if held and f"{held.id}-{excerpt.part}" in ctx.state.document_parts:
        return False
    document_id = held.id if held else observation_id
    ctx.emit(
        DocumentPartTaken(document_id=document_id, observation_id=observation_id, excerpt=excerpt)
    )
    return True


@rules.on(DocumentReplaced)
def _replaced(state: Perception, event: Event[DocumentReplaced]) -> None:
    state.document_parts.remove_all(state.document_parts.find(event.payload.document_id))
    state.documents.remove(event.payload.document_id)


@rules.on(DocumentPartTaken)
def _taken(state: Perception, event: Event[DocumentPartTaken]) -> None:
    taken, excerpt = event.payload, event.payload.excerpt
    held = state.documents.get(taken.document_id)
    part = DocumentPart(
        id=f"{taken.document_id}-{excerpt.part}",
        document_id=taken.document_id,
        observation_id=taken.observation_id,
    )
    state.document_parts.put(part)
    parts_taken = (held.parts_taken if held else 0) + 1
    progress = {"parts_taken": parts_taken, "complete": parts_taken == excerpt.parts}
    state.documents.put(Document(id=taken.document_id, **vars(excerpt) | progress))
