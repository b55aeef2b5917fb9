from __future__ import annotations

from threading import Lock
from typing import TYPE_CHECKING, Any

from noesis.bridge import PRISMBridge
from noesis.core import SelfModel
from noesis.loop import DEFAULT_MODEL, NoesisLoop, NoesisResult
from noesis.providers import Effort, Provider
from noesis.scheduler import ScheduleConfig
from noesis.turn import Turn

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic


class NOESISAgent:
    """An agent that keeps its self-model from one task to the next."""

    def __init__(
        self,
        api_key: str | None = None,
        model: str = DEFAULT_MODEL,
        identity: str = "NOESIS",
        confidence_threshold: float = 0.80,
        max_recursion_depth: int = 3,
        max_tokens: int = 2048,
        seed_dim: int = 64,
        *,
        client: Anthropic | None = None,
        async_client: AsyncAnthropic | None = None,
        provider: Provider | None = None,
        effort: Effort | None = None,
    ) -> None:
        self.identity = identity
        self.schedule = ScheduleConfig(max_recursion_depth, confidence_threshold, max_tokens)
        self.bridge = PRISMBridge(seed_dim)
        self._loop = NoesisLoop(
            client,
            model,
            async_client=async_client,
            api_key=api_key,
            provider=provider,
            effort=effort,
        )
        self._lock = Lock()
        self.reset_session()

    def run(self, task: str, schedule: ScheduleConfig | None = None) -> NoesisResult:
        """`schedule` is for this turn only. A turn that fails leaves the self-model as it was."""
        return self._commit(self._loop.run_turn(self._turn(task, schedule), self.self_model))

    async def arun(self, task: str, schedule: ScheduleConfig | None = None) -> NoesisResult:
        return self._commit(await self._loop.arun_turn(self._turn(task, schedule), self.self_model))

    def state_snapshot(self) -> dict[str, Any]:
        return self.self_model.snapshot()

    def reset_session(self) -> None:
        seed = self.bridge.seed_attention_vector()
        self.self_model = SelfModel(self.identity, attention_vector=seed)

    def _turn(self, task: str, schedule: ScheduleConfig | None) -> Turn:
        return Turn(task, schedule or self.schedule, self.bridge)

    def _commit(self, turn: Turn) -> NoesisResult:
        with self._lock:
            result = NoesisResult.of(turn, self.self_model)
            self.self_model = result.self_model
        return result
