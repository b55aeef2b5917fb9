"""Forms, relates and ends memories. Every input is remembered, even if it wins no attention."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from noema_cognition.decider.records.memories import (
    Consolidation,
    Memory,
    MemoryEnding,
    MemoryUse,
    ToolReading,
)
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.names import derive_id
from noema_core.base.values import Trust
from noema_core.decider.rules import Rules
from noema_core.events import beliefs, memories, perception, plans
from noema_core.events.assertions import DocumentReplaced, ObservationRead
from noema_core.events.envelope import Event

_IMPORTANCE = {"firing": 0.8, "change": 0.7, "own": 0.7, "ordinary": 0.5, "asks": 0.2}
_EPISTEMIC_KINDS: dict[memories.MemoryKind, beliefs.EpistemicKind] = {
    "semantic": "belief",
    "procedural": "inference",
    "autobiographical": "memory",
}
_MAX_RELATED_ENTITIES = 5

rules = Rules[Cognition](
    __name__,
    owns="consolidations memories memory_endings memory_uses relations",
    folds_after="versions",
)


class Topic(NamedTuple):
    """What a correction is about, in words from the message that it corrects."""

    words: str
    observation_id: str


def memory_of(observation_id: str) -> str:
    return derive_id("memory", observation_id)


def remember_observation(
    ctx: CognitionContext,
    observation: perception.ObservationReceived,
    read: ObservationRead,
    topic: Topic | None,
) -> None:
    importance = _IMPORTANCE["change" if read.change else "ordinary" if read.tells else "asks"]
    excerpt, credibility = observation.excerpt, ctx.state.scoring.credibility.of(observation.trust)
    said = observation.text or str(observation.fact or "")
    formed = memories.MemoryFormed(
        memory_id=memory_of(read.observation_id),
        kind="episodic",
        epistemic_kind="observation" if observation.happening else "memory",
        content=f"{said} [corrects: {topic.words}]" if topic else said,
        actor=(excerpt.title or excerpt.source) if excerpt else observation.actor,
        thread=f"document {excerpt.source}" if excerpt else observation.conversation,
        channel=observation.channel,
        trust=observation.trust,
        observation_id=read.observation_id,
        occurred_at=observation.occurred_at,
        importance=importance,
        salience=importance * credibility,
        credibility=credibility,
        asks=not read.tells,
        speaker_id=read.speaker_id,
        entity_ids=read.entity_ids,
    )
    source = [read.observation_id, *([topic.observation_id] if topic else [])]
    ctx.emit(formed, parents=source, derived_from=source, salience=formed.salience)


def remember_alert(ctx: CognitionContext, reading: perception.AlertRead) -> None:
    importance = _IMPORTANCE["firing" if reading.alert.value == "firing" else "ordinary"]
    formed = memories.MemoryFormed(
        memory_id=memory_of(reading.observation_id),
        kind="episodic",
        epistemic_kind="observation",
        content=f"{reading.alert}. {reading.note}".strip(),
        channel="alert",
        trust=reading.trust,
        observation_id=reading.observation_id,
        occurred_at=reading.occurred_at,
        importance=importance,
        salience=importance,
        credibility=ctx.state.scoring.credibility.of(reading.trust),
        entity_ids=tuple(filter(None, [reading.entity_id])),
    )
    ctx.emit(formed, parents=[reading.observation_id], salience=importance)


def remember_reading(ctx: CognitionContext, reading: ToolReading) -> None:
    credibility = ctx.state.scoring.credibility.of(reading.trust)
    formed = memories.MemoryFormed(
        memory_id=memory_of(reading.cause.id),
        kind="episodic",
        epistemic_kind="observation",
        content=reading.content,
        channel="tool",
        trust=reading.trust,
        observation_id=reading.cause.id,
        occurred_at=reading.at,
        importance=_IMPORTANCE["ordinary"],
        salience=_IMPORTANCE["ordinary"] * credibility,
        credibility=credibility,
    )
    parents = [reading.execution_id]
    ctx.emit(formed, parents=parents, derived_from=reading.sources, salience=formed.salience)


def remember_own(
    ctx: CognitionContext,
    content: str,
    trust: Trust,
    sources: Sequence[str],
    kind: memories.MemoryKind = "autobiographical",
    deliberation_id: str | None = None,
) -> None:
    """Forms a memory that the mind wrote itself. `trust` is the lowest among its sources."""
    formed = memories.MemoryFormed(
        memory_id=derive_id(kind, *sources),
        kind=kind,
        epistemic_kind=_EPISTEMIC_KINDS[kind],
        content=content,
        channel="model" if deliberation_id else "mind",
        trust=trust,
        occurred_at=ctx.now,
        importance=_IMPORTANCE["own"],
        salience=_IMPORTANCE["ordinary"],
        credibility=ctx.state.scoring.credibility.of(trust),
        derived_from=tuple(sources),
    )
    origins = [*sources, *filter(None, [deliberation_id])]
    ctx.emit(formed, parents=origins, derived_from=origins)


def end_memories(
    ctx: CognitionContext, ids: Sequence[str], status: Literal["retracted", "superseded"]
) -> None:
    """Also ends the memories that were consolidated from them."""
    summaries = [each.id for id in ids for each in ctx.state.consolidations.find(id)]
    ctx.emit(
        memories.MemoriesEnded(memory_ids=tuple(dict.fromkeys([*ids, *summaries])), status=status)
    )


@rules.on(memories.MemoryFormed)
def _formed(state: Cognition, event: Event[memories.MemoryFormed]) -> None:
    formed, id = event.payload, event.record_id
    state.memories.put(Memory(id=id, **vars(formed)))
    if formed.kind == "semantic":
        state.consolidations.put(Consolidation(id=id, episode_ids=formed.derived_from))
    for source_id in formed.derived_from:
        state.relate(id, "derived_from", source_id)
    for entity_id in formed.entity_ids:
        state.relate(id, "related_to", entity_id)
    foremost = formed.entity_ids[:_MAX_RELATED_ENTITIES]
    for one, other in combinations(foremost, 2):
        state.relate(one, "co_occurs_with", other)
        state.relate(other, "co_occurs_with", one)
    if formed.speaker_id:
        state.relate(id, "asserted_by", formed.speaker_id)
        for entity_id in foremost if formed.channel == "message" else ():
            state.relate(entity_id, "discussed_with", formed.speaker_id)


@rules.on(plans.PlanCompleted)
def _plan_completed(state: Cognition, event: Event[plans.PlanCompleted]) -> None:
    # Stored without a `MemoryFormed` event, which would add a commit to every incident.
    state.memories.put(
        Memory(
            id=event.id,
            kind="procedural",
            epistemic_kind="memory",
            content=event.payload.procedure,
            channel="mind",
            trust="system",
            occurred_at=event.at,
            importance=_IMPORTANCE["own"],
            salience=_IMPORTANCE["ordinary"],
            credibility=state.scoring.credibility.system,
            derived_from=(event.payload.plan_id,),
        )
    )


@rules.handles(DocumentReplaced)
def _supersede_the_old_version(ctx: CognitionContext, event: Event[DocumentReplaced]) -> None:
    end_memories(ctx, [memory_of(id) for id in event.payload.observation_ids], "superseded")


@rules.on(memories.MemoriesEnded)
def _ended(state: Cognition, event: Event[memories.MemoriesEnded]) -> None:
    for id in event.payload.memory_ids:
        state.memory_endings.put(MemoryEnding(id=id, status=event.payload.status))
        state.consolidations.remove(id)


@rules.on(memories.MemoriesRecalled)
def _recalled(state: Cognition, event: Event[memories.MemoriesRecalled]) -> None:
    for found in event.payload.found:
        state.memory_uses.put(MemoryUse(id=found.memory_id, recalled_at=event.at))


@rules.handles(memories.RelationRequested, while_paused=True)
def _record_relation(ctx: CognitionContext, event: Event[memories.RelationRequested]) -> None:
    asked = event.payload
    recorded = memories.RelationRecorded(by_operator=True, **dict(asked))
    ctx.emit(recorded, parents=[event.id, asked.source_id, asked.target_id])


@rules.on(memories.RelationRecorded)
def _related(state: Cognition, event: Event[memories.RelationRecorded]) -> None:
    state.relate(**vars(event.payload))
