"""What people say to a mind."""

from typing import Annotated

from fastapi import Body
from pydantic import AfterValidator, Discriminator, Field, StringConstraints, Tag

from noema_core.clock import wall_clock
from noema_core.errors import Refusal, Unavailable
from noema_core.events.perception import ObservationReceived
from noema_core.hosting.queries import Page
from noema_core.values import Json, Moment, Trust, Written
from noema_gateway.access import Credential
from noema_gateway.calls import Call, M, Mind, Writing, api_router
from noema_gateway.guard import DOCUMENT_BYTES, MESSAGE_BYTES, needs
from noema_gateway.paging import MOST_ITEMS, listed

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

    def observed(self, credential: Credential) -> ObservationReceived:
        return ObservationReceived(
            channel="message",
            trust=credential.trust(self.trust),
            by=credential.caller,
            actor=credential.actor(self.actor),
            occurred_at=self.occurred_at or wall_clock(),
            conversation=self.conversation or "",
            text=self.text,
        )


Messages = Annotated[
    Annotated[Message, Tag("message")]
    | Annotated[list[Message], Field(max_length=MOST_ITEMS), Tag("messages")],
    Discriminator(lambda sent: "messages" if isinstance(sent, list) else "message"),
    Body(),
]


@router.post(f"{M}/messages", openapi_extra=needs("talk", DOCUMENT_BYTES))
async def send_messages(mind: Mind, sent: Messages, call: Writing) -> Json:
    """With `wait=settled`, each message at user or operator trust comes with its reply."""
    messages = sent if isinstance(sent, list) else [sent]
    outcome = await call.write(mind, [message.observed(call.credential) for message in messages])
    replies = await _replies(call, mind, outcome.event_ids) if call.settle_within_s else {}
    items = [{"observation_id": id} | replies.get(id, {}) for id in outcome.event_ids]
    return {"items": items} if isinstance(sent, list) else items[0]


async def _replies(call: Call, mind: str, observation_ids: list[str]) -> dict[str, Json]:
    page = Page(view="replies", keys=tuple(observation_ids), limit=MOST_ITEMS)
    try:
        found = await listed(call, "cognition", mind, page)
    except Unavailable:
        # The messages are in the log, which an error would deny.
        return {}
    return {
        reply["observation_id"]: {
            "reply": {name: reply[name] for name in ("id", "text", "cites", "worded_by")}
        }
        for reply in found["items"]
    }
