"""A small real model seldom follows the prompt, so these check only what must hold regardless."""

import pytest
from anthropic import AsyncAnthropic

from noesis import NOESISAgent, PipelineInjector

QUESTION = "What is the capital of France?"

pytestmark = pytest.mark.timeout(900)


def test_an_agent_gets_an_answer_within_four_calls(local_model):
    result = NOESISAgent(model="local", max_tokens=48).run(QUESTION)
    assert result.output
    assert len(result.raw_turns) == result.depth_used + 1 == result.self_model.turns <= 4


async def test_the_injector_gets_a_message_with_the_usage_of_every_pass(local_model):
    messages = [{"role": "user", "content": QUESTION}]
    async with AsyncAnthropic() as client:
        injector = PipelineInjector(max_recursion_depth=1)
        response, state = await injector.ainject(client, "local", messages, max_tokens=48)
    assert response.content[0].text
    read = response.usage.input_tokens + (response.usage.cache_read_input_tokens or 0)
    assert read > 1024 * state.turns > 0
