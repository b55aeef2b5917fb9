"""A message as each kind of webhook takes it."""

import html
import re
from collections import Counter
from collections.abc import Callable

from noema_core.events.notices import NoticeItem
from noema_core.values import Json
from noema_executor.decider.notices.records import Message
from noema_executor.decider.notices.wording import whole_text
from noema_executor.notices.settings import Format

# Slack cuts a text off at 40,000.
_SLACK_CHARACTERS = 39_000
# Where a chat client finds a mention or a link in plain words. A space of no width parts each.
_LIVE_PLACES = re.compile(r"(?<=@)|(?<=:)(?=//)|(?<=\bwww)(?=\.)|(?<=\])(?=\()", re.IGNORECASE)
# Control characters other than the line break, and those that turn the direction of what follows.
_STEERING = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def _spelt_out(text: str) -> str:
    return _STEERING.sub(lambda found: ascii(found[0])[1:-1], text)


def _inert(message: Message) -> list[NoticeItem]:
    return [
        item.but(text=_spelt_out(item.text), subject=_spelt_out(item.subject))
        for item in message.items
    ]


def _link(message: Message, item: NoticeItem, public_url: str) -> str | None:
    return f"{public_url}/approvals/{message.mind}/{item.id}" if item.kind == "approval" else None


def _plain(message: Message, public_url: str) -> Json:
    links = [(item, _link(message, item, public_url)) for item in _inert(message)]
    linked = [item.but(text=f"{item.text}\nDecide: {url}") if url else item for item, url in links]
    return {
        "id": message.notice_id,
        "mind": message.mind,
        "route": message.route,
        "text": whole_text(message.mind, linked, message.more),
        "items": [item.model_dump(mode="json") | {"url": url} for item, url in links],
        "more": message.more,
    }


def _slack(message: Message, public_url: str) -> Json:
    items, more = [], Counter(message.more)
    for item in _inert(message):
        text = _LIVE_PLACES.sub("\u200b", html.escape(item.text, quote=False))
        if url := _link(message, item, public_url):
            text += f"\nDecide: <{html.escape(url, quote=False)}>"
        items.append(item.but(text=text))
    # Escaping and links make a text longer than it was composed.
    while len(text := whole_text(message.mind, items, more)) > _SLACK_CHARACTERS:
        more[items.pop().kind] += 1
    return {
        "text": text,
        "mrkdwn": False,
        "parse": "none",
        "link_names": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }


FORMATS: dict[Format, Callable[[Message, str], Json]] = {"json": _plain, "slack": _slack}
