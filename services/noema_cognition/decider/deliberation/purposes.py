"""What each purpose of a deliberation does with the model's answer."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from noema_cognition.decider.deliberation import diagnoses, grounding, proposals, tasks
from noema_cognition.decider.deliberation.grounding import Fault
from noema_cognition.decider.deliberation.hedges import with_hedges
from noema_cognition.decider.memories import remember_own
from noema_cognition.decider.records.deliberation import Deliberation
from noema_cognition.decider.replies.delivery import send_reply
from noema_cognition.decider.replies.draft import Draft
from noema_cognition.decider.state import CognitionContext
from noema_core.decider.warnings import warn
from noema_core.events.deliberation import ClaimsProposed, Line, PlanProposed, Purpose
from noema_core.events.replies import Citation

_MAX_REPLY_CHARS = 4000
_MAX_SUMMARY_CHARS = 600


@dataclass(frozen=True, slots=True)
class AnswerHandler:
    """For one purpose: how to check a model's answer, use a good one, and manage without one."""

    # It may raise `UnusableAnswer` instead of returning a single fault.
    check: Callable[[CognitionContext, Deliberation, str], list[Fault]]
    use: Callable[[CognitionContext, Deliberation, str], None]
    # Gets the reason why there is no answer to use.
    fall_back: Callable[[CognitionContext, Deliberation, str], None] = lambda *_: None


def warn_of(ctx: CognitionContext, it: Deliberation, faults: list[Fault]) -> None:
    for check in dict.fromkeys(filter(None, (fault.check for fault in faults))):
        detail = "the records do not bear out a model's words, which were not used"
        warn(ctx, check, it.id, detail, it.id)


def _check_prose(ctx: CognitionContext, it: Deliberation, output: str) -> list[Fault]:
    if not grounding.without_citations(output) or len(output) > _MAX_REPLY_CHARS:
        return [Fault(f"It must say something, in at most {_MAX_REPLY_CHARS} characters.")]
    if grounding.echoes(output, it.began.matter):
        return [Fault("It only repeats what was asked. Answer it from the records.")]
    return grounding.faults_in(output, it.began.lines, list(ctx.state.actions))


def _with_statuses(ctx: CognitionContext, line: Line, *spoken: str) -> Line:
    """The checks can miss a false claim, so any mention of an action gets its recorded status."""
    statuses, actions = Draft(ctx.state.name_of), list(ctx.state.actions)
    for action in (action for text in spoken for action in grounding.mentioned(text, actions)):
        if (status := f"{action.label} {action.outcome}.") not in line.text:
            statuses.add(f"On record: {status}", *action.cites)
    cites = tuple(dict.fromkeys((*line.cites, *statuses.cites)))
    return Line(text=f"{line.text}\n{statuses.text}".strip(), cites=cites)


def _citations(it: Deliberation, output: str) -> tuple[Citation, ...]:
    cited = grounding.cited_in(output, it.began.lines)
    return tuple(dict.fromkeys(cited + grounding.restated_in(output, it.began.lines)))


def _use_reply(ctx: CognitionContext, it: Deliberation, output: str) -> None:
    worded = Line(text=grounding.without_citations(output), cites=_citations(it, output))
    # A bare "Yes" names no action, so the question and the cited records count as mentions too.
    grounds = " ".join(line.text for line in it.began.lines if set(line.cites) & set(worded.cites))
    hedged = with_hedges(ctx.state, worded, it.began.lines, ctx.global_state.clock_steps)
    said = _with_statuses(ctx, hedged, output, it.began.matter, grounds)
    send_reply(ctx, it.began.about_id, said, it.id, it.began.model)


def _reply_plainly(ctx: CognitionContext, it: Deliberation, reason: str) -> None:
    assert it.began.plain
    plain = _with_statuses(ctx, it.began.plain, it.last_result or "")
    send_reply(ctx, it.began.about_id, plain, it.id, without_model=reason)


