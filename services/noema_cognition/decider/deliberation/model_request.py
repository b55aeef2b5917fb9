"""Builds the request for one pass. It is derived from the state, and so is never stored."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property

import orjson

from noema_cognition.decider.deliberation.schemas import MAX_TEXT_CHARS, schema_of
from noema_cognition.decider.deliberation.tasks import offered_for, task_of
from noema_cognition.decider.records.deliberation import Deliberation
from noema_cognition.decider.state import Cognition
from noema_core.base.names import derive_id
from noema_core.base.storable import storable_text
from noema_core.base.values import Json
from noema_core.decider.global_state import GlobalState
from noema_core.decider.state import ONLY
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.deliberation import ModelCalled
from noesis.core import Pass, Prompt, SelfModel, assemble_structured, parse_pass, parse_structured
from noesis.providers.calls import ModelRequest, with_room_to_think

# These think unless told otherwise, and several cannot be told. Some earlier ones refuse an effort.
_THINKS_BY_DEFAULT = re.compile(r"claude-[a-z]+-([5-9]|\d\d)\b")
_PROSE = ("reply", "summary", "investigation")


@dataclass(frozen=True)
class Ask:
    """One call to a model, with everything that its request is built from."""

    deliberation: Deliberation
    checkpoint: Json
    definition: MindFile
    global_state: GlobalState

    @property
    def prompt(self) -> Prompt:
        it, definition = self.deliberation, self.definition
        task = task_of(it.began, definition, self.global_state)
        last = None if it.last_result is None else parse_result(it, it.last_result)
        self_model = SelfModel.from_json(self.checkpoint)
        if it.began.purpose not in _PROSE:
            # Earlier passes read low-trust text, which must not steer a plan through their words.
            self_model = without_text(self_model)
        return assemble_structured(self_model, task, last, it.faults)

    @cached_property
    def request(self) -> ModelRequest:
        prompt, began, models = self.prompt, self.deliberation.began, self.definition.models
        return ModelRequest(
            model=began.model,
            system=prompt.system,
            user=prompt.user,
            max_tokens=max_tokens_of(self.deliberation.thoughts_cut, self.definition),
            schema=schema_of(
                began, [*offered_for(began, self.definition, self.global_state).values()]
            ),
            effort=models.effort or ("low" if _THINKS_BY_DEFAULT.search(began.model) else None),
        )

    @cached_property
    def body(self) -> bytes:
        return orjson.dumps(self.request, option=orjson.OPT_SORT_KEYS)

    def with_own_request(self, recorded: ModelCalled) -> ModelCalled:
        return recorded.but(request_hash=hashlib.sha256(self.body).hexdigest())


def max_tokens_of(thoughts_cut: int, definition: MindFile) -> int:
    tokens = definition.models.max_tokens
    for _ in range(thoughts_cut):
        tokens = with_room_to_think(tokens)
    return tokens


def without_text(self_model: SelfModel) -> SelfModel:
    blank = {"insight": "", "intent_shift": "", "output_snippet": "(not shown)"}
    history = [each | blank for each in self_model.action_history]
    return replace(self_model, current_intent="", session_wisdom=[], action_history=history)


def checkpoint_of(state: Cognition) -> Json:
    held, definition = state.self_models.get(ONLY), state.definition
    identity = f"{definition.display_name}. {definition.personality.identity}".strip()
    new = held.checkpoint if held else SelfModel.new(identity, derive_id(state.mind)[:8]).to_json()
    return new | {"identity": identity}


def parse_result(it: Deliberation, result: str) -> Pass:
    """For prose, the output is the text and then a line of citations. Otherwise it is JSON."""
    said = parse_structured(result)
    if said is None:
        # Results in older logs, and from servers that ignore a schema, are text and a state tag.
        said = parse_pass(result, _input_text(it))
        is_broken = it.began.purpose in _PROSE and re.search(r'\{\s*"(text|cites)"', said.output)
        return replace(said, output="") if is_broken else said
    return replace(said, output=_as_prose(said.output)) if it.began.purpose in _PROSE else said


def _as_prose(output: str) -> str:
    found = json.loads(output)
    text, cites = found.get("text"), found.get("cites")
    if not isinstance(text, str):
        return ""
    # A server that enforces the schema's limit ends the text there, even within a word.
    ending = "\u2026" * (len(text) == MAX_TEXT_CHARS)
    cited = " ".join(f"[{id}]" for id in (cites if isinstance(cites, list) else ()))
    return storable_text(f"{text.strip()}{ending}\n{cited}").strip()


def _input_text(it: Deliberation) -> str:
    return "\n".join([it.began.matter, *(line.text for line in it.began.lines)])
