"""Runs deliberations. Each pass is one model call, repeated on low confidence or on faults."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from noema_cognition.decider.deliberation.grounding import Fault
from noema_cognition.decider.deliberation.model_request import (
    Ask,
    checkpoint_of,
    max_tokens_of,
    parse_result,
    without_text,
)
from noema_cognition.decider.deliberation.proposals import UnusableAnswer
from noema_cognition.decider.deliberation.purposes import HANDLERS, warn_of
from noema_cognition.decider.deliberation.start import BREAKER_OPEN, is_broken, obstacle
from noema_cognition.decider.records.deliberation import Breaker, Checkpoint, Deliberation, Spend
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.decider.global_state import GlobalState
from noema_core.decider.rules import Effect, Rules
from noema_core.decider.state import ONLY
from noema_core.domain.definition.models import provider_and_model
from noema_core.events import deliberation, memories
from noema_core.events.envelope import Event
from noema_core.events.history import MindForked, MindImported
from noesis.core import SelfModel, goes_again, integrated
from noesis.providers.calls import CONTEXT_FULL

_MAX_CALLS = 2
_FAILURES_TO_OPEN = 3
_MIN_BREAK, _MAX_BREAK = timedelta(minutes=1), timedelta(minutes=30)
_MAX_HISTORY = 8
# The call itself gives up at the deadline, and its failure should be recorded first.
_GRACE = timedelta(seconds=2)
_SPEND_RETENTION_DAYS = 31

rules = Rules[Cognition](
    __name__, owns="breakers deliberations self_models spends", decides_after="exchanges"
)


@rules.effects
def _calls(state: Cognition, global_state: GlobalState, now: datetime) -> Iterator[Effect]:
    waiting = [each for each in state.deliberations if not (each.answered or each.dropped)]
    waiting.sort(key=lambda each: each.began.purpose not in ("plan", "diagnosis", "reply"))
    for place, it in enumerate(waiting):
        id, runnable = f"call-{it.id}-{it.depth}", not state.paused and place < _MAX_CALLS
        ask = Ask(it, checkpoint_of(state), state.definition, global_state)
        yield Effect(id, ask, it.cause, runnable=runnable, bounds_itself=True)


@rules.handles(deliberation.ModelCalled)
def _judge(ctx: CognitionContext, event: Event[deliberation.ModelCalled]) -> None:
    called, it = event.payload, ctx.state.deliberations.get(event.record_id)
    if it is None:
        return None
    if it.void:
        return _fall_back(ctx, it, "a memory that it rested on was retracted")
    if called.outcome != "answered":
        _trip_if_failing(ctx, called.model)
        return _fall_back(ctx, it, called.error or "the model refused")
    if called.stop_reason == CONTEXT_FULL:
        # Another pass would have a longer prompt still.
        return _fall_back(ctx, it, "the prompt and the answer do not fit the model's context")
    definition, said = ctx.state.definition, parse_result(it, called.result)
    models, faults = definition.models, _faults(ctx, it, said.output, called)
    unsure = goes_again(said, it.depth, models.confidence_threshold, models.max_depth)
    others, room = len(ctx.state.deliberations) - 1, max_tokens_of(it.thoughts_cut, definition)
    allowed = (
        it.depth < models.max_depth
        and not obstacle(ctx, it.began.purpose, others=others, max_tokens=room)
        and not (
            _thought_was_cut(called) and room == max_tokens_of(it.thoughts_cut - 1, definition)
        )
    )
    judged = deliberation.PassJudged(
        deliberation_id=it.id,
        depth=it.depth,
        stated_confidence=said.confidence,
        faults=tuple(fault.text for fault in faults),
        again=(bool(faults) or unsure) and allowed,
    )
    ctx.emit(judged)
    if judged.again:
        return None
    if not faults:
        ctx.emit(deliberation.DeliberationEnded(deliberation_id=it.id, accepted=True))
        return HANDLERS[it.began.purpose].use(ctx, it, said.output)
    warn_of(ctx, it, faults)
    if _thought_was_cut(called):
        return _fall_back(ctx, it, "the model spent its tokens on thinking")
    return _fall_back(ctx, it, "the model's answer did not pass the checks")


def _thought_was_cut(called: deliberation.ModelCalled) -> bool:
    return called.thought and called.stop_reason == "max_tokens"


def _faults(
    ctx: CognitionContext, it: Deliberation, output: str, called: deliberation.ModelCalled
) -> list[Fault]:
    if called.stop_reason == "max_tokens":
        return [Fault("It was cut off at the limit on length. Be briefer.")]
    if called.stop_reason == "schema_enforcement_failed":
        return [Fault("It does not have the form that was asked for.")]
    try:
        return HANDLERS[it.began.purpose].check(ctx, it, output)
    except UnusableAnswer as error:
        return [Fault(str(error))]


def _fall_back(ctx: CognitionContext, it: Deliberation, reason: str) -> None:
    ctx.emit(deliberation.DeliberationEnded(deliberation_id=it.id, accepted=False, reason=reason))
    HANDLERS[it.began.purpose].fall_back(ctx, it, reason)


def _trip_if_failing(ctx: CognitionContext, model: str) -> None:
    breaker = ctx.state.breakers.get(provider_and_model(model)[0])
    if breaker and breaker.failures >= _FAILURES_TO_OPEN and ctx.now >= breaker.open_until:
        lasts = min(_MIN_BREAK * 2 ** min(breaker.times_opened, 10), _MAX_BREAK)
        ctx.emit(deliberation.BreakerOpened(until=ctx.now + lasts, provider=breaker.id))


@rules.step
def _give_up_overdue(ctx: CognitionContext) -> None:
    for it in ctx.until_full(ctx.state.deliberations):
        ctx.set_cause(it.cause)
        if it.dropped:
            _fall_back(ctx, it, it.dropped)
        elif ctx.now >= it.began.deadline + _GRACE:
            _fall_back(ctx, it, "the model did not answer in time")
        elif is_broken(ctx, it.began.model) and not it.answered:
            _fall_back(ctx, it, BREAKER_OPEN)


@rules.wakes_at
def _deadlines(state: Cognition) -> Iterator[datetime]:
    return (it.began.deadline + _GRACE for it in state.deliberations)


@rules.on(deliberation.DeliberationBegan)
def _began(state: Cognition, event: Event[deliberation.DeliberationBegan]) -> None:
    state.deliberations.put(Deliberation(id=event.id, began=event.payload, cause=event.cause))
    if event.erased:
        state.deliberations.update(event.id, dropped="a redaction erased what it was to be asked")


@rules.on(deliberation.ModelCalled)
def _called(state: Cognition, event: Event[deliberation.ModelCalled]) -> None:
    called, day = event.payload, event.wall_at.date().isoformat()
    if called.outcome == "answered":
        state.deliberations.update(event.record_id, last_result=called.result)
    if it := state.deliberations.get(event.record_id):
        cut = it.thoughts_cut + _thought_was_cut(called)
        state.deliberations.update(it.id, answered=True, thoughts_cut=cut)
    spend = state.spends.get(day) or Spend(id=day)
    state.spends.put(spend.but(tokens=spend.tokens + called.usage.total, calls=spend.calls + 1))
    state.spends.keep_latest(_SPEND_RETENTION_DAYS)
    provider, _ = provider_and_model(called.model)
    breaker = state.breakers.get(provider) or Breaker(id=provider)
    if called.outcome == "failed":
        state.breakers.put(breaker.but(failures=breaker.failures + 1))
    elif called.outcome != "not_sent":
        state.breakers.remove(provider)


@rules.on(deliberation.PassJudged)
def _judged(state: Cognition, event: Event[deliberation.PassJudged]) -> None:
    it, judged = state.deliberations[event.record_id], event.payload
    said = parse_result(it, it.last_result or "")
    self_model = integrated(SelfModel.from_json(checkpoint_of(state)), said, depth=it.depth)
    checkpoint = (without_text(self_model) if it.outdated else self_model).to_json()
    checkpoint["action_history"] = checkpoint["action_history"][-_MAX_HISTORY:]
    state.self_models.put(Checkpoint(id=ONLY, checkpoint=checkpoint))
    if judged.again:
        state.deliberations.update(
            it.id, depth=it.depth + 1, answered=False, faults=judged.faults, cause=event.cause
        )


@rules.on(deliberation.DeliberationEnded)
def _ended(state: Cognition, event: Event[deliberation.DeliberationEnded]) -> None:
    state.deliberations.remove(event.record_id)


@rules.on(deliberation.BreakerOpened)
def _opened(state: Cognition, event: Event[deliberation.BreakerOpened]) -> None:
    opened = event.payload
    breaker = state.breakers.get(opened.provider) or Breaker(id=opened.provider)
    state.breakers.put(breaker.but(open_until=opened.until, times_opened=breaker.times_opened + 1))


@rules.on(MindForked, MindImported)
def _forked_or_imported(state: Cognition, event: Event[MindForked | MindImported]) -> None:
    """The source mind spent those tokens. The budget for all minds must not count them twice."""
    state.spends.clear()
    for it in state.deliberations:
        state.deliberations.update(it.id, dropped="the model was asked by the source mind")


@rules.on(memories.MemoriesEnded)
def _sources_ended(state: Cognition, event: Event[memories.MemoriesEnded]) -> None:
    ended = set(event.payload.memory_ids)
    # Each pass reads the text of earlier ones, so any of them may repeat an ended memory.
    if held := state.self_models.get(ONLY):
        wordless = without_text(SelfModel.from_json(held.checkpoint))
        state.self_models.update(ONLY, checkpoint=wordless.to_json())
    for it in state.deliberations:
        state.deliberations.update(it.id, outdated=True)
        plain = it.began.plain
        if it.began.purpose != "reply" and plain and ended & {cited.id for cited in plain.cites}:
            state.deliberations.update(it.id, void=True)
