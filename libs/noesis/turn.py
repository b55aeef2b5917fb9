from collections.abc import Generator
from dataclasses import dataclass, field, replace

from noesis.bridge import PRISMBridge
from noesis.core import Pass, Prompt, SelfModel, assemble, goes_again, integrated, parse_pass
from noesis.providers.calls import CONTEXT_FULL, ModelResponse, with_room_to_think
from noesis.scheduler import ScheduleConfig

# These stop reasons end the turn, since another pass could not improve on them.
_FINAL_STOPS = ("tool_use", "pause_turn", "refusal")


@dataclass
class Turn:
    """All the passes for one task. `steps` yields each prompt and is sent the model's reply."""

    task: str
    schedule: ScheduleConfig
    bridge: PRISMBridge
    depth: int = 0
    # Anything besides the task from which the model could quote a state tag.
    quotable: str = ""
    # Whether the limit on tokens rises after a pass that thought and was cut off.
    makes_room: bool = True
    responses: list[ModelResponse] = field(default_factory=list, init=False)
    answer: ModelResponse = field(init=False)
    _passes: list[tuple[int, Pass]] = field(default_factory=list, init=False)

    def steps(self, self_model: SelfModel) -> Generator[Prompt, ModelResponse, None]:
        max_depth = self.bridge.capped(self.schedule.max_depth)
        self.depth = self.bridge.capped(self.depth)
        last = None
        while True:
            current = self.apply_to(self_model)
            response = yield assemble(current, self.task, self.depth, max_depth, last)
            this = self.read(response)
            self.responses.append(response)
            if response.stop_reason in _FINAL_STOPS:
                self.answer = response
                return
            if last and last.output and not this.output:
                # An empty pass must not replace the previous answer.
                this = replace(this, output=last.output)
            else:
                self.answer = response
            self._passes.append((self.depth, this))
            if not goes_again(this, self.depth, self.schedule.threshold, max_depth):
                return
            if not self._has_room(response):
                return
            last, self.depth = this, self.depth + 1

    def _has_room(self, response: ModelResponse) -> bool:
        """Whether another pass could get further than this one did."""
        if response.stop_reason == "max_tokens" and response.thought:
            before = self.schedule.max_tokens
            if self.makes_room:
                self.schedule = replace(self.schedule, max_tokens=with_room_to_think(before))
            return self.schedule.max_tokens > before
        return response.stop_reason != CONTEXT_FULL

    def read(self, response: ModelResponse) -> Pass:
        return parse_pass(response.text, f"{self.task}\n{self.quotable}")

    def apply_to(self, self_model: SelfModel) -> SelfModel:
        """The self-model with this turn's passes added. Concurrent turns can each be applied."""
        for depth, a_pass in self._passes:
            self_model = integrated(self_model, a_pass, depth=depth, salt=self.bridge.rng_seed)
        return self_model
