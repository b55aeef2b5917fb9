"""Reads each observation once, into assertions, requests, questions and names."""

from collections import Counter
from datetime import timedelta
from zoneinfo import ZoneInfo

from noema_core.decider.rules import Rules
from noema_core.domain.definition.configuration import Configuration
from noema_core.domain.instructions import Unfollowed
from noema_core.domain.orders import orders_in
from noema_core.domain.restatements import opening_of
from noema_core.events.assertions import Assertion, AssertionRead, Mention, ObservationRead
from noema_core.events.deliberation import ClaimsProposed
from noema_core.events.envelope import Event
from noema_core.events.perception import Fact, ObservationReceived
from noema_perception.decider import alerts, documents, episodes
from noema_perception.decider.changes import change_in
from noema_perception.decider.entities import entity_id
from noema_perception.decider.instructions.reader import Instructions, instructions_in
from noema_perception.decider.reading import Reading, claim_of_fact, read
from noema_perception.decider.reading.dependencies import dependency_in
from noema_perception.decider.state import AssertionRecord, Perception, PerceptionContext, Turn

_MAX_REQUESTS = 5
_MAX_ORDERS = 10
_MAX_LISTED = 200
_MAX_REQUEST_LENGTH = 500
# Each statement costs several events, and all other input waits behind a document.
_MAX_PARTS_READ = 100
_EMPTY_READING = Reading(assertions=(), requests=(), inquiries=(), mentions=(), confidence=0.0)

rules = Rules[Perception](__name__, owns="assertions")


def _needs_reading(state: Perception, event: Event[ObservationReceived]) -> bool:
    return event.payload.alert is None or episodes.classify(state, event) == "news"


def _cannot_wait(state: Perception, event: Event[ObservationReceived]) -> bool:
    """A hold must be in force by the time that a pause ends."""
    if not event.payload.in_conversation:
        return event.payload.alert is not None
    found = _instructions(state, event)
    return bool(found.prohibitions or found.commands or found.unfollowed)


def _instructions(state: Perception, event: Event[ObservationReceived]) -> Instructions:
    return state.memo.call(
        event.id, _instructions_of, event, state.turns.get(event.id), state.configuration
    )


def _instructions_of(
    event: Event[ObservationReceived], turn: Turn | None, configuration: Configuration
) -> Instructions:
    now = event.wall_at.astimezone(ZoneInfo(configuration.timezone))
    found = instructions_in((turn and turn.confirms) or event.payload.text, event.mind, now)
    return found if event.payload.trust == "operator" else found.refused()


@rules.handles(ObservationReceived, when=_needs_reading, while_paused=_cannot_wait)
def _read(ctx: PerceptionContext, event: Event[ObservationReceived]) -> None:
    observation = event.payload
    if observation.alert:
        alerts.read_alert(ctx, event)
    elif observation.excerpt and not documents.add_part(ctx, event.id, observation.excerpt):
        ctx.emit(ObservationRead(observation_id=event.id, repeat=True))
    else:
        _record(ctx, event, _reading_of(observation))


def _reading_of(observation: ObservationReceived) -> Reading:
    fact, happening = observation.fact, observation.happening
    if observation.excerpt and observation.excerpt.part > _MAX_PARTS_READ:
        return _EMPTY_READING
    if not (fact or happening):
        # "I misspoke" is no claim, and "scratch that" no request.
        opening, takes_back = opening_of(observation.text)
        skipped = len(opening) if takes_back and observation.in_conversation else 0
        # Whoever uploaded a document is not the "I" in it.
        return read(
            observation.text[skipped:], "the author" if observation.excerpt else observation.actor
        )
    assertions, mentions = [], []
    if fact:
        mentions.append(Mention(name=fact.subject, kind="name"))
        assertions = [
            Assertion(
                proposition=str(each),
                attributed_to=observation.actor,
                stance="asserts",
                confidence=1.0,
                claim=claim_of_fact(each.subject, each.predicate, each.value, each.scope),
            )
            for each in _one_for_each_dependency(fact)
        ]
    if happening and happening.subject:
        mentions.insert(0, Mention(name=happening.subject, kind="service"))
    return Reading(
        assertions=tuple(assertions),
        requests=(),
        inquiries=(),
        mentions=tuple(mentions),
        confidence=1.0,
    )


def _one_for_each_dependency(fact: Fact) -> list[Fact]:
    names = [name.strip() for name in fact.value.split(",") if name.strip()]
    if len(names) < 2 or not dependency_in(fact.subject, fact.predicate, fact.value):
        return [fact]
    return [fact.but(value=name) for name in names[:_MAX_LISTED]]


