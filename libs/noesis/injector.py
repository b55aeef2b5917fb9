from __future__ import annotations

import inspect
from collections import deque
from collections.abc import Generator
from dataclasses import replace
from threading import Lock
from typing import TYPE_CHECKING, Any

from noesis import conversation
from noesis.bridge import PRISMBridge
from noesis.conversation import Messages
from noesis.core import Prompt, SelfModel
from noesis.drivers import adrive, drive
from noesis.providers import ModelResponse
from noesis.providers.messages_api import response_of
from noesis.scheduler import ScheduleConfig
from noesis.turn import Turn

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from anthropic.types import Message

_MAX_THINKING_BLOCKS = 256


class PipelineInjector:
    """Adds deliberation to a call that the caller already makes, with the caller's own client."""

    def __init__(
        self,
        identity: str = "NOESIS",
        confidence_threshold: float = 0.80,
        max_recursion_depth: int = 3,
        seed_dim: int = 64,
    ) -> None:
        self.identity = identity
        self.bridge = PRISMBridge(seed_dim)
        self._schedule = ScheduleConfig(max_recursion_depth, confidence_threshold, 2048)
        # A thinking block is valid only under the prompt that it was written for.
        self._thinking_prompts: deque[tuple[str, Prompt]] = deque(maxlen=_MAX_THINKING_BLOCKS)
        self._lock = Lock()
        self.reset()

    def inject(
        self,
        client: Anthropic,
        model: str,
        messages: Messages,
        max_tokens: int = 2048,
        **kwargs: Any,
    ) -> tuple[Message, SelfModel]:
        def call(request: dict[str, Any]) -> Message:
            message: Message = client.messages.create(**request)
            if inspect.iscoroutine(message):
                message.close()
                raise TypeError("This client is asynchronous: use `await ainject(...)`")
            return message

        return drive(self._steps(model, list(messages), max_tokens, kwargs), call)

    async def ainject(
        self,
        client: AsyncAnthropic,
        model: str,
        messages: Messages,
        max_tokens: int = 2048,
        **kwargs: Any,
    ) -> tuple[Message, SelfModel]:
        from anthropic import Anthropic

        if isinstance(client, Anthropic):
            raise TypeError("This client is synchronous: use `inject(...)`")
        steps = self._steps(model, list(messages), max_tokens, kwargs)
        return await adrive(steps, lambda request: client.messages.create(**request))

    def reset(self) -> None:
        self.state = SelfModel(self.identity, attention_vector=self.bridge.seed_attention_vector())

    def _steps(
        self, model: str, messages: Messages, max_tokens: int, options: dict[str, Any]
    ) -> Generator[dict[str, Any], Message, tuple[Message, SelfModel]]:
        if options.get("stream"):
            raise ValueError("A turn cannot be streamed: its answer is known only at its end")
        turn = Turn(
            conversation.task_of(messages),
            replace(self._schedule, max_tokens=max_tokens),
            self.bridge,
            quotable=conversation.quotable_text(messages),
            makes_room=False,
        )
        callers_system = conversation.blocks_of(options.get("system") or "")
        passes = turn.steps(self.state)
        prompt: Prompt | None = next(passes)
        while prompt:
            master, *live = prompt.system
            valid = {id for id, under in list(self._thinking_prompts) if under == prompt}
            message = yield options | {
                "model": model,
                "max_tokens": max_tokens,
                # The caller's blocks precede those that change, so that they can be cached too.
                "system": [master, *callers_system, *live],
                "messages": conversation.without_thinking(messages, keep=valid),
            }
            asked, prompt = prompt, _next_prompt(passes, message)
            ids = conversation.thinking_ids(message.content)
            self._thinking_prompts.extend([(id, asked) for id in ids])
        response = conversation.without_tag(turn.answer.raw, turn.quotable)
        response.usage = conversation.total_usage([each.raw for each in turn.responses])
        with self._lock:
            self.state = turn.apply_to(self.state)
            return response, self.state


def _next_prompt(passes: Generator[Prompt, ModelResponse, None], message: Message) -> Prompt | None:
    try:
        return passes.send(response_of(message))
    except StopIteration:
        return None
