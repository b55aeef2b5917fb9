"""A speaker corrects what they said earlier. Nobody can correct another person's words this way."""

import re
from collections.abc import Iterator
from itertools import groupby

from noema_cognition.decider.beliefs.revision import rescore_or_end
from noema_cognition.decider.memories import Topic, end_memories, memory_of
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.conversation import InboxItem, Outdated, Statement, exchange_id
from noema_cognition.decider.replies.lookup import spellings, stems
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.values import TRUST_ORDER
from noema_core.decider.rules import Rules
from noema_core.domain.restatements import opening_of
from noema_core.events.beliefs import Evidence, EvidenceWithdrawn
from noema_core.events.corrections import StatementCorrected
from noema_core.events.envelope import Event
from noema_core.events.memories import MemoryFormed
from noema_core.events.questions import bare

_MAX_STATEMENTS = 200
_MAX_CHARS = 300
_MAX_COMPARED = 100
_REJECTED = re.compile(
    r"(?:(?:^|,|\band|[\u2014-]) ?not|\binstead of|\brather than"
    r"|\b(?:moved|switched|migrated|passed|transferred)\b[^,.;!]{0,40}? (?:from|off(?: of)?))"
    r" ([^,.;!]+?)(?= to | any ?more|[,.;!]|$)",
    re.IGNORECASE,
)
_ADDS = re.compile(r"\b(?:also|too|as well|not only|not just)\b")
# A thing has one owner, so these replace the last one.
_FROM_NOW_ON = re.compile(r"\b(?:now|instead|(?:handed|took|taken) over)\b")
_REFERS_BACK = re.compile(r"\b(?:it|its|they|that's|those)\b")
# What is most likely to have been got wrong: a name or a number.
_PARTICULAR = re.compile(r"(?<= )(?:[A-Z]|\S*\d)\S*")
_TOPIC = re.compile(r" \[corrects: (.*)\]$")
_SEVERAL_SENTENCES = re.compile(r"[.!?;]\s+\S|\n")

rules = Rules[Cognition](
    __name__, owns="outdated statements", writes="inbox relations", folds_after="exchanges memories"
)


def correct_earlier(ctx: CognitionContext, item: InboxItem) -> Topic | None:
    """For a message about to be remembered. Returns what it is about, if it does not say."""
    state, message, read = ctx.state, item.observation, item.read
    if not (message.in_conversation and read and read.tells and read.speaker_id):
        return None
    opening, takes_back = opening_of(message.text)
    text = message.text[len(opening) :][:_MAX_CHARS].lower().replace("\u2019", "'")
    rejected = stems(" ".join(_REJECTED.findall(text)))
    adds = _ADDS.search(text)
    corrects = bool(rejected or opening) and not adds
    for new in [*filter(None, map(state.beliefs.get, item.belief_ids))]:
        pieces = [each for each in new.evidence if each.observation_id == item.id]
        hands_over = new.is_ownership and _FROM_NOW_ON.search(text) and not adds
        if any(each.direction == "against" and not each.doubt for each in pieces):
            # "It is not down" is news, and "maybe it does not" only a doubt.
            is_firm = any(each.weight >= state.scoring.weights.plain for each in pieces)
            if new.scope == "persistent" and is_firm and _own(item, new):
                _replace(ctx, item, new, "")
        elif (corrects or hands_over) and (old := _replaced_by(state, item, new, rejected)):
            _replace(ctx, item, old, new.id)
    if not corrects or read.instructs or state.inbox[item.id].corrected:
        return None
    said = _statement_meant(state, item, text, rejected, takes_back=takes_back)
    if said is None:
        return None
    topic = _without_the_error(state, said, rejected)
    beliefs = [b for b in map(state.beliefs.get, said.belief_ids) if b and _own(item, b)]
    if not (old := next((b for b in beliefs if b.id not in item.belief_ids), None)):
        _emit(ctx, item, said.text, (said.memory_id,), said.id)
    else:
        _replace(ctx, item, old, next(iter(item.belief_ids), ""))
    return Topic(topic, said.id) if stems(text) and not stems(topic) <= stems(text) else None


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
    is_passive = claim.predicate.endswith((" to", " by", "owner", "maintainer", "manager"))
    is_passive |= "handed" in belief.proposition
    return bare(claim.subject if is_passive else claim.value)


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


