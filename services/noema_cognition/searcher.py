import re
from datetime import datetime, timedelta
from typing import Any

import structlog

from noema_cognition.decider.conversation.exchanges import Search
from noema_cognition.decider.cycle.background import Dream, FindAlike
from noema_cognition.decider.memories import memory_of
from noema_cognition.recall import Recall, words
from noema_cognition.recall.likeness import min_by_words
from noema_core.base.errors import error_location
from noema_core.base.sealing import REDACTED
from noema_core.base.values import Json, least_trusted
from noema_core.decider.rules import Effect
from noema_core.events.envelope import Payload
from noema_core.events.memories import Likeness, LikenessesFound, MemoriesRecalled, Recollection
from noema_core.events.perception import ObservationReceived
from noema_core.runtime.loop import Loop
from noema_core.runtime.store import Selection

_MAX_RECALLED = 5
_MAX_REMINDERS = 3
_MIN_SHARED_TERMS = 3
_MIN_REMINDER_AGE = timedelta(hours=1)
_MAX_GROUPS = 50
_MAX_GROUP_SIZE = 50
_EXCERPT_CHARACTERS = 400

logger = structlog.get_logger()


class Searcher:
    """Performs the decider's searches of memory. Their results go into the log."""

    def __init__(self, recall: Recall, loop: Loop[Any]) -> None:
        self._recall = recall
        self._loop = loop

    async def __call__(self, effect: Effect) -> Payload:
        match effect.job:
            case Search() as search:
                return await (self._remind if search.for_reminders else self._search)(search)
            case FindAlike() as job:
                return await self._find_alike(job)
            case Dream() as dream:
                pairs = await self._recall.dream_pairs(dream.mind, dream.seed, dream.pairs)
                found = (
                    _likeness([one, other], 2, alike)
                    for one, other, alike in pairs
                    if _can_be_paired(one) and _can_be_paired(other)
                )
                return LikenessesFound(work="dreaming", likenesses=tuple(found))
        raise TypeError("cognition has no such effect")

    async def _search(self, search: Search) -> MemoriesRecalled:
        exclude = [memory_of(search.observation_id), *search.outdated]
        found = await self._recall.search(
            search.mind,
            search.query,
            20,
            exclude=exclude,
            patient=search.patient,
            half_life=search.half_life,
        )
        answers = [item for item in found.items if item["relevant"] and _is_statement(item)]
        return _recalled(search, answers[:_MAX_RECALLED])

    async def _remind(self, search: Search) -> MemoriesRecalled:
        itself = memory_of(search.observation_id)
        try:
            found = await self._recall.search(
                search.mind,
                search.query,
                20,
                exclude=search.outdated,
                before=itself,
                half_life=search.half_life,
            )
        except Exception as error:
            logger.error("a search failed", mind=search.mind, error=error_location(error))
            return MemoriesRecalled(observation_id=search.observation_id, found=(), failed=True)
        related = [item for item in found.items if _is_useful_reminder(item, search)]
        return _recalled(search, related[:_MAX_REMINDERS])

    async def _find_alike(self, job: FindAlike) -> LikenessesFound:
        window = Selection("memory", [job.mind], after=(job.after_seq + 1, ""), limit=job.most + 1)
        rows = await self._loop.model.select(window)
        more = len(rows) > job.most
        before = rows[-1].seq if more else None
        groups = await self._recall.alike(job.mind, job.after_seq, job.most, before, job.smallest)
        statements = ([memory for memory in group if _is_statement(memory)] for group in groups)
        kept = [group for group in statements if len(group) >= job.smallest]
        has_groups_left = len(kept) > _MAX_GROUPS
        return LikenessesFound(
            work="consolidation",
            likenesses=tuple(_recurrence(group[:_MAX_GROUP_SIZE]) for group in kept[:_MAX_GROUPS]),
            # The window advances only once it is full, so later episodes can still join a group.
            through=rows[-2].seq if more and not has_groups_left else job.after_seq,
            more=more or has_groups_left,
        )


def _recalled(search: Search, memories: list[Json]) -> MemoriesRecalled:
    found = (
        _recollection(each | {"content": _from_best_sentence(each["content"], search.query)})
        for each in memories
    )
    return MemoriesRecalled(observation_id=search.observation_id, found=tuple(found))


def _is_useful_reminder(memory: Json, search: Search) -> bool:
    """A reminder must add something. Low-trust text is not shown to people who did not ask."""
    has, said = set(words.terms(memory["content"])), set(words.terms(search.query))
    if not _is_statement(memory) or memory["trust"] == "low" or has <= said:
        return False
    if not _may_remind(memory, search.message):
        return False
    if search.subjects and not any(has.issuperset(words.terms(each)) for each in search.subjects):
        return False
    shared, named = len(has & said), set(words.names(search.query))
    if shared < _MIN_SHARED_TERMS:
        return shared == len(said) > 1
    # `relevant` weighs rare words most, and a statement's are often new, so overlap counts too.
    return bool(memory["relevant"]) or (2 * shared > len(said) and named <= has)


def _may_remind(memory: Json, message: ObservationReceived) -> bool:
    """A reminder is unasked for, so it goes only to its own speaker or its own conversation."""
    if memory["channel"] == "message" and memory["actor"] == message.actor:
        age = message.occurred_at - datetime.fromisoformat(memory["occurred_at"])
        return age > _MIN_REMINDER_AGE
    return bool(message.conversation) and memory["thread"] == message.conversation


def _from_best_sentence(content: str, query: str) -> str:
    """Starts a long memory at the sentence that best matches, so that its excerpt answers."""
    if len(content) <= _EXCERPT_CHARACTERS:
        return content
    wanted, sentences = set(words.terms(query)), re.split(r"(?<=[.!?\n])\s+", content)
    best = max(sentences, key=lambda sentence: len(wanted.intersection(words.terms(sentence))))
    return content[content.index(best) :]


def _is_statement(memory: Json) -> bool:
    """False for a question, which reports nothing, and for erased memories, which all match."""
    return not memory["asks"] and memory["content"] != REDACTED


def _can_be_paired(memory: Json) -> bool:
    """Excludes questions and summaries, which match their own topic, and tool output."""
    # A pair can cause a want, and a tool's output must not.
    return memory["kind"] == "episodic" and memory["channel"] != "tool" and _is_statement(memory)


def _recollection(memory: Json) -> Recollection:
    return Recollection(
        memory_id=memory["id"], excerpt=memory["content"][:_EXCERPT_CHARACTERS], **memory
    )


def _recurrence(episodes: list[Json]) -> Likeness:
    return _likeness(episodes, 1, min_by_words([each["content"] for each in episodes]))


def _likeness(memories: list[Json], examples: int, similarity: float) -> Likeness:
    return Likeness(
        memory_ids=tuple(memory["id"] for memory in memories),
        examples=tuple(map(_recollection, memories[:examples])),
        trust=least_trusted(memory["trust"] for memory in memories),
        similarity=similarity,
    )
