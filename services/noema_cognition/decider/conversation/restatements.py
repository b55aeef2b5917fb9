"""A speaker corrects what they said earlier. Nobody can correct another person's words this way."""

import re
from collections.abc import Iterator

from noema_cognition.decider.beliefs.revision import rescore_or_end
from noema_cognition.decider.memories import end_memories, memory_of
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.conversation import InboxItem, Outdated, Statement, exchange_id
from noema_cognition.decider.replies.lookup import spellings, stems
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.values import TRUST_ORDER
from noema_core.decider.rules import Rules
from noema_core.events.beliefs import Evidence, EvidenceWithdrawn
from noema_core.events.corrections import StatementCorrected
from noema_core.events.envelope import Event
from noema_core.events.memories import MemoryFormed
from noema_core.events.questions import bare

_MAX_STATEMENTS = 200
_MAX_CHARS = 300
_MAX_COMPARED = 100
_OPENING = re.compile(
    r"^\W*(?:(?:no|nope|wait|hang on|sorry|oops|whoops|my (?:mistake|bad)|typo|edit|update|wrong)"
    r" ?[,:;.!\u2014-]|(?:small |quick |a )?correction|actually|scratch that|strike that|in fact"
    r"|i (?:meant|misspoke|was wrong|was mistaken|got (?:that|it) wrong)|make that"
    r"|(?:to|let me) correct (?:myself|that)|(?:that|this)(?:'s| is| was) (?:wrong|incorrect))\W*"
)
_REJECTED = re.compile(r"(?:(?:,|\band|[\u2014-]) ?not|\binstead of|\brather than) ([^,.;!]+)")
_ADDS = re.compile(r"\b(?:also|too|as well)\b")
_TAKES_BACK = re.compile(
    r"\b(?:i (?:meant|misspoke|was wrong|was mistaken)|(?:scratch|strike|make) that"
    r"|(?:that|this)(?:'s| is| was) (?:wrong|incorrect))\b"
)
_SEVERAL_SENTENCES = re.compile(r"[.!?;]\s+\S|\n")

rules = Rules[Cognition](
    __name__, owns="outdated statements", writes="inbox relations", folds_after="exchanges memories"
)


def correct_earlier(ctx: CognitionContext, item: InboxItem) -> None:
    """For a message that has just been remembered."""
    state, message, read = ctx.state, item.observation, item.read
    if not (message.in_conversation and read and read.tells and read.speaker_id):
        return
    text = message.text[:_MAX_CHARS].lower().replace("\u2019", "'")
    rejected = stems(" ".join(_REJECTED.findall(text)))
    corrects = bool(rejected or _OPENING.match(text)) and not _ADDS.search(text)
    for new in [*filter(None, map(state.beliefs.get, item.belief_ids))]:
        pieces = [each for each in new.evidence if each.observation_id == item.id]
        if any(each.direction == "against" and not each.doubt for each in pieces):
            # "Billing no longer uses it" is weighed already. "It is not down" corrects nothing.
            if new.scope == "persistent" and (ids := _memories(_own(item, new))):
                _emit(ctx, item, "", ids, new.id)
        elif corrects and (old := _replaced_by(state, item, new, rejected)):
            _replace(ctx, item, old, new.id)
    if corrects and not state.inbox[item.id].corrected:
        _correct_words(ctx, item, text, rejected)


def _own(item: InboxItem, belief: Belief) -> list[Evidence]:
    """What the speaker said for it before, at no more trust than they have now."""
    assert item.read
    return [
        each
        for each in belief.evidence
        if each.direction == "for" and each.derivation == "assertion"
        if each.status != "retracted" and each.observation_id != item.id
        if (each.via or each.family) == item.read.speaker_id
        if TRUST_ORDER.index(each.trust) <= TRUST_ORDER.index(item.observation.trust)
    ]


def _replaced_by(
    state: Cognition, item: InboxItem, new: Belief, rejected: set[str]
) -> Belief | None:
    """The latest that has what is rejected, or else that answers the same question."""
    rivals = [each for each in _rivals(state, new, rejected) if each.id != new.id]
    own = [each for each in rivals if each.id not in item.belief_ids and _own(item, each)]
    return max(own, key=lambda each: each.updated_at, default=None)


