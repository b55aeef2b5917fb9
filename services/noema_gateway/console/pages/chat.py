import asyncio
from typing import Annotated

from fastapi import Query, Response

from noema_gateway.calls import M, Mind
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.visits import Cursor, Visiting, unchanged
from noema_gateway.own_api import RECORD_ID

_MOST_EXCHANGES = 20
# A slower reply is waited for by the page.
_REPLY_PATIENCE_S = 3

router = console_router()


@router.get(f"{M}/chat", openapi_extra=open_to("read"))
async def chat(
    mind: Mind,
    visit: Visiting,
    before: Cursor = None,
    awaiting: Annotated[str | None, Query(pattern=RECORD_ID)] = None,
) -> Response:
    path = f"minds/{mind}"
    window = await visit.api.latest(f"{path}/replies", before, limit=_MOST_EXCHANGES)
    replies = {reply["observation_id"]: reply for reply in reversed(window.items)}
    if awaiting and not before and awaiting not in replies:
        answered = await visit.api.items(f"{path}/replies", observation=awaiting)
        replies |= {} if answered else {awaiting: {}}
    if visit.has_seen(replies):
        return unchanged()
    said = await asyncio.gather(*(visit.api.get(f"{path}/events/{id}") for id in replies))
    exchanges = list(zip(said, replies.values(), strict=True))
    return await visit.show_mind("chat", mind, exchanges=exchanges, window=window)


@router.post(f"{M}/chat", openapi_extra=open_to("talk"))
async def say(mind: Mind, visit: Visiting) -> Response:
    sent = await visit.api.post(
        f"minds/{mind}/messages", visit.fields("text"), wait="settled", timeout=_REPLY_PATIENCE_S
    )
    awaiting = "" if "reply" in sent else f"?awaiting={sent['observation_id']}"
    return visit.go(f"minds/{mind}/chat{awaiting}")
