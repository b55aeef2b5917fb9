"""The task that a model is given for each purpose. What others wrote goes in as marked data."""

import json
from collections.abc import Iterable

from noema_cognition.decider.deliberation.schemas import NO_CAUSE, declared
from noema_core.base.values import Json
from noema_core.decider.global_state import GlobalState
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.authority.matching import glob_matches
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.deliberation import DeliberationBegan, Line, Purpose
from noema_core.events.model_investigations import Choices
from noesis.core import as_data

VERSION = "2"
# A list or an object is given as JSON in a string, so only the prompt can say what goes in it.
_SHAPE = ("items", "prefixItems", "properties", "required", "anyOf", "oneOf", "allOf", "const")
_MAX_SHAPE_CHARS = 600
# Each task describes its answer in words too, since a local server does not show the schema.
_CITING = (
    'Use only what the records say. Give "text", then "cites" (a list of the ids of the records '
    'used), "insight" (a few words worth remembering, or "none") and "confidence".'
)
_INSTRUCTIONS: dict[Purpose, str] = {
    "reply": (
        "Reply to the message, briefly and in the first person. If the records do not answer it, "
        "say that you do not know. Give an action's status and reason only as recorded. You cannot "
        f"act by replying. {_CITING}"
    ),
    "plan": (
        'Propose the next steps for the situation. Give "steps" (a list of {"capability": NAME, '
        '"parameters": {...}}), "conclusion" (one sentence for a person) and "confidence". If the '
        "steps only read, you will see what they found and be asked again. Propose a change only "
        "if the evidence calls for it, and none that was denied or did not help. With nothing more "
        "to try, give no steps. You only propose: policy and people decide."
    ),
    "reading": (
        "List the plain statements of fact that the text itself makes, at most five. Leave out "
        'questions, orders, wishes and guesses. Give "claims" (a list of {"subject": TEXT, '
        '"predicate": TEXT, "value": TEXT}) and "confidence". Give the subject exactly as the text '
        "spells it, and the rest in English."
    ),
    "summary": (
        "Restate the note in one or two plain sentences that will still be useful in a year. "
        'Add no name, number or cause that it does not have. Give "text" and "confidence".'
    ),
    "investigation": (
        "Think the open question over. Say which way the evidence leans, and what a person could "
        f"check to settle it. You cannot act or ask for anything. {_CITING}"
    ),
    "diagnosis": "An outage is under way. A service may fail only because one that it needs does.",
}
_LABELS = {"reply": "message", "summary": "note", "investigation": "question"}
_LABELS |= dict.fromkeys(("plan", "diagnosis"), "situation")


def _diagnosing(choices: Choices) -> str:
    """Only what this round allows, since a small model does whatever is mentioned."""
    parts = ['Give "steps", a list of {"capability": NAME, "parameters": {...}}, or [].']
    if choices.reads:
        parts.append("To learn more, ask for new reads: you will see them and be asked again.")
    if choices.writes:
        parts.append("Propose a change only if it would cure the cause. A person decides on it.")
    if choices.subjects and choices.findings:
        parts.append(
            'Give "conclusion" (one sentence on what is wrong), "cites" (the numbers of the '
            f'records that show it) and "cause" (where the trouble begins, or "{NO_CAUSE}").'
        )
    return " ".join([*parts, 'End with "confidence".'])


def _listed(line: Line) -> str:
    return f"{line.text} {' '.join(f'[{cited.id}]' for cited in line.shown_cites)}".strip()


def offered(definition: MindFile, global_state: GlobalState) -> dict[str, Capability]:
    """The capabilities that a model may propose, by name."""
    globs = definition.models.capabilities
    return {
        name: each
        for name, each in global_state.capabilities.items()
        if not each.locked and any(glob_matches(glob, name) for glob in globs)
    }


def offered_for(
    began: DeliberationBegan, definition: MindFile, global_state: GlobalState
) -> dict[str, Capability]:
    every, choices = offered(definition, global_state), began.choices
    if choices is None:
        return every
    return {name: every[name] for name in (*choices.reads, *choices.writes) if name in every}


def capability_lines(capabilities: Iterable[Capability]) -> str:
    lines, any_optional = [], False
    for each in capabilities:
        parameters = declared(each)
        any_optional |= not all(required for _, required in parameters.values())
        signature = ", ".join(_parameter(name, *it) for name, it in parameters.items())
        kind = "reads" if each.access == "read" else f"changes, {each.risk} risk"
        lines.append(f"{each.name}({signature}) {kind}: {' '.join(each.description.split())}")
    note = 'Leave out a parameter with ? unless you need it. If it must be given, give "" or null.'
    return "\n".join(lines + [note] * any_optional)


def _parameter(name: str, schema: Json, required: bool) -> str:
    kind = "|".join(map(str, schema.get("enum", ()))) or schema.get("type", "JSON")
    if shape := {key: schema[key] for key in _SHAPE if key in schema}:
        kind = json.dumps(shape, ensure_ascii=False, separators=(",", ":"))[:_MAX_SHAPE_CHARS]
    about = " ".join(str(schema.get("description", "")).split())[:200]
    typed = f": {kind}" * (kind != "string")
    return f"{name}{'?' * (not required)}{typed}" + f" ({about})" * bool(about)


def task_of(began: DeliberationBegan, definition: MindFile, global_state: GlobalState) -> str:
    parts, style = [_INSTRUCTIONS[began.purpose]], definition.personality.communication_style
    if began.purpose == "reply" and style:
        parts.append(f"Your operators ask for this style: {style}")
    if began.choices:
        parts.append(_diagnosing(began.choices))
    if began.purpose in ("plan", "diagnosis"):
        listed = capability_lines(offered_for(began, definition, global_state).values())
        parts.append(as_data("capabilities", listed))
    if began.services:
        parts.append(as_data("services that you may name", ", ".join(began.services)))
    if began.lines:
        parts.append(as_data("records", "\n".join(map(_listed, began.lines))))
    return "\n\n".join([*parts, as_data(_LABELS.get(began.purpose, "text"), began.matter)])
