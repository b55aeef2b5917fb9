"""Thoughts compete for the workspace, and a handler acts on each that wins."""

from collections import Counter
from collections.abc import Callable
from itertools import chain

from noema_cognition.decider import feelings
from noema_cognition.decider.candidates import thought_id
from noema_cognition.decider.foresight.goals import investigate, monitor
from noema_cognition.decider.records.cycle import Candidate, WorkingMemoryItem, WorkspaceItem
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.decider.rules import Rules
from noema_core.decider.warnings import warn
from noema_core.events.attention import CycleCompleted, Process, Thought
from noema_core.events.envelope import Event

# A want competes as an `intend` thought, which has no handler here: volition acts when it sees the
# thought in `cycle_completed`. It does the same for curiosity about a wrong prediction.
_HANDLERS: dict[Process, Callable[[CognitionContext, str], None]] = {
    "goal_monitor": monitor,
    "curiosity": investigate,
}
_DAMPING = 0.2
_MIN_ACTIVATION = 0.05
_MAX_BACKLOG = 1000

# It decides last, to see the thoughts that the other steps propose.
rules = Rules[Cognition](__name__, owns="working_memory workspace", decides_after="metacognition")


@rules.step
def _cycle(ctx: CognitionContext) -> None:
    state, awareness, settings = ctx.state, ctx.state.awareness, ctx.state.configuration
    if not settings.attention:
        return
    # A cycle needs new input, or a thought that something waits for. Optional thoughts start none.
    if not (awareness.stirred or state.candidates.count("owed")):
        return
    owed, focus = state.candidates.find("owed"), awareness.focus
    optional = [
        c for c in state.candidates.find("optional") if not focus or c.conversation == focus
    ]
    if not (owed or optional):
        return
    drives, affect = feelings.levels(state, ctx.now)
    weights = feelings.scaled_weights(settings, drives, affect)
    wins, max_wins = Counter(chain.from_iterable(awareness.winners)), settings.loop_wins
    thoughts = {
        c.id: _scored(c, weights, focus, wins[c.id] >= max_wins and not c.protected)
        for c in owed + optional
    }
    ranked = sorted(owed + optional, key=lambda c: -thoughts[c.id].score)
    best = ranked[: settings.workspace_size]
    # The oldest protected thought always gets a place, so that none starves.
    oldest = next((each for each in owed if each.protected), None)
    if oldest and oldest not in best:
        best[-1] = oldest
    ctx.set_cause(best[0].cause)
    cycle_id = ctx.emit(
        CycleCompleted(
            admitted=tuple(thoughts[each.id] for each in best),
            waiting=len(state.candidates) - len(best),
            weights=weights,
            drives=drives,
        )
    )
    for each in best:
        ctx.set_cause(each.cause._replace(id=cycle_id))
        if handle := _HANDLERS.get(each.process):
            handle(ctx, each.record_id)
        if not each.protected and wins[each.id] + 1 >= max_wins:
            detail = f"one thought won {max_wins} of {settings.loop_cycles} cycles, and is damped"
            warn(ctx, "loop", each.record_id, detail, each.record_id)
    if len(owed) > _MAX_BACKLOG:
        warn(ctx, "budget_pressure", "attention", f"over {_MAX_BACKLOG} thoughts wait for a place")


def _scored(candidate: Candidate, weights: dict[str, float], focus: str, damped: bool) -> Thought:
    features = candidate.features
    if focus and candidate.conversation == focus:
        features = features | {"context_relevance": 1.0}
    score = sum(weights[name] * value for name, value in features.items())
    return Thought(
        process=candidate.process,
        record_id=candidate.record_id,
        features=features,
        score=score / (sum(weights.values()) or 1) * (_DAMPING if damped else 1),
        damped=damped,
    )


@rules.on(CycleCompleted)
def _cycled(state: Cognition, event: Event[CycleCompleted]) -> None:
    admitted = {thought_id(each.process, each.record_id): each for each in event.payload.admitted}
    state.workspace.clear()
    for id, thought in admitted.items():
        state.workspace.put(WorkspaceItem(id=id, **vars(thought)))
    # A question is finished once answered, so it takes no place in working memory.
    kept = [thought.record_id for thought in admitted.values() if thought.process != "retrieve"]
    _refresh_working_memory(state, kept)


def _refresh_working_memory(state: Cognition, attended_ids: list[str]) -> None:
    decay, size = state.configuration.working_memory_decay, state.configuration.working_memory_size
    activations = {kept.id: kept.activation * decay for kept in state.working_memory}
    activations |= dict.fromkeys(attended_ids, 1.0)
    for place, id in enumerate(sorted(activations, key=lambda id: -activations[id])):
        if place < size and activations[id] >= _MIN_ACTIVATION:
            state.working_memory.put(WorkingMemoryItem(id=id, activation=activations[id]))
        else:
            state.working_memory.remove(id)
