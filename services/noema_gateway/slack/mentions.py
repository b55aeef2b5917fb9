"""Passes a mention to a mind as a message, and posts the reply in its thread."""

import asyncio
import re
from contextlib import suppress

from noema_core.api import models
from noema_core.base.errors import Refusal, Unavailable
from noema_core.base.names import SLUG_PATTERN
from noema_core.events.slack import SlackUserRefused
from noema_core.hosting.internal_lists import PROFILES, SLACK_THREADS, SlackThread
from noema_core.hosting.queries import Page
from noema_gateway.gateway import Gateway
from noema_gateway.http.calls import Call
from noema_gateway.http.incidents import incidents_of
from noema_gateway.ingest.formats.messages import Message
from noema_gateway.slack.payloads import Mention
from noema_gateway.slack.people import Person
from noema_gateway.slack.responses import Responder, refusal_text

_REPLY_WITHIN_S = 120
_FIRST_PAUSE_S, _MAX_PAUSE_S = 0.1, 2
_MAX_ABOUT = 200


async def answer(gateway: Gateway, said: Mention, person: Person, respond: Responder) -> None:
    thread = await _thread(gateway, said)
    mind, text = (thread.mind, said.text) if thread else await _addressee(gateway, said)
    if mind is None:
        asks = "Which mind is that for? Begin with its name and a colon, as in `shop: ...`."
        refused = refusal_text("the Slack user has no role", said.user)
        await respond.privately(asks if person.roles or person.unread else refused)
        return
    call = Call(gateway, person.credential(mind))
    if reason := person.lacks("talk", mind):
        about_id = thread and (thread.incident_id or thread.outage_id)
        refusal = SlackUserRefused(attempt="talk", about_id=about_id, reason=reason, by=call.by)
        await respond.refuse(mind, refusal)
        return
    if not text:
        raise Refusal(422, "there is no message after my name")
    message = Message(text=text, conversation=f"slack {said.channel} {said.thread_ts}")
    about = await _records_of(call, thread) if thread else ()
    observation = message.observed(call.credential).but(about=about)
    outcome = await gateway.writer.write(mind, [observation], respond.idempotency)
    reply = await _reply(call, mind, outcome.event_ids[0])
    await respond.in_thread(reply if thread else f"{mind}: {reply}")


async def _thread(gateway: Gateway, said: Mention) -> SlackThread | None:
    if not said.in_thread:
        return None
    page = Page(filters={"thread": f"{said.channel} {said.thread_ts}"}, limit=1)
    found = (await gateway.services.ask(page.of(SLACK_THREADS), "")).items
    return SlackThread.model_validate(found[0]) if found else None


async def _addressee(gateway: Gateway, said: Mention) -> tuple[str | None, str]:
    """The mind that it names, or the only one that posts in its channel, or the only one."""
    name, colon, rest = said.text.partition(":")
    name = name.lower()
    if colon and re.fullmatch(SLUG_PATTERN, name) and await gateway.minds.profile(name):
        return name, rest.strip()
    posts = Page(filters={"channel": said.channel}, order="newest").of(SLACK_THREADS)
    found = (await gateway.services.ask(posts, "")).items
    found = found or (await gateway.services.ask(Page(limit=2).of(PROFILES), "")).items
    minds = {each["mind"] for each in found}
    return minds.pop() if len(minds) == 1 else None, said.text


async def _records_of(call: Call, thread: SlackThread) -> tuple[str, ...]:
    """The ids of the thread's approvals and incidents, and of what was tried for those."""
    ids = [each["id"] for each in thread.approvals]
    for id in filter(None, (thread.incident_id, thread.outage_id)):
        for incident in await incidents_of(call, thread.mind, id):
            ids += [incident.id, *(each.request_id for each in incident.attempts)]
    return tuple(dict.fromkeys(ids))[:_MAX_ABOUT]


async def _reply(call: Call, mind: str, observation_id: str) -> str:
    """Polls for it, since a mind in an outage may not settle for minutes."""
    page, pause_s = Page(keys=(observation_id,)).of(models.REPLIES), _FIRST_PAUSE_S
    with suppress(TimeoutError):
        async with asyncio.timeout(_REPLY_WITHIN_S):
            while True:
                with suppress(Unavailable):
                    for reply in (await call.ask(page, mind)).items:
                        return str(reply["text"])
                await asyncio.sleep(pause_s)
                pause_s = min(2 * pause_s, _MAX_PAUSE_S)
    return "Your message is recorded, and has no reply yet. The mind may be paused."
