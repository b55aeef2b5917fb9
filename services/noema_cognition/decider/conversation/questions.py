"""Works out what a message asks: from its matches, and for a follow-up from the last exchange."""

import re
from datetime import datetime
from typing import get_args
from zoneinfo import ZoneInfo

from noema_cognition.decider.conversation.spans import span_in
from noema_cognition.decider.records.conversation import Exchange, InboxItem, exchange_id
from noema_cognition.decider.state import Cognition
from noema_core.events.assertions import Inquiry, ObservationRead
from noema_core.events.meaning import Match
from noema_core.events.questions import ON_ACTIONS, Question, Topic

_MAX_QUESTIONS = 3
_TOPICS: dict[str, Topic] = {f"ask_{topic}": topic for topic in get_args(Topic)}
# What reads as a statement must be this like a question to be taken for one.
_LIKELY, _SURE = 0.4, 0.75
# For each part of a capability's name, the words that people use for it.
_VERBS = {
    "restart": r"restart|bounc|reboot|recycl",
    "rollback": r"roll(?:ed|ing)?\b.{0,40}\bback\b|rollback|revert",
    "scale": r"\bscal(?:e|ed|ing)\b",
    "escalat": r"escalat|\bpage",
    **{verb: rf"\b{verb}" for verb in ("cordon", "evict", "delet", "drain", "fetch", "post")},
}
_NEEDS = re.compile(
    r"\b(?:depends?|dependent on|rel(?:y|ies|ying)|needs?|requires?|uses?|calls?)\b"
)
_REFERS_BACK = re.compile(r"\b(?:it|that|this(?! (?:morning|week|after|even))|them|they|those)\b")
# These ask about the mind's beliefs and memories, however like a question on call they are.
_ABOUT_THE_MIND = re.compile(
    r"\b(?:believe|remember|recall|unsure|your mind|said(?! (?:you c|yes|no\b))|did \w+ say)\b"
)
# "How is it going?" refers to nothing.
_NEVER_FOLLOW: tuple[Topic, ...] = ("status", "waiting", "silences", "commitments")
# "Any disk alerts?" is limited to some, but "anything in my queue?" is not about QueueStalled.
_ABOUT_EVERYTHING: tuple[Topic, ...] = ("status", "waiting", "history")
_KIND_OF_ALERT = re.compile(r"(\w+) (?:alert|alarm|incident|problem|issue|outage)")
_NEED_A_NAME: tuple[Topic, ...] = ("subject", "fix", "owner", "impact", "dependencies")
# The records that a follow-up can be about.
_FOLLOWED = ("incident", "outage", "step", "invocation", "approval", "want")
# What "why?" asks after an answer on each topic. After any other, it asks for the same again.
_WHY: dict[Topic, Topic] = {
    **dict.fromkeys(("status", "subject", "history", "assignee"), "cause"),
    **dict.fromkeys(("waiting", "approver"), "actions"),
    "helped": "failure",
}


def with_questions(state: Cognition, item: InboxItem, wall: datetime) -> InboxItem:
    """Once it is matched: its questions on call, and the inquiries that are left over."""
    assert item.read
    message = item.observation
    last = state.exchanges.get(exchange_id(message))
    now = wall.astimezone(ZoneInfo(state.configuration.timezone))
    matches = [each for each in item.matches or () if _asks(item, item.read, each)]
    found = [(each, _question(item, each, last, now)) for each in matches[:_MAX_QUESTIONS]]
    questions = tuple(question for _, question in found if question)
    taken = " ".join(match.sentence.lower() for match, question in found if question)
    left = item.read.inquiries
    if questions:
        left = tuple(each for each in left if each.topic.lower() not in taken)
        left = left if len(item.read.inquiries) > len(questions) else ()
    elif not left and any(each.label == "ask_why" for each in matches):
        left = (Inquiry(kind="grounds"),)
    return item.but(questions=questions, inquiries=left)


def _asks(item: InboxItem, read: ObservationRead, match: Match) -> bool:
    if not match.label.startswith("ask_") or _ABOUT_THE_MIND.search(match.sentence.lower()):
        return False
    is_marked = match.sentence.endswith("?")
    meant_to_instruct = any(each.reason != "possible" for each in read.unfollowed)
    if read.orders or read.instructs or meant_to_instruct or read.change or item.corrected:
        return is_marked and bool(read.inquiries)
    if is_marked or (read.inquiries and not read.tells):
        return True
    is_stated = read.tells and (item.belief_ids or match.sentence.endswith("."))
    return match.score >= (_SURE if is_stated else _LIKELY if read.tells else 0)


def _question(
    item: InboxItem, match: Match, last: Exchange | None, now: datetime
) -> Question | None:
    sentence, names = match.sentence.lower(), (*match.names, *match.guessed_names)
    earlier = last.question if last else None
    since, until = span_in(sentence, now)
    verbs = tuple(verb for verb, words in _VERBS.items() if re.search(words, sentence))
    thread = item.observation.about
    if match.label == "ask_same" and last and earlier:
        changes: dict[str, object] = {"names": names, "hints": (), "about": ()} if names else {}
        changes |= {"since": since, "until": until} if since else {}
        return earlier.but(follows=last.observation_ids, **changes)
    topic = _topic(match.label, last, in_thread=bool(thread))
    if topic is None or (match.label == "ask_same" and not names):
        return None
    if topic in ("impact", "dependencies") and names and (needs := _NEEDS.search(sentence)):
        # Only the order of the words tells the two apart, and a sentence's vector hardly has it.
        topic = "dependencies" if 0 <= sentence.find(names[0]) < needs.start() else "impact"
    hints = match.rare_words
    if topic in _ABOUT_EVERYTHING:
        hints = tuple(each for each in hints if each in _KIND_OF_ALERT.findall(sentence))
    question = Question(
        topic=topic,
        sentence=match.sentence,
        names=names,
        hints=hints,
        verbs=verbs,
        about=() if names else thread,
        since=since,
        until=until,
    )
    is_bare = len(sentence.split()) <= 2 and topic not in ("changes", "history")
    refers_back = is_bare or match.label == "ask_why" or _REFERS_BACK.search(sentence)
    if names or (topic in _NEVER_FOLLOW and match.label != "ask_why"):
        return question
    if last and refers_back:
        about = tuple(each.id for each in last.cites if each.kind in _FOLLOWED)
        # An action's records say more than its subject's name, which may have other actions.
        by_record = topic in ON_ACTIONS and (about or not last.question)
        names = () if by_record or (thread and not last.question) else last.names
        return question.but(names=names, about=thread or about, follows=last.observation_ids)
    if topic in _NEED_A_NAME and not refers_back:
        return question.but(names=match.rare_words)
    return question


def _topic(label: str, last: Exchange | None, *, in_thread: bool) -> Topic | None:
    """None leaves it to the mind's beliefs."""
    if label != "ask_why":
        return _TOPICS.get(label, "subject")
    if last and last.question and not last.is_from_beliefs:
        return _WHY.get(last.question.topic, last.question.topic)
    if last and any(each.kind in _FOLLOWED for each in last.cites):
        return "actions"
    return "actions" if in_thread and not last else None
