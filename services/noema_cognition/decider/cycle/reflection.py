"""Repeated misses and corrections become lessons."""

from noema_cognition.decider.cycle.background import active_task, schedule, summarise
from noema_cognition.decider.feelings import affect_of
from noema_cognition.decider.memories import end_memories
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.cycle import Lesson, Miss
from noema_cognition.decider.scoring.timeline import REPORTING
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.grouping import grouped
from noema_core.base.sealing import REDACTED
from noema_core.base.values import least_trusted
from noema_core.decider.rules import Rules
from noema_core.decider.warnings import warn
from noema_core.events.attention import WorkFinished
from noema_core.events.corrections import CorrectionApplied
from noema_core.events.envelope import Event, Payload
from noema_core.events.memories import MemoriesEnded, MemoryFormed
from noema_core.events.predictions import PredictionError

_MAX_MISSES = 100
_MAX_LESSONS = 200
_MIN_MISSES = 2
_LESSONS = {
    "prediction": "{count} of my predictions about {subject} were wrong. Check the next one",
    "correction": "Operators corrected me {count} times about {subject}. Seek a second source",
}

rules = Rules[Cognition](
    __name__,
    owns="lessons misses",
    writes="background_tasks deliberations",
    reads="beliefs predictions",
    decides_after="background",
)


def _note_miss(state: Cognition, miss: Miss, event: Event[Payload]) -> None:
    state.misses.put(miss)
    state.misses.keep_latest(_MAX_MISSES)
    schedule(state, "reflection", state.configuration.reflect_every, event)


@rules.on(PredictionError)
def _mispredicted(state: Cognition, event: Event[PredictionError]) -> None:
    made = state.predictions[event.record_id]
    what = str(made.criteria)
    miss = Miss(id=made.id, how="prediction", subject=made.subject, what=what, trust="system")
    _note_miss(state, miss, event)


@rules.on(CorrectionApplied)
def _corrected(state: Cognition, event: Event[CorrectionApplied]) -> None:
    applied, id = event.payload, event.record_id
    if applied.reverses:
        _withdraw_misses(state, applied.target_id, event)
    elif applied.action == "retract":
        if misled := _belief_based_on(state, applied.target_id):
            _note_miss(state, _miss_about(id, misled), event)
    elif applied.action != "confirm" and (belief := state.beliefs.get(applied.target_id)):
        miss = _miss_about(id, belief).but(what=belief.proposition, belief_id=belief.id)
        _note_miss(state, miss, event)


def _miss_about(id: str, belief: Belief) -> Miss:
    return Miss(id=id, how="correction", subject=belief.claim.subject, what="", trust=belief.trust)


def _belief_based_on(state: Cognition, memory_id: str) -> Belief | None:
    """A memory has no subject, so its retraction takes that of a belief based on it."""
    for belief in state.beliefs:
        if any(memory_id in p.memory_ids and p.derivation in REPORTING for p in belief.standing):
            return belief
    return None


def _withdraw_misses(state: Cognition, belief_id: str, event: Event[Payload]) -> None:
    """Undoes a reversed correction. A withdrawn lesson's other misses can still form a new one."""
    for lesson in state.lessons:
        if not lesson.unfounded and any(miss.belief_id == belief_id for miss in lesson.misses):
            state.lessons.update(lesson.id, unfounded=event.cause)
            for miss in lesson.misses:
                _note_miss(state, miss, event)
    mistaken = {miss.id for miss in state.misses if miss.belief_id == belief_id}
    for id in sorted(mistaken):
        state.misses.remove(id)
    for it in state.deliberations:
        if it.began.plain and not mistaken.isdisjoint(each.id for each in it.began.plain.cites):
            state.deliberations.update(it.id, void=True)
            schedule(state, "reflection", state.configuration.reflect_every, event)


@rules.step_even_if_paused
def _retract_unfounded_lessons(ctx: CognitionContext) -> None:
    for lesson in ctx.until_full(ctx.state.lessons.find("unfounded")):
        ctx.set_cause(lesson.unfounded)
        end_memories(ctx, [lesson.id], "retracted")


@rules.step
def _reflect(ctx: CognitionContext) -> None:
    if (task := active_task(ctx.state, "reflection")) is None:
        return
    ctx.set_cause(task.cause)
    readable = (miss for miss in ctx.state.misses if miss.subject != REDACTED)
    alike = grouped(readable, lambda miss: (miss.how, miss.subject))
    repeated = [misses for misses in alike.values() if len(misses) >= _MIN_MISSES]
    taken = repeated[: ctx.state.configuration.reflection_budget]
    for misses in taken:
        trust = least_trusted(["system", *(miss.trust for miss in misses)])
        summarise(ctx, _lesson_text(misses), trust, [miss.id for miss in misses], "procedural")
    more = len(taken) < len(repeated)
    ctx.emit(WorkFinished(work="reflection", made=len(taken), more=more), **affect_of(WorkFinished))
    if more:
        warn(ctx, "budget_pressure", "reflection", "misses come faster than they are reflected on")


def _lesson_text(misses: list[Miss]) -> str:
    latest = misses[-1]
    lesson = _LESSONS[latest.how].format(count=len(misses), subject=latest.subject)
    return f"{lesson}. The latest was: {latest.what}" if latest.what else f"{lesson}."


@rules.on(MemoryFormed)
def _learnt(state: Cognition, event: Event[MemoryFormed]) -> None:
    if event.payload.kind != "procedural":
        return
    misses = tuple(filter(None, map(state.misses.get, event.payload.derived_from)))
    state.misses.remove_all(misses)
    if any(miss.belief_id for miss in misses):
        state.lessons.put(Lesson(id=event.record_id, misses=misses))
        state.lessons.keep_latest(_MAX_LESSONS)


@rules.on(MemoriesEnded)
def _memories_ended(state: Cognition, event: Event[MemoriesEnded]) -> None:
    for id in event.payload.memory_ids:
        state.lessons.remove(id)