def _statement_meant(
    state: Cognition, item: InboxItem, text: str, rejected: set[str], *, takes_back: bool
) -> Statement | None:
    """The speaker's statement that is most like it, or else the one that was last spoken of."""
    assert item.read
    message, said = item.observation, stems(_REJECTED.sub("", text))
    earlier = [
        each
        for each in reversed(state.statements.find(exchange_id(message)))
        if TRUST_ORDER.index(each.trust) <= TRUST_ORDER.index(message.trust)
    ]
    last = state.exchanges.get(exchange_id(message))
    cited = {each.id for each in last.cites} if last else set()
    # After a question, "that's wrong" is about the mind's answer.
    at_hand = [each for each in earlier[:1] if not each.is_followed] or [
        each for each in earlier if each.memory_id in cited
    ]

    def is_restated(statement: Statement) -> bool:
        has = stems(_REJECTED.sub("", statement.text))
        if rejected:
            return rejected <= has and bool(has & said or statement in at_hand)
        # Two claims that share only some words are about different things.
        both_claim = statement.belief_ids and item.belief_ids
        words = set(filter(str.isalpha, has))
        return not both_claim and bool(has - said) and 2 * len(words & said) >= len(words) > 0

    if found := next(filter(is_restated, earlier), None):
        return found
    # The rest are guesses. A "no" that goes on for sentences is mostly an answer to someone else.
    if not takes_back and _SEVERAL_SENTENCES.search(text.strip()):
        return None
    leaves_out = not item.belief_ids and _REFERS_BACK.search(text)
    if (takes_back and at_hand) or leaves_out:
        # In "no, it uses MySQL" the verb tells which statement is meant.
        nearest = max((*at_hand, *earlier), key=lambda e: len(said & stems(e.text)), default=None)
        if nearest and said & stems(nearest.text) and (leaves_out or not rejected):
            return nearest
    is_bare = not item.belief_ids and len(said) <= 2
    is_a_name = is_bare and item.read.confidence < 0.5 and _PARTICULAR.search(message.text)
    is_meant = is_a_name or (takes_back and (is_bare or leaves_out))
    return at_hand[0] if is_meant and len(at_hand) == 1 and not rejected else None


def _without_the_error(state: Cognition, said: Statement, rejected: set[str]) -> str:
    """Such as "Billing uses ...", by which a question finds "Sorry, I meant MySQL"."""
    if found := _TOPIC.search(said.text):
        return found[1]
    wrong = rejected
    for old in filter(None, map(state.beliefs.get, said.belief_ids)):
        owner = (stems(old.claim.subject) | stems(old.claim.value)) - stems(_owned(old))
        wrong = wrong or (owner if old.is_ownership else stems(old.claim.value))
    words = said.text.split()
    wrong = wrong or stems(" ".join(_PARTICULAR.findall(said.text) or words[-1:]))
    kept = ("\u2026" if stems(word) & wrong else word for word in words)
    return " ".join(word for word, _ in groupby(kept))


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
        for each in state.statements.find(exchange_id(message))[-1:]:
            state.statements.update(each.id, is_followed=True)
        said = message.text[len(opening_of(message.text)[0]) :]
        is_one = len(item.belief_ids) <= 1 and not _SEVERAL_SENTENCES.search(said)
        # Setting a hold's words aside would pass for lifting it.
        instructs = item.read and item.read.instructs
        if is_one and not (event.payload.asks or instructs) and len(message.text) <= _MAX_CHARS:
            statement = Statement(
                id=item.id,
                exchange_id=exchange_id(message),
                memory_id=event.record_id,
                text=event.payload.content[: 2 * _MAX_CHARS],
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
