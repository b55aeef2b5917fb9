"""Takes a message from arrival to reply. Each searches memory; a question waits for attention."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from noema_cognition.decider.candidates import propose
from noema_cognition.decider.conversation.matching import sentences_to_match
from noema_cognition.decider.conversation.questions import with_questions
from noema_cognition.decider.conversation.restatements import correct_earlier
from noema_cognition.decider.deliberation.start import begin, model_for
from noema_cognition.decider.deliberation.triggers import read_with_model
from noema_cognition.decider.memories import remember_observation
from noema_cognition.decider.records.conversation import Exchange, InboxItem, Reply, exchange_id
from noema_cognition.decider.replies.answers import FROM_BELIEFS, NEED_MEMORIES, draft_reply
from noema_cognition.decider.replies.delivery import send_reply
from noema_cognition.decider.replies.instructions import may_pass_for_obedience
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.names import derive_id
from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.events.assertions import AssertionRead, ObservationRead
from noema_core.events.attention import CycleCompleted
from noema_core.events.beliefs import BeliefFormed, BeliefUpdated
from noema_core.events.deliberation import DeliberationBegan, Line
from noema_core.events.envelope import Event
from noema_core.events.instructions import InstructionsAnswered
from noema_core.events.meaning import MessageMatched
from noema_core.events.memories import MemoriesEnded, MemoriesRecalled, MemoryFormed
from noema_core.events.perception import ObservationReceived
from noema_core.events.questions import RecordsFound, RecordsRequested
from noema_core.events.replies import ReplyComposed

_MAX_QUERY_CHARS = 1000
_MAX_MESSAGE_CHARS = 4000
_MAX_SEARCHES = 16
_MAX_LINKED = 10
_MAX_EXCHANGES = 200
_MAX_FOLLOWED = 40
_RECORDS_TIMEOUT = timedelta(seconds=30)
_REMINDER_TIMEOUT = timedelta(seconds=2)

# `modes` reads a repeated observation before it is removed here.
rules = Rules[Cognition](
    __name__,
    owns="exchanges inbox replies",
    writes="candidates",
    reads="beliefs working_memory",
    folds_after="goals modes",
    decides_after="goals",
)


@dataclass(frozen=True, slots=True)
class Search:
    """A search of memory for one message."""

    mind: str
    observation_id: str
    query: str
    half_life: timedelta
    # Whether it looks for related memories to mention, rather than for an answer.
    for_reminders: bool
    # The subjects of the beliefs that the message added evidence to.
    subjects: tuple[str, ...]
    # The memories of what has been corrected or marked wrong.
    outdated: frozenset[str]
    # Whether the answer can come from nothing else, and is worth a wait for new memories' vectors.
    patient: bool
    message: ObservationReceived


@rules.on(ObservationReceived)
def _arrived(state: Cognition, event: Event[ObservationReceived]) -> None:
    if event.payload.alert is None:
        item = InboxItem(id=event.id, observation=event.payload, cause=event.cause)
        to_match = event.payload.in_conversation and sentences_to_match(event.payload)
        state.inbox.put(item if to_match else item.but(matches=()))


@rules.on(MessageMatched)
def _matched(state: Cognition, event: Event[MessageMatched]) -> None:
    if item := state.inbox.get(event.payload.observation_id):
        item = with_questions(state, item.but(matches=event.payload.matches), event.wall_at)
        followed = (id for each in item.questions for id in each.follows)
        state.inbox.put(item.but(sources=(*item.sources, *followed)))


@rules.on(AssertionRead)
def _asked(state: Cognition, event: Event[AssertionRead]) -> None:
    read, item = event.payload.assertion, state.inbox.get(event.payload.observation_id)
    if item and read.stance == "questions" and read.claim:
        state.inbox.update(item.id, asked_claims=(*item.asked_claims, read.claim)[:_MAX_LINKED])


@rules.on(BeliefFormed, BeliefUpdated)
def _believed(state: Cognition, event: Event[BeliefFormed | BeliefUpdated]) -> None:
    piece = event.payload.evidence
    if piece and (item := state.inbox.get(piece.observation_id)):
        ids = tuple(dict.fromkeys((*item.belief_ids, event.record_id)))
        state.inbox.update(item.id, belief_ids=ids[:_MAX_LINKED])


@rules.on(ObservationRead)
def _read(state: Cognition, event: Event[ObservationRead]) -> None:
    if event.payload.repeat:
        state.inbox.remove(event.record_id)
    else:
        state.inbox.update(
            event.record_id,
            read=event.payload,
            inquiries=event.payload.inquiries,
            cause=event.cause,
        )


@rules.on(InstructionsAnswered)
def _answered(state: Cognition, event: Event[InstructionsAnswered]) -> None:
    state.inbox.update(event.payload.observation_id, answer=event.payload.lines, cause=event.cause)


def _is_ready(state: Cognition, event: Event[ObservationRead | InstructionsAnswered]) -> bool:
    """A message with holds or commands goes on only once volition has answered them."""
    if isinstance(event.payload, ObservationRead):
        return not (event.payload.repeat or event.payload.instructs)
    item = state.inbox.get(event.payload.observation_id)
    return bool(item and item.read and item.read.instructs)


def _cannot_wait(state: Cognition, event: Event[ObservationRead | InstructionsAnswered]) -> bool:
    return isinstance(event.payload, InstructionsAnswered) or bool(event.payload.unfollowed)


@rules.handles(ObservationRead, InstructionsAnswered, when=_is_ready, while_paused=_cannot_wait)
def _remember(ctx: CognitionContext, event: Event[ObservationRead | InstructionsAnswered]) -> None:
    item = ctx.state.inbox[event.payload.observation_id]
    assert item.read
    remember_observation(ctx, item.observation, item.read, correct_earlier(ctx, item))
    has_more = bool(item.read.inquiries or item.read.requests)
    if ctx.state.paused or (item.read.instructs and not has_more):
        rest = "I am paused, so ask the rest again when I am resumed." * has_more
        send_reply(ctx, item.id, Line(text=rest))
    else:
        read_with_model(ctx, item)


@rules.on(MemoryFormed)
def _remembered(state: Cognition, event: Event[MemoryFormed]) -> None:
    state.inbox.update(event.payload.observation_id, remembered=True)
    item = state.inbox.get(event.payload.observation_id)
    if item and not item.observation.in_conversation:
        state.inbox.remove(item.id)
    elif item and item.read and item.read.inquiries:
        features = {
            "salience": 0.6,
            "urgency": 0.5,
            "operator_priority": float(item.observation.trust == "operator"),
        }
        conversation = item.observation.conversation
        propose(state, "retrieve", item.id, features, event, owed=True, conversation=conversation)
    elif item and item.read:
        state.inbox.update(item.id, stage="acting", reminded_by=event.at + _REMINDER_TIMEOUT)


@rules.step
def _reply_when_ready(ctx: CognitionContext) -> None:
    for item in ctx.until_full(ctx.state.inbox.find("acting")):
        if item.read is None or item.matches is None:
            continue
        ctx.set_cause(item.cause)
        # A question does not wait for the orders that came with it.
        has_outcomes = item.read.inquiries or len(item.outcomes) >= len(item.read.orders)
        if item.awaited is None and any(each.topic not in FROM_BELIEFS for each in item.questions):
            ctx.emit(RecordsRequested(observation_id=item.id, questions=item.questions))
        elif has_outcomes and not any(at and ctx.now < at for at in _deadlines(item)):
            _reply(ctx, item)


def _deadlines(item: InboxItem) -> tuple[datetime | None, ...]:
    return item.reminded_by, item.records_by if item.awaited else None


@rules.wakes_at
def _waits(state: Cognition) -> Iterator[datetime | None]:
    return (at for item in state.inbox.find("acting") for at in _deadlines(item))


@rules.on(RecordsRequested)
def _records_requested(state: Cognition, event: Event[RecordsRequested]) -> None:
    awaited = ("policy", "volition") if event.payload.is_for_policy_too else ("volition",)
    by = event.at + _RECORDS_TIMEOUT
    # After a redaction, the message alone may no longer give the questions that were asked.
    id, questions = event.payload.observation_id, event.payload.questions
    state.inbox.update(id, questions=questions, awaited=awaited, records_by=by)


@rules.on(RecordsFound)
def _records_found(state: Cognition, event: Event[RecordsFound]) -> None:
    item = state.inbox.get(event.payload.observation_id)
    if item and item.awaited and event.source in item.awaited:
        # Approvals come first.
        is_first = event.source == "policy"
        state.inbox.update(
            item.id,
            awaited=tuple(each for each in item.awaited if each != event.source),
            records=(event.payload, *item.records) if is_first else (*item.records, event.payload),
            sources=(*item.sources, event.id),
        )


@rules.on(CycleCompleted)
def _attended(state: Cognition, event: Event[CycleCompleted]) -> None:
    for thought in event.payload.admitted:
        item = state.inbox.get(thought.record_id)
        if item and item.read and item.read.inquiries:
            needs_memories = any(each.kind in NEED_MEMORIES for each in item.read.inquiries)
            item = item.but(cause=item.cause._replace(id=event.id))
            if needs_memories:
                state.inbox.put(item.but(stage="recalling"))
            else:
                state.inbox.put(item.but(stage="acting", reminded_by=event.at + _REMINDER_TIMEOUT))


@rules.effects
def _searches(state: Cognition, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    if state.paused:
        return
    for item in state.inbox.find("recalling")[:_MAX_SEARCHES]:
        if item.matches is not None:
            yield _search(state, item, for_reminders=False)
    awaited = (h for h in state.inbox.find("reminding") if h.reminded_by and now < h.reminded_by)
    for item in islice(awaited, _MAX_SEARCHES):
        yield _search(state, item, for_reminders=True)


def _search(state: Cognition, item: InboxItem, *, for_reminders: bool) -> Effect:
    query = item.observation.text[-_MAX_QUERY_CHARS:]
    half_life = state.configuration.activation_half_life
    subjects = tuple(b.subject for b in map(state.beliefs.get, item.belief_ids) if b)
    job = Search(
        state.mind,
        item.id,
        query,
        half_life,
        for_reminders,
        subjects,
        outdated=frozenset(_outdated(state)),
        patient=all(each.topic in FROM_BELIEFS for each in item.questions),
        message=item.observation,
    )
    lane = "reminders" if for_reminders else ""
    return Effect(f"recall-{item.id}", job, item.cause, parents=(item.id,), lane=lane)


def _outdated(state: Cognition) -> Iterator[str]:
    wrong = (piece for each in state.beliefs.find("marked wrong") for piece in each.evidence)
    ids = [id for piece in wrong if piece.direction == "for" for id in piece.memory_ids]
    ids += (each.id for each in state.outdated)
    yield from ids
    yield from (summary.id for id in ids for summary in state.consolidations.find(id))
    # The mind's own note of the correction repeats the words.
    for belief in state.beliefs.find("marked wrong"):
        corrections = (each for each in belief.evidence if each.derivation == "operator")
        yield from (
            derive_id("autobiographical", each.source_id, belief.id) for each in corrections
        )


@rules.on(MemoriesRecalled)
def _recalled(state: Cognition, event: Event[MemoriesRecalled]) -> None:
    item, found = state.inbox.get(event.payload.observation_id), event.payload.found
    if item and item.stage == "recalling":
        state.inbox.update(item.id, stage="acting", recalled=found, cause=event.cause)
    elif item:
        state.inbox.update(item.id, reminded_by=None, reminders=found)


def _reply(ctx: CognitionContext, item: InboxItem) -> None:
    draft = draft_reply(ctx.state, item, ctx.global_state.clock_steps)
    plain, reason = Line(text=draft.text, cites=draft.cites), None
    # With no record to cite, a model could only make something up.
    may_be_reworded = draft.cites and not may_pass_for_obedience(item, ctx.state.mind)
    # A runbook's commands are quoted as they stand.
    quotes = any(each.topic == "fix" for each in item.questions)
    if model_for(ctx.state, "reply") and may_be_reworded and not quotes:
        for memory in item.recalled:
            draft.add_memory(memory)
        sources = [item.id, *item.sources, *(cited.id for cited in draft.cites)]
        matter = f"{item.observation.actor}: {item.observation.text[-_MAX_MESSAGE_CHARS:]}"
        reason = begin(
            ctx, "reply", item.id, sources, matter=matter, lines=draft.lines, plain=plain
        )
        if reason is None:
            return
    send_reply(ctx, item.id, plain, without_model=reason)


@rules.on(MemoriesEnded)
def _reminders_ended(state: Cognition, event: Event[MemoriesEnded]) -> None:
    for item in state.inbox.find("acting"):
        reminders, recalled = (
            tuple(each for each in found if each.memory_id not in event.payload.memory_ids)
            for found in (item.reminders, item.recalled)
        )
        state.inbox.update(item.id, reminders=reminders, recalled=recalled)


@rules.on(DeliberationBegan)
def _deliberation_began(state: Cognition, event: Event[DeliberationBegan]) -> None:
    if event.payload.purpose == "reply":
        state.inbox.update(event.payload.about_id, stage="wording", reminded_by=None)


@rules.on(ReplyComposed)
def _replied(state: Cognition, event: Event[ReplyComposed]) -> None:
    item, cites = state.inbox.get(event.payload.observation_id), event.payload.cites
    # "Thanks" leaves the last exchange as it was.
    if item and (cites or item.questions or item.inquiries):
        question = item.questions[-1] if item.questions else None
        told = (each.claim.subject for each in map(state.beliefs.get, item.belief_ids) if each)
        lines = (line for each in item.records for answer in each.answers for line in answer)
        has_records = any(line.cites for line in lines)
        exchange = Exchange(
            id=exchange_id(item.observation),
            observation_ids=(*(question.follows if question else ()), item.id)[-_MAX_FOLLOWED:],
            question=question,
            names=question.names if question else tuple(told)[:1],
            cites=cites[:_MAX_FOLLOWED],
            is_from_beliefs=bool(cites) and cites[0].kind == "belief" and not has_records,
        )
        state.exchanges.put_latest(exchange, _MAX_EXCHANGES)
    state.inbox.remove(event.payload.observation_id)
    state.replies.put(Reply(id=event.id, **vars(event.payload)))
