"""What people say to a mind."""

from typing import Annotated

from fastapi import Body
from pydantic import AfterValidator, Discriminator, Field, StringConstraints, Tag

from noema_core.clock import wall_clock
from noema_core.errors import Refusal
from noema_core.events.perception import ObservationReceived
from noema_core.values import Json, Moment, Trust, Written
from noema_gateway.calls import Call, M, Mind, Writing, api_router
from noema_gateway.guard import DOCUMENT_BYTES, MESSAGE_BYTES, needs
from noema_gateway.paging import MOST_ITEMS

router = api_router("inputs")

Label = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


def _sayable(text: str) -> str:
    if len(text.encode()) > MESSAGE_BYTES:
        raise Refusal(413, "a message is at most 64 KiB")
    if not text.strip():
        raise ValueError("a message cannot be empty")
    return text


class Message(Written):
    text: Annotated[str, AfterValidator(_sayable)]
    actor: Label | None = None
    trust: Trust | None = None
    occurred_at: Moment | None = None
    conversation: Label | None = None


Messages = Annotated[
    Annotated[Message, Tag("message")]
    | Annotated[list[Message], Field(max_length=MOST_ITEMS), Tag("messages")],
    Discriminator(lambda sent: "messages" if isinstance(sent, list) else "message"),
    Body(),
]


def _observed(message: Message, call: Call) -> ObservationReceived:
    return ObservationReceived(
        channel="message",
        trust=call.credential.trust(message.trust),
        by=call.by,
        actor=call.credential.actor(message.actor),
        occurred_at=message.occurred_at or wall_clock(),
        conversation=message.conversation or "",
        text=message.text,
    )


@router.post(f"{M}/messages", openapi_extra=needs("talk", DOCUMENT_BYTES))
async def send_messages(mind: Mind, sent: Messages, call: Writing) -> Json:
    messages = sent if isinstance(sent, list) else [sent]
    outcome = await call.write(mind, [_observed(message, call) for message in messages])
    items = [{"observation_id": id} for id in outcome.event_ids]
    return {"items": items} if isinstance(sent, list) else items[0]
