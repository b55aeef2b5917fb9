"""Starts deliberations for plans, outages and unparsed text, and for open questions while idle."""

import re
from collections.abc import Iterable

from noema_cognition.decider.deliberation.start import begin, model_for, obstacle
from noema_cognition.decider.memories import memory_of
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.records.conversation import InboxItem
from noema_cognition.decider.records.deliberation import Procedure
from noema_cognition.decider.records.dependencies import edge_of
from noema_cognition.decider.replies.draft import Draft, cite
from noema_cognition.decider.replies.lookup import stems
from noema_cognition.decider.state import Cognition, CognitionContext
from noema_core.base.normalization import normal_name
from noema_core.decider.rules import Rules
from noema_core.domain.authority.capabilities import SERVICE_PATTERN
from noema_core.events.deliberation import Line, PlanProposed, PlanWanted
from noema_core.events.envelope import Event
from noema_core.events.memories import MemoriesEnded, MemoryFormed
from noema_core.events.model_investigations import DiagnosisProposed, DiagnosisWanted
from noema_core.events.plans import PlanCompleted

_MAX_PROCEDURES, _PROCEDURES_SHOWN = 50, 5
_BELIEFS_SHOWN = 10
_MAX_SERVICES = 30
_MAX_TEXT_CHARS = 4000

# Overdue deliberations end first, because an investigation starts only when none is open.
rules = Rules[Cognition](__name__, owns="procedures", decides_after="passes")


def _known(ctx: CognitionContext, beliefs: Iterable[Belief], situation: str) -> Draft:
    """These beliefs, and what has worked in the most similar situations."""
    known = Draft(ctx.state.name_of, ctx.global_state.clock_steps)
    # What a document says could be written to steer the plan.
    for belief in [each for each in beliefs if each.trust != "low"][:_BELIEFS_SHOWN]:
        known.add_belief(belief)
    words = stems(situation)
    by_relevance = sorted(ctx.state.procedures, key=lambda p: len(words & stems(p.content)))
    for each in by_relevance[-_PROCEDURES_SHOWN:]:
        known.add(f"I remember: {each.content}", cite("memory", each.id))
    return known


@rules.handles(DiagnosisWanted)
def _ask_for_a_diagnosis(ctx: CognitionContext, event: Event[DiagnosisWanted]) -> None:
    wanted, about = event.payload, ctx.state.beliefs_about(normal_name(event.payload.subject))
    # The situation and the findings have the alerts, the readings, the map and the suspects.
    told = (
        each
        for each in about[::-1]
        if not each.claim.predicate.startswith(("alert:", "Read:"))
        if each.id not in ctx.state.edges and each.kind != "hypothesis"
    )
    known = _known(ctx, told, wanted.situation)
    findings = (f"{number}. {text}" for number, text in enumerate(wanted.findings, 1))
    failure: str | None = "no model is routed for planning"
    if model_for(ctx.state, "diagnosis"):
        failure = begin(
            ctx,
            "diagnosis",
            event.id,
            [event.id, *(cited.id for cited in known.cites)],
            matter=wanted.situation,
            lines=[Line(text=each) for each in (*findings, *(line.text for line in known.lines))],
            services=wanted.services,
            choices=wanted.choices,
        )
    if failure:
        ctx.emit(DiagnosisProposed(consultation_id=event.id, failure=failure))


@rules.handles(PlanWanted)
def _ask_for_a_plan(ctx: CognitionContext, event: Event[PlanWanted]) -> None:
    state, wanted = ctx.state, event.payload
    linked = filter(None, map(state.beliefs.get, wanted.belief_ids))
    about = state.beliefs_about(normal_name(wanted.subject))[::-1]
    known = _known(ctx, (*linked, *about), wanted.situation)
    lines = (*known.lines, *(Line(text=each) for each in wanted.history))
    matter = f"{wanted.situation}\nAt most {wanted.invocations_left} more steps may run."
    sources = [event.id, *(cited.id for cited in known.cites)]
    failure: str | None = "no model is routed for planning"
    if model_for(state, "plan"):
        failure = begin(
            ctx,
            "plan",
            wanted.plan_id,
            sources,
            matter=matter,
            lines=lines,
            services=_services_in(state, wanted.situation),
        )
    if failure:
        ctx.emit(PlanProposed(plan_id=wanted.plan_id, failure=failure))


def _services_in(state: Cognition, situation: str) -> tuple[str, ...]:
    """The services on the map that the situation names, and their neighbours."""
    words = set(re.findall(r"[\w.@-]*\w", situation.lower()))
    seen = (edge_of(each.claim) for each in state.sightings if not each.ended)
    edges = [(each.subject, each.target) for each in seen if each.kind == "depends_on"]
    ends = (end for edge in edges if words.intersection(edge) for end in edge)
    names = sorted({end for end in ends if re.match(SERVICE_PATTERN, end)})
    return tuple(names) if len(names) <= _MAX_SERVICES else ()


@rules.on(PlanCompleted, MemoryFormed)
def _learnt(state: Cognition, event: Event[PlanCompleted | MemoryFormed]) -> None:
    learnt = event.payload
    if isinstance(learnt, PlanCompleted):
        content = learnt.procedure
    elif learnt.kind == "procedural" and learnt.trust != "low":
        content = learnt.content
    else:
        return
    state.procedures.remove_all(state.procedures.find(content[:200]))
    state.procedures.put(Procedure(id=event.record_id, content=content))
    state.procedures.keep_latest(_MAX_PROCEDURES)


@rules.on(MemoriesEnded)
def _memories_ended(state: Cognition, event: Event[MemoriesEnded]) -> None:
    for id in event.payload.memory_ids:
        state.procedures.remove(id)


def read_with_model(ctx: CognitionContext, item: InboxItem) -> None:
    """Asks a model for the claims in text from which the rules drew no evidence."""
    observation, read = item.observation, item.read
    worded = observation.text and not observation.happening
    if model_for(ctx.state, "reading") and worded and read and read.tells and not item.belief_ids:
        begin(
            ctx,
            "reading",
            item.id,
            [item.id],
            matter=observation.text[:_MAX_TEXT_CHARS],
            plain=Line(text="", cites=(cite("memory", memory_of(item.id)),)),
            speaker_id=read.speaker_id,
            occurred_at=min(observation.occurred_at, ctx.now),
        )


@rules.step
def _investigate_when_idle(ctx: CognitionContext) -> None:
    """AutoMode. It produces only a low-trust memory, which no rule that acts ever reads."""
    state = ctx.state
    if not (state.definition.models.auto_mode and model_for(state, "investigation")):
        return
    if state.awareness.mode != "idle" or state.deliberations:
        return
    goal = next((goal for goal in state.goals if goal.investigates and not goal.thought_over), None)
    contradiction = state.contradictions.get(goal.investigates) if goal else None
    if goal is None or contradiction is None or obstacle(ctx, "investigation", others=0):
        return
    known = Draft(state.name_of, ctx.global_state.clock_steps)
    for id in contradiction.belief_ids:
        known.add_belief(state.beliefs[id])
    ctx.set_cause(goal.cause)
    sources = [goal.id, *(cited.id for cited in known.cites)]
    plain = Line(text="", cites=known.cites)
    begin(ctx, "investigation", goal.id, sources, matter=goal.title, lines=known.lines, plain=plain)