def _rivals(state: Cognition, new: Belief, rejected: set[str]) -> Iterator[Belief]:
    claim, owns = new.claim, new.is_ownership
    for name in (*spellings(claim.subject), *spellings(claim.value)):
        same_value = state.beliefs.latest(("value", name), _MAX_COMPARED)
        for old in (*state.beliefs_about(name)[-_MAX_COMPARED:], *same_value):
            was = old.claim
            if rejected:
                differing = stems(f"{was.subject} {was.value}") - stems(
                    f"{claim.subject} {claim.value}"
                )
                is_rival = any(a.startswith(b) for a in differing for b in rejected)
            elif owns and old.is_ownership:
                is_rival = _owned(old) == _owned(new)
            else:
                is_rival = (bare(was.subject), was.predicate) == (
                    bare(claim.subject),
                    claim.predicate,
                )
            if is_rival:
                yield old


def _owned(belief: Belief) -> str:
    claim = belief.claim
    return bare(claim.subject if claim.predicate.endswith((" to", " by")) else claim.value)


def _replace(ctx: CognitionContext, item: InboxItem, old: Belief, new_id: str) -> None:
    pieces = _own(item, old)
    for piece in pieces:
        reason = "Its speaker corrected it"
        withdrawn = EvidenceWithdrawn(belief_id=old.id, source_id=piece.source_id, reason=reason)
        ctx.emit(withdrawn, parents=[item.id])
    rescore_or_end(ctx, old.id, new_id)
    _emit(ctx, item, old.proposition, _memories(pieces), old.id)


def _memories(pieces: list[Evidence]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(id for each in pieces for id in each.memory_ids))


def _correct_words(ctx: CognitionContext, item: InboxItem, text: str, rejected: set[str]) -> None:
    """For statements that made no belief: the one most like it, or else the one just before."""
    state, message = ctx.state, item.observation
    said = stems(_REJECTED.sub("", _OPENING.sub("", text)))
    earlier = [
        each
        for each in reversed(state.statements.find(exchange_id(message)))
        if each.id != item.id and TRUST_ORDER.index(each.trust) <= TRUST_ORDER.index(message.trust)
    ]

    def is_restated(statement: Statement) -> bool:
        has = stems(statement.text)
        if rejected:
            return rejected <= has and bool(has & said or statement is earlier[0])
        # Two claims that share only some words are about different things.
        both_claim = statement.belief_ids and item.belief_ids
        words = set(filter(str.isalpha, has))
        return not both_claim and bool(has - said) and 2 * len(words & said) >= len(words) > 0

    old = next(filter(is_restated, earlier), None)
    # After a question, "that's wrong" is about the mind's answer.
    was_told_last = earlier and earlier[0].followed_by == 1
    if not old and was_told_last and _TAKES_BACK.search(text) and len(said) <= 2:
        old = earlier[0]
    if old:
        _emit(ctx, item, old.text, (memory_of(old.id),), old.id)


def _emit(
    ctx: CognitionContext, item: InboxItem, was: str, memory_ids: tuple[str, ...], source: str
) -> None:
    whole = [each for id in memory_ids if (each := ctx.state.statements.first(("memory", id)))]
    corrected = StatementCorrected(observation_id=item.id, memory_ids=memory_ids, was=was)
    ctx.emit(corrected, parents=[item.id, *memory_ids], derived_from=[source])
    # A memory that said nothing else ends. One that did is only no longer quoted.
    if whole and was:
        end_memories(ctx, [memory_of(each.id) for each in whole], "superseded")


@rules.on(MemoryFormed)
def _told(state: Cognition, event: Event[MemoryFormed]) -> None:
    item = state.inbox.get(event.payload.observation_id)
    if item and item.observation.in_conversation:
        message = item.observation
        for each in state.statements.find(exchange_id(message))[-2:]:
            state.statements.update(each.id, followed_by=min(each.followed_by + 1, 2))
        is_one = len(item.belief_ids) <= 1 and not _SEVERAL_SENTENCES.search(message.text)
        if is_one and not event.payload.asks and len(message.text) <= _MAX_CHARS:
            statement = Statement(
                id=item.id,
                exchange_id=exchange_id(message),
                memory_id=event.record_id,
                text=message.text,
                trust=message.trust,
                belief_ids=item.belief_ids,
            )
            state.statements.put_latest(statement, _MAX_STATEMENTS)


@rules.on(StatementCorrected)
def _corrected(state: Cognition, event: Event[StatementCorrected]) -> None:
    corrected = event.payload
    for id in corrected.memory_ids:
        state.outdated.put(Outdated(id=id))
        state.statements.remove_all(state.statements.find(("memory", id)))
        state.relate(memory_of(corrected.observation_id), "follows", id)
    if corrected.was and (item := state.inbox.get(corrected.observation_id)):
        sources = (*item.sources, event.id)
        state.inbox.update(item.id, corrected=(*item.corrected, corrected), sources=sources)
