"""What people say to a mind."""

from typing import Annotated

from fastapi import Body
from pydantic import Discriminator, Field, Tag

from noema_core.api import models
from noema_core.base.errors import Unavailable
from noema_core.hosting.queries import Page
from noema_gateway.backend.deliveries import receipts
from noema_gateway.http.calls import Call, M, Mind, Writing, api_router
from noema_gateway.http.guard import needs
from noema_gateway.ingest.formats.messages import Message
from noema_gateway.limits import DOCUMENT_BYTES, MOST_ITEMS

router = api_router("inputs")

Messages = Annotated[
    Annotated[Message, Tag("message")]
    | Annotated[list[Message], Field(max_length=MOST_ITEMS), Tag("messages")],
    Discriminator(lambda sent: "messages" if isinstance(sent, list) else "message"),
    Body(),
]


@router.post(f"{M}/messages", openapi_extra=needs("talk", DOCUMENT_BYTES))
async def send_messages(
    mind: Mind, sent: Messages, call: Writing
) -> models.Receipt | models.Receipts:
    """With `wait=settled`, each message at user or operator trust comes with its reply."""
    messages = sent if isinstance(sent, list) else [sent]
    outcome = await call.write(mind, [message.observed(call.credential) for message in messages])
    answered = await _answered(call, mind, outcome.event_ids) if call.settle_within_s else {}
    items = [answered.get(each.observation_id, each) for each in receipts(outcome)]
    return models.Receipts(items=items) if isinstance(sent, list) else items[0]


async def _answered(call: Call, mind: str, observation_ids: list[str]) -> dict[str, models.Receipt]:
    """The receipts of the messages that have a reply."""
    page = Page(keys=tuple(observation_ids), limit=MOST_ITEMS)
    try:
        found = await call.listed(mind, models.REPLIES, page)
    except Unavailable:
        # The messages are already in the log, so the request must not fail.
        return {}
    return {
        each.observation_id: models.Receipt(observation_id=each.observation_id, reply=each)
        for each in found.items
    }