def _record(ctx: PerceptionContext, event: Event[ObservationReceived], reading: Reading) -> None:
    observation = event.payload
    is_person = observation.by.role != "source" or observation.actor != observation.by.name
    speaker_id = entity_id(ctx, observation.actor, "person" if is_person else "service")
    entity_ids = [entity_id(ctx, each.name, each.kind) for each in reading.mentions]
    # Cap the time at arrival, or a report dated in the future would outrank all later ones.
    occurred_at, topics = min(observation.occurred_at, event.at), Counter[object]()
    for assertion in reading.assertions:
        # Of two statements on one topic in one text, the second is the newer.
        topic = assertion.claim and (assertion.claim.subject, assertion.claim.predicate)
        later_by = timedelta(microseconds=topics[topic] if topic else 0)
        topics[topic] += 1
        relayed = assertion.reported or assertion.quoted
        source_id = entity_id(ctx, assertion.attributed_to, "person") if relayed else speaker_id
        statement = AssertionRead(
            observation_id=event.id,
            assertion=assertion,
            wording=observation.fact if len(reading.assertions) == 1 else None,
            speaker_id=speaker_id,
            attributed_id=source_id,
            trust=observation.trust,
            occurred_at=occurred_at + later_by,
            direct=observation.happening is not None,
        )
        ctx.emit(statement, parents=[event.id], confidence=assertion.confidence)
    whole = ObservationRead(
        observation_id=event.id,
        speaker_id=speaker_id,
        entity_ids=tuple(id for id in dict.fromkeys(entity_ids) if id != speaker_id),
        by_operator=observation.trust == "operator",
        change=change_in(observation, reading.assertions),
        tells=any(each.stance != "questions" for each in reading.assertions)
        or not (reading.inquiries or reading.requests),
        confidence=reading.confidence,
    )
    # Only people in conversation can ask for anything. Other text is data.
    if observation.in_conversation:
        whole = _with_what_is_asked(ctx.state, event, reading, whole)
    turn = ctx.state.turns.get(event.id)
    sources = [event.id, *([turn.asked_in] if turn and turn.confirms else [])]
    ctx.emit(whole, parents=sources[1:], derived_from=sources, confidence=reading.confidence)


def _with_what_is_asked(
    state: Perception, event: Event[ObservationReceived], reading: Reading, whole: ObservationRead
) -> ObservationRead:
    said, found, turn = event.payload, _instructions(state, event), state.turns.get(event.id)
    named = [each.name for each in reading.mentions if each.kind in ("service", "host")]
    if found.has_read_some or (turn and turn.confirms):
        # "Could you leave it alone?" is neither a question nor a request besides.
        reading = read("\n".join(found.rest), said.actor)
    plain = (each for each in reading.requests if len(each) <= _MAX_REQUEST_LENGTH)
    orders = tuple(order for each in plain for order in orders_in(each, named))
    unfollowed = found.unfollowed[:_MAX_REQUESTS]
    if len(orders) > _MAX_ORDERS:
        # To follow only the first ones would pass for having followed all.
        orders, unfollowed = (), [Unfollowed(kind="order", reason="too_many"), *unfollowed]
    whole = whole.but(
        requests=tuple(each[:_MAX_REQUEST_LENGTH] for each in reading.requests[:_MAX_REQUESTS]),
        orders=orders,
        inquiries=reading.inquiries[:_MAX_REQUESTS],
        prohibitions=tuple(found.prohibitions),
        commands=tuple(found.commands),
        time=found.time,
        unfollowed=tuple(unfollowed),
    )
    whole = whole.but(heard_at=event.at) if whole.orders else whole
    by = said.by.but(name=said.actor) if found.commands else None
    return whole.but(by=by, about=said.about) if whole.instructs else whole


@rules.handles(ClaimsProposed)
def _record_model_claims(ctx: PerceptionContext, event: Event[ClaimsProposed]) -> None:
    """A model's claims have low trust whoever spoke, and are never requests."""
    proposed = event.payload
    for fact in proposed.claims:
        assertion = Assertion(
            proposition=str(fact),
            attributed_to=ctx.state.entities[proposed.speaker_id].name,
            stance="asserts",
            firmness="hedged",
            confidence=0.5,
            claim=claim_of_fact(fact.subject, fact.predicate, fact.value, None),
        )
        statement = AssertionRead(
            observation_id=proposed.observation_id,
            assertion=assertion,
            speaker_id=proposed.speaker_id,
            attributed_id=proposed.speaker_id,
            trust="low",
            occurred_at=proposed.occurred_at,
            read_by=proposed.model,
        )
        ctx.emit(statement, parents=[proposed.observation_id, *event.parents], confidence=0.5)


@rules.on(AssertionRead)
def _kept(state: Perception, event: Event[AssertionRead]) -> None:
    fields = dict(event.payload.assertion) | dict(event.payload)
    state.assertions.put(AssertionRecord(id=event.id, **fields))
