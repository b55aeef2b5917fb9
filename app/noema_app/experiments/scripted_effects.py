import asyncio
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from noema_app.experiments.file import Experiment
from noema_app.experiments.script import Answer, ToolAnswer
from noema_app.experiments.scripted_inputs import ScriptedInputs
from noema_core.base.values import Json
from noema_core.decider.rules import Effect
from noema_core.domain.authority.matching import glob_matches, target_matches
from noema_core.events.envelope import Payload
from noema_core.events.notices import NoticeDropped, NoticeUnsent
from noema_core.sandbox.virtual_time import virtual_clock
from noema_executor.capabilities.tool import Call, Tool, ToolError
from noema_executor.decider.notice_records import NOTIFY, Message
from noema_executor.performer import Performer
from noesis.providers import ModelRequest, ModelResponse, ProviderError, Usage

UNSCRIPTED = "the experiment has no answer for this call"
_UNSENT = ToolAnswer(capability=NOTIFY, output={"delivered": False, "webhook": None})
_CITATION = re.compile(r"\[[0-9a-f]{20}\]")
_CHARACTERS_PER_TOKEN = 4

A = TypeVar("A", bound=Answer)


def unsent(notice: Message) -> Payload:
    about = notice.model_dump(include={"notice_id", "route", "left_out"})
    return NoticeUnsent(**about) if notice.items else NoticeDropped(**about)


class ScriptedEffects:
    """Answers for tools and models from the script. Nothing here can reach the world."""

    def __init__(self, experiment: Experiment, inputs: ScriptedInputs) -> None:
        self.unscripted = Counter[str]()
        self._experiment = experiment
        self._inputs = inputs
        self._uses = Counter[int]()
        tools = [Tool(each, partial(self._run, each.name)) for each in experiment.offered]
        self._perform = Performer(tools, virtual_clock)

    async def as_executor(self, effect: Effect) -> Payload:
        if not isinstance(notice := effect.job, Message):
            return await self._perform(effect)
        return unsent(notice)

    async def as_model(self, request: ModelRequest) -> ModelResponse:
        task = request.user
        scripted = await self._first(
            self._experiment.model_answers,
            lambda each: (
                glob_matches(each.model, request.model)
                and (each.containing or "").casefold() in task.casefold()
            ),
            f"the model {request.model}",
        )
        if scripted is None or scripted.error:
            raise ProviderError(scripted.error if scripted else UNSCRIPTED)
        said = scripted.answer if isinstance(scripted.answer, str) else json.dumps(scripted.answer)
        said = said.replace("${cite}", next(iter(_CITATION.findall(task)), ""))
        usage = Usage(
            input_tokens=len(json.dumps(request.system) + task) // _CHARACTERS_PER_TOKEN,
            output_tokens=len(said) // _CHARACTERS_PER_TOKEN,
        )
        state = f"<noesis_state>\nconfidence: {scripted.confidence}\n</noesis_state>"
        return ModelResponse(f"{said}\n{state}", "end_turn", usage)

    async def _run(self, capability: str, call: Call) -> Json:
        firing = self._inputs.alerts_naming(call.target)
        scripted = await self._first(
            [*self._experiment.tools, _UNSENT],
            lambda each: (
                each.capability == capability
                and target_matches(each.target, call.target)
                and (bool(firing) or not each.while_firing)
            ),
            " on ".join(filter(None, (capability, call.target))),
        )
        if scripted is None:
            raise ToolError(UNSCRIPTED)
        if scripted.resolves_after is not None:
            for alert in firing:
                self._inputs.resolve(alert, scripted.resolves_after)
        if scripted.error:
            raise ToolError(scripted.error)
        return scripted.output

    async def _first(self, script: Sequence[A], fits: Callable[[A], bool], call: str) -> A | None:
        for answer in script:
            # Two entries that read the same are still used up one after the other.
            if fits(answer) and self._uses[id(answer)] != answer.times:
                self._uses[id(answer)] += 1
                await asyncio.sleep(answer.takes.total_seconds())
                return answer
        self.unscripted[call] += 1
        return None
