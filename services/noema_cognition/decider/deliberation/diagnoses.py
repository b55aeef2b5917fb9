"""Checks a model's answer about an outage: what it wants read or fixed, and what it concludes."""

import re
from typing import Any

from noema_cognition.decider.deliberation import grounding, proposals, tasks
from noema_cognition.decider.deliberation.grounding import Fault
from noema_cognition.decider.deliberation.schemas import MAX_CITES, NO_CAUSE
from noema_cognition.decider.records.deliberation import Deliberation
from noema_cognition.decider.state import CognitionContext
from noema_core.decider.warnings import warn
from noema_core.domain.definition.commitments import RunbookStep
from noema_core.domain.diagnosis import ModelConclusion
from noema_core.events.deliberation import DeliberationBegan
from noema_core.events.model_investigations import DiagnosisProposed

_NUMBER = re.compile(r"\d+")
# A finding's number means nothing to a person.
_MARKER = re.compile(r" ?\[[\d, ]+\]")
_LINK = re.compile(r"://|\bwww\.")


def _read(
    ctx: CognitionContext, it: Deliberation, output: str
) -> tuple[proposals.ModelProposal, ModelConclusion | None, list[Fault]]:
    began, known = it.began, ctx.global_state.capabilities
    offered = tasks.offered_for(began, ctx.state.definition, ctx.global_state)
    plan = proposals.parse_plan(output, offered, ("cause", "cites"), known=known)
    text = _MARKER.sub("", plan.conclusion).strip()
    if not (began.choices and began.choices.subjects and text):
        return plan, None, []
    said = proposals.parse_object(output, "steps")
    cause = str(said.get("cause") or NO_CAUSE).lower()
    cited = _cited(began, said.get("cites"))
    conclusion = ModelConclusion(
        model=began.model, cause=cause * (cause != NO_CAUSE), text=text, findings=cited
    )
    faults = grounding.faults_in_note(text, began.matter, began.lines, list(ctx.state.actions))
    if fault := _fault_in(conclusion, began):
        faults.append(Fault(fault))
    return plan, None if faults else conclusion, faults


def _cited(began: DeliberationBegan, numbers: Any) -> tuple[str, ...]:
    """None at all if one of them does not exist."""
    assert began.choices
    numbered = enumerate(began.lines[: began.choices.findings], 1)
    findings = {str(n): line.text.removeprefix(f"{n}. ") for n, line in numbered}
    named = list(dict.fromkeys(map(str, numbers))) if isinstance(numbers, list) else []
    return tuple(findings[n] for n in named[:MAX_CITES]) if findings.keys() >= {*named} else ()


def _fault_in(said: ModelConclusion, began: DeliberationBegan) -> str | None:
    assert began.choices
    shown = " ".join([began.matter, *(line.text for line in began.lines)])
    if not said.findings:
        return "Its conclusion must cite findings that exist, by their numbers."
    if said.cause and said.cause not in began.choices.subjects:
        return f"Its cause must be {NO_CAUSE}, or one of {', '.join(began.choices.subjects)}."
    name = re.compile(rf"(?<![\w-]){re.escape(said.cause)}(?![\w-])", re.IGNORECASE)
    if said.cause and not any(map(name.search, said.findings)):
        return f"No finding that it cites speaks of {said.cause}."
    if {*_NUMBER.findall(said.text)} - {*_NUMBER.findall(shown)}:
        return "Its conclusion has a number that the records do not."
    # A line in a log must not get a link onto a page in the mind's name.
    return "Its conclusion must have no link." if _LINK.search(said.text) else None


def check(ctx: CognitionContext, it: Deliberation, output: str) -> list[Fault]:
    plan, _, faults = _read(ctx, it, output)
    if not all(step.capability for step in plan.steps):
        return [Fault("Each step must use a capability.")]
    # Steps are checked for themselves, so a faulty conclusion beside them is only left out.
    return [] if plan.steps else faults


def use(ctx: CognitionContext, it: Deliberation, output: str) -> None:
    plan, conclusion, _ = _read(ctx, it, output)
    if plan.overstepped:
        warn(ctx, "model_overstepped", it.id, proposals.OVERSTEPPED, it.id)
    assert it.began.choices
    steps = [RunbookStep(capability=e.capability, parameters=e.parameters) for e in plan.steps]
    writes = [each for each in steps if each.capability in it.began.choices.writes]
    proposed = DiagnosisProposed(
        consultation_id=it.began.about_id,
        model=it.began.model,
        steps=writes or steps,
        conclusion=conclusion,
    )
    ctx.emit(proposed, parents=[it.id], derived_from=[it.id])


def fall_back(ctx: CognitionContext, it: Deliberation, reason: str) -> None:
    ctx.emit(DiagnosisProposed(consultation_id=it.began.about_id, failure=reason), parents=[it.id])