def _read_plan(
    ctx: CognitionContext, it: Deliberation, output: str
) -> tuple[proposals.ModelProposal, list[Fault]]:
    """The plan, and the faults of its conclusion."""
    offered, began = tasks.offered(ctx.state.definition, ctx.global_state), it.began
    plan = proposals.parse_plan(output, offered, known=ctx.global_state.capabilities)
    actions = list(ctx.state.actions)
    return plan, grounding.faults_in_note(plan.conclusion, began.matter, began.lines, actions)


def _check_plan(ctx: CognitionContext, it: Deliberation, output: str) -> list[Fault]:
    plan, faults = _read_plan(ctx, it, output)
    # Steps are checked for themselves, so a faulty remark on them is only left out.
    return [] if plan.steps else faults


def _use_plan(ctx: CognitionContext, it: Deliberation, output: str) -> None:
    plan, faults = _read_plan(ctx, it, output)
    warn_of(ctx, it, faults)
    if plan.overstepped:
        warn(ctx, "model_overstepped", it.id, proposals.OVERSTEPPED, it.id)
    conclusion = "" if faults else plan.conclusion
    proposed = PlanProposed(plan_id=it.began.about_id, steps=plan.steps, conclusion=conclusion)
    ctx.emit(proposed, parents=[it.id], derived_from=[it.id])


def _propose_nothing(ctx: CognitionContext, it: Deliberation, reason: str) -> None:
    ctx.emit(PlanProposed(plan_id=it.began.about_id, failure=reason), parents=[it.id])


def _check_reading(ctx: CognitionContext, it: Deliberation, output: str) -> list[Fault]:
    proposals.parse_claims(output, it.began.matter)
    return []


def _use_reading(ctx: CognitionContext, it: Deliberation, output: str) -> None:
    began = it.began
    if found := proposals.parse_claims(output, began.matter):
        proposed = ClaimsProposed(observation_id=began.about_id, claims=found, **dict(began))
        ctx.emit(proposed, parents=[it.id], derived_from=[it.id])


def _check_summary(ctx: CognitionContext, it: Deliberation, output: str) -> list[Fault]:
    if not 0 < len(output) <= _MAX_SUMMARY_CHARS:
        return [Fault(f"It must say something, in at most {_MAX_SUMMARY_CHARS} characters.")]
    if set(re.findall(r"\d+", output)) - set(re.findall(r"\d+", it.began.matter)):
        return [Fault("It has a number that the note does not.")]
    # No recent actions are passed in, because a summary may add none to its note.
    return grounding.faults_in_note(output, it.began.matter, (), ())


def _sources(it: Deliberation) -> list[str]:
    return [cited.id for line in (it.began.plain, *it.began.lines) if line for cited in line.cites]


def _use_summary(ctx: CognitionContext, it: Deliberation, output: str) -> None:
    remember_own(ctx, output, "low", _sources(it), it.began.memory_kind, it.id)


def _summarise_plainly(ctx: CognitionContext, it: Deliberation, reason: str) -> None:
    if not it.void:
        remember_own(ctx, it.began.matter, it.began.trust, _sources(it), it.began.memory_kind)


def _use_thoughts(ctx: CognitionContext, it: Deliberation, output: str) -> None:
    cited = [each.id for each in _citations(it, output)]
    content = f"On \u201c{it.began.matter}\u201d: {grounding.without_citations(output)}"
    remember_own(ctx, content, "low", [it.began.about_id, *cited], "semantic", it.id)


HANDLERS: dict[Purpose, AnswerHandler] = {
    "reply": AnswerHandler(_check_prose, _use_reply, _reply_plainly),
    "plan": AnswerHandler(_check_plan, _use_plan, _propose_nothing),
    "reading": AnswerHandler(_check_reading, _use_reading),
    "summary": AnswerHandler(_check_summary, _use_summary, _summarise_plainly),
    "investigation": AnswerHandler(_check_prose, _use_thoughts),
    "diagnosis": AnswerHandler(diagnoses.check, diagnoses.use, diagnoses.fall_back),
}
