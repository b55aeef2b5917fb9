from __future__ import annotations

from contextlib import AsyncExitStack, ExitStack
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from noesis.bridge import PRISMBridge
from noesis.core import Prompt, SelfModel
from noesis.drivers import adrive, drive
from noesis.providers import Effort, ModelRequest, Provider
from noesis.providers.provider import DefaultProvider
from noesis.scheduler import ScheduleConfig
from noesis.turn import Turn

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic

DEFAULT_MODEL = "claude-opus-4-8"


@dataclass(frozen=True)
class NoesisResult:
    """A turn's answer, the text of each pass, and the updated self-model."""

    output: str
    depth_used: int
    self_model: SelfModel
    raw_turns: list[str]
    stop_reason: str | None = "end_turn"

    @classmethod
    def of(cls, turn: Turn, before: SelfModel) -> NoesisResult:
        return cls(
            output=turn.read(turn.answer).output,
            depth_used=turn.depth,
            self_model=turn.apply_to(before),
            raw_turns=[response.text for response in turn.responses],
            stop_reason=turn.answer.stop_reason,
        )


@dataclass
class NoesisLoop:
    """Runs turns against a provider, for a self-model that the caller keeps."""

    # With no client, each turn opens its own, so the loop is tied to no thread or event loop.
    client: Anthropic | None = None
    model: str = DEFAULT_MODEL
    confidence_threshold: float = 0.80
    max_recursion_depth: int = 3
    max_tokens: int = 2048
    _: KW_ONLY
    async_client: AsyncAnthropic | None = None
    api_key: str | None = field(default=None, repr=False)
    provider: Provider | None = None
    effort: Effort | None = None
    bridge: PRISMBridge = field(default_factory=PRISMBridge)

    def run(self, task: str, self_model: SelfModel, depth: int = 0) -> NoesisResult:
        """`self_model` is left as it was. The result has the new one."""
        return NoesisResult.of(self.run_turn(self._turn(task, depth), self_model), self_model)

    async def arun(self, task: str, self_model: SelfModel, depth: int = 0) -> NoesisResult:
        turn = await self.arun_turn(self._turn(task, depth), self_model)
        return NoesisResult.of(turn, self_model)

    def run_turn(self, turn: Turn, self_model: SelfModel) -> Turn:
        with ExitStack() as stack:
            client = self.client or stack.enter_context(self._new_client(asynchronous=False))
            drive(
                turn.steps(self_model),
                lambda prompt: self._provider.send(client, self._request(turn, prompt)),
            )
        return turn

    async def arun_turn(self, turn: Turn, self_model: SelfModel) -> Turn:
        async with AsyncExitStack() as stack:
            client = self.async_client or await stack.enter_async_context(
                self._new_client(asynchronous=True)
            )
            await adrive(
                turn.steps(self_model),
                lambda prompt: self._provider.asend(client, self._request(turn, prompt)),
            )
        return turn

    @property
    def _provider(self) -> Provider:
        return self.provider or DefaultProvider.model_validate({"key": self.api_key})

    def _turn(self, task: str, depth: int) -> Turn:
        if depth < 0:
            raise ValueError(f"depth must be 0 or more, not {depth}")
        limits = ScheduleConfig(
            self.max_recursion_depth, self.confidence_threshold, self.max_tokens
        )
        return Turn(task, limits, self.bridge, depth)

    def _request(self, turn: Turn, prompt: Prompt) -> ModelRequest:
        if not prompt.user.strip():
            raise ValueError("The task is empty")
        max_tokens = turn.schedule.max_tokens
        return ModelRequest(self.model, prompt.system, prompt.user, max_tokens, effort=self.effort)

    def _new_client(self, *, asynchronous: bool) -> Any:
        client = self._provider.client(asynchronous=asynchronous)
        if not (self.provider or client.api_key or client.auth_token or client.credentials):
            raise ValueError("There is no API key: pass api_key or set ANTHROPIC_API_KEY")
        return client
