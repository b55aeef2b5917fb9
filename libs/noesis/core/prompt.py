"""The three levels of a prompt: what never changes, the self-model, and this pass."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256
from string import Template
from typing import TYPE_CHECKING

from noesis.core import attention
from noesis.core.passes import Pass
from noesis.core.self_model import SelfModel
from noesis.core.templates import TEMPLATES

if TYPE_CHECKING:
    from anthropic.types import TextBlockParam

RECENT_ACTIONS = 3

_FIRST_DIRECTIVE = "This is the first pass. Apply all five lenses."
_LATER_DIRECTIVE = (
    "Work on the weakest lens of your last draft. Do not repeat the draft: improve on it."
)


@dataclass(frozen=True)
class Prompt:
    """The system blocks and the user message of one pass."""

    system: "list[TextBlockParam]"
    user: str


def assemble(
    self_model: SelfModel,
    task: str,
    depth: int,
    max_depth: int,
    last: Pass | None = None,
    faults: Sequence[str] = (),
) -> Prompt:
    system: list[TextBlockParam] = [
        # This block must be the same on every call, or it would not be cached.
        {"type": "text", "text": TEMPLATES["master"], "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": _state(self_model, depth)},
        {"type": "text", "text": _this_pass(self_model, task, depth, max_depth, last, faults)},
    ]
    return Prompt(system, task)


def assemble_structured(
    self_model: SelfModel, task: str, last: Pass | None = None, faults: Sequence[str] = ()
) -> Prompt:
    """A prompt for an answer in JSON. It is short, for small models, and so too short to cache."""
    state = [f"You are {self_model.identity}"]
    if self_model.session_wisdom:
        state.append(_section("Earlier insights", _listed(self_model.session_wisdom)))
    system: list[TextBlockParam] = [
        {"type": "text", "text": text} for text in (TEMPLATES["structured"], "\n".join(state))
    ]
    # What changes between passes comes last, so that a local server need not read the rest again.
    parts = [task]
    if last:
        parts.append(_section("Your last answer", last.output))
        parts.append(_to_mend(faults) if faults else "You were unsure. Check it, and answer again.")
    return Prompt(system, "\n\n".join(parts))


def as_data(label: str, text: str) -> str:
    """Marks text as data. `<` is escaped, so it can neither close the marker nor open a tag."""
    return f'<data label="{html.escape(label)}">\n{text.replace("<", "&lt;")}\n</data>'


def _state(self_model: SelfModel, depth: int) -> str:
    return Template(TEMPLATES["meta_generator"]).substitute(
        identity=self_model.identity,
        session_id=self_model.session_id,
        turns=self_model.turns,
        coherence=f"{self_model.coherence:.2f}",
        arousal=f"{self_model.arousal:.2f}",
        intent=_section("Current intent", self_model.current_intent),
        wisdom=_section("Earlier insights", _listed(self_model.session_wisdom)),
        attention=attention.readout(self_model.attention_vector),
        directive=_LATER_DIRECTIVE if depth else _FIRST_DIRECTIVE,
    )


def _this_pass(
    self_model: SelfModel,
    task: str,
    depth: int,
    max_depth: int,
    last: Pass | None,
    faults: Sequence[str],
) -> str:
    actions = [
        f"turn {each['turn']}, confidence {each['confidence']:.2f}: {each['output_snippet']}"
        for each in self_model.action_history[-RECENT_ACTIONS:]
    ]
    last_pass = "There is no earlier draft for this task."
    if last:
        last_pass = (
            f"Your last pass had confidence {last.confidence:.2f}.\n"
            f"{_section('Its insight', last.insight)}\n{_section('Its draft', last.output)}"
        )
    return Template(TEMPLATES["task_cognition"]).substitute(
        depth=depth,
        max_depth=max_depth,
        fingerprint=sha256(task.encode(errors="surrogatepass")).hexdigest()[:12],
        actions=_section("Recent actions", _listed(actions)),
        last_pass=last_pass,
        faults=_to_mend(faults) if faults else "No check has named a fault.",
    )


def _to_mend(faults: Sequence[str]) -> str:
    # A fault may quote the model or untrusted text, so it is marked as data too.
    return f"A check found these faults. Mend each one.\n{as_data('faults', _listed(faults))}"


def _section(title: str, text: str) -> str:
    return f"{title}:\n{as_data(title.lower(), text)}" if text else f"{title}: none."


def _listed(items: Sequence[str]) -> str:
    return "\n".join(f"- {' '.join(item.split())}" for item in items)
