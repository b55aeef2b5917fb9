"""Renders a message as the body that each kind of webhook expects."""

import html
import re
from collections.abc import Callable

from noema_core.base.masking.structures import masked_json
from noema_core.base.masking.text import masked
from noema_core.base.values import Json
from noema_core.domain.alerts.links import is_link
from noema_core.events.notices import NoticeItem
from noema_core.slack.blocks import AS_WRITTEN, break_links, escape_controls, escape_markup
from noema_executor.decider.notice_records import Message
from noema_executor.decider.notices.wording import notice_text
from noema_executor.notices.settings import Format

# Slack cuts a text off at 40,000.
_MAX_SLACK_CHARACTERS = 39_000
# In some services a tag is a mention or a link.
_TAGS = re.compile(r"(?<=<)(?=\S)")
# Slack gets no link whose path has `@` or brackets, which it could read as a mention or markup.
_SAFE_FOR_SLACK = re.compile(r"https?://[^/?#]+[^@\[\]]*")


def masked_message(message: Message) -> Message:
    """Mask before formatting, as escaping would hide a secret from the patterns."""
    items = [masked_json(item.model_dump(mode="json")) for item in message.items]
    return message.but(
        items=tuple(map(NoticeItem.model_validate, items)),
        more_alerts={masked(name, distinct=True): n for name, n in message.more_alerts.items()},
    )


def links_of(message: Message, item: NoticeItem, public_url: str) -> dict[str, str]:
    links, incidents = {}, f"{public_url}/incidents/{message.mind}"
    if item.kind == "approval":
        links["Decide"] = f"{public_url}/approvals/{message.mind}/{item.id}"
    if facts := item.facts:
        links["Incident"] = f"{incidents}/{facts.incident_id}"
    if facts and (id := facts.runbook_section_id) and item.kind != "ended":
        links["How to fix it"] = f"{public_url}/minds/{message.mind}/runbook-sections/{id}"
    if facts and item.outage and (cause := item.outage.cause) and cause.subject != facts.subject:
        for member in [each for each in item.outage.members if each.subject == cause.subject][:1]:
            links["Cause's incident"] = f"{incidents}/{member.incident_id}"
    return links


def all_links(message: Message, item: NoticeItem, public_url: str) -> dict[str, str]:
    """Noema's own links, and then the first of each kind that its alerts gave."""
    links = links_of(message, item, public_url)
    for line in item.text.split("\n") if item.facts else ():
        heading, _, text = line.partition(": ")
        if is_link(heading, text):
            links.setdefault(heading, text)
    return links


def inert(text: str) -> str:
    """Text in which no chat client finds a mention, a tag or a link."""
    return _TAGS.sub("\u200b", break_links(escape_controls(text)))


def _text(
    message: Message,
    public_url: str,
    escape: Callable[[str], str],
    link: Callable[[str, str], str],
    *,
    links_first: bool = False,
) -> str:
    """The whole notice, in which only an alert's safe links and Noema's own stay links."""

    def fact(line: str) -> str:
        heading, _, text = line.partition(": ")
        linked = is_link(heading, text) and _SAFE_FOR_SLACK.fullmatch(text)
        return link(heading, text) if linked else escape(line)

    items = []
    for item in message.items:
        first, *rest = map(fact if item.facts else escape, item.text.split("\n"))
        links = [link(*each) for each in links_of(message, item, public_url).items()]
        later = links + rest if links_first else rest + links
        items.append(item.but(text="\n".join([first, *later])))
    names = {escape(name): count for name, count in message.more_alerts.items()}
    return notice_text(message.sender, items, message.more, names)


def plain_text(message: Message, public_url: str) -> str:
    """Each item's links follow its first line, since a service may cut the text short."""
    return _text(message, public_url, inert, "{}: {}".format, links_first=True)


def _fields(item: NoticeItem, links: dict[str, str]) -> Json:
    facts = item.facts
    return item.model_dump(mode="json", exclude={"paged_incident_id"}) | {
        "url": next(iter(links.values()), None),
        "incident_id": item.incident_id,
        "incident_url": links.get("Incident"),
        "severity": facts.severity if facts else "",
        "alert": facts.alert_name if facts else "",
    }


def _json(message: Message, public_url: str) -> Json:
    linked, fields = [], []
    for each in message.items:
        item = each.but(text=escape_controls(each.text), subject=escape_controls(each.subject))
        links = links_of(message, item, public_url)
        linked.append(item.but(text="\n".join([item.text, *map(": ".join, links.items())])))
        fields.append(_fields(item, links))
    names = {escape_controls(name): count for name, count in message.more_alerts.items()}
    return {
        "id": message.notice_id,
        "mind": message.mind,
        "origin": message.origin or None,
        "route": message.route,
        "text": notice_text(message.sender, linked, message.more, names),
        "items": fields,
        "more": message.more,
        "more_alerts": names,
    }


def _slack_link(heading: str, url: str) -> str:
    return f"{heading}: <{html.escape(url, quote=False)}>"


def _slack(message: Message, public_url: str) -> Json:
    text = _text(message, public_url, escape_markup, _slack_link)
    # It was composed to fit. Only a very long console URL can take it past the limit.
    if len(text) > _MAX_SLACK_CHARACTERS:
        text = text[:_MAX_SLACK_CHARACTERS].rpartition("\n")[0]
    # No `parse`: with `mrkdwn` off, Slack documents that `none` takes every link away.
    return {"text": text, "link_names": False, **AS_WRITTEN}


FORMATS: dict[Format, Callable[[Message, str], Json]] = {"json": _json, "slack": _slack}
