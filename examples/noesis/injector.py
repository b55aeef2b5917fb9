"""Adds deliberation to an existing client's call, with its tool. Needs ANTHROPIC_API_KEY."""

import argparse
import shutil

from anthropic import Anthropic

from noesis import PipelineInjector

MAX_TOOL_ROUNDS = 5
FREE_SPACE = {
    "name": "free_space",
    "description": "The free space on this machine's disk, in bytes.",
    "input_schema": {"type": "object", "properties": {}},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="claude-opus-5-6")
model = parser.parse_args().model

injector = PipelineInjector(identity="Atlas")
messages = [{"role": "user", "content": "Is there room here for a 40 GB backup?"}]
with Anthropic() as client:
    for _ in range(MAX_TOOL_ROUNDS):
        # In place of client.messages.create(model=model, messages=messages, ...).
        response, state = injector.inject(
            client, model, messages, system="Answer in two sentences.", tools=[FREE_SPACE]
        )
        if response.stop_reason != "tool_use":
            break
        free = str(shutil.disk_usage(".").free)
        results = [
            {"type": "tool_result", "tool_use_id": block.id, "content": free}
            for block in response.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "assistant", "content": response.content})
        messages.append({"role": "user", "content": results})

print("".join(block.text for block in response.content if block.type == "text"))
print(f"[confidence {state.confidence:.2f}, {response.usage.output_tokens} tokens out]")
