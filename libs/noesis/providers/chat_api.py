"""OpenAI's Chat Completions API, which Azure, llama.cpp, vLLM and Ollama speak too."""

import re
from typing import Any

from noesis.providers.calls import NO_MESSAGE, ModelRequest, ModelResponse, ProviderError, Usage
from noesis.providers.schemas import for_hosted

_STOP_REASONS = {
    "stop": "end_turn",
    "length": "max_tokens",
    "content_filter": "refusal",
    "tool_calls": "tool_use",
}
# A server that does not know the model's template leaves its thinking in the text.
_THINKING = re.compile(r"\s*<think>.*?(?:</think>\s*|\Z)", re.DOTALL)


def body_of(request: ModelRequest, *, hosted: bool) -> dict[str, Any]:
    """`hosted` means by OpenAI or Azure."""
    body: dict[str, Any] = {
        "model": request.model,
        # Their reasoning models refuse the older name, and Ollama ignores the newer.
        "max_completion_tokens" if hosted else "max_tokens": request.max_tokens,
        "messages": [
            {"role": "system", "content": "\n\n".join(each["text"] for each in request.system)},
            {"role": "user", "content": request.user},
        ],
    }
    if request.effort:
        body["reasoning_effort"] = request.effort
    if schema := request.schema:
        # Bounds are kept where they are enforced, since they stop a small model from rambling.
        named = {"name": "answer", "schema": for_hosted(schema) if hosted else schema}
        body["response_format"] = {"type": "json_schema", "json_schema": named | {"strict": True}}
    return body


def response_of(completion: Any) -> ModelResponse:
    try:
        choice, usage = completion.choices[0], completion.usage
        message, text = choice.message, choice.message.content or ""
        inline = _THINKING.match(text)
        stop_reason = _STOP_REASONS.get(choice.finish_reason, choice.finish_reason)
        cached = _count(usage, "prompt_tokens_details", "cached_tokens")
        return ModelResponse(
            text=text[inline.end() :] if inline else text,
            stop_reason="refusal" if message.refusal else stop_reason,
            usage=Usage(
                input_tokens=_count(usage, "prompt_tokens") - cached,
                output_tokens=_count(usage, "completion_tokens"),
                cache_read_input_tokens=cached,
            ),
            thought=bool(
                inline
                or _count(usage, "completion_tokens_details", "reasoning_tokens")
                or any(getattr(message, name, None) for name in ("reasoning", "reasoning_content"))
            ),
            raw=completion,
        )
    except (AttributeError, LookupError, TypeError):
        raise ProviderError(NO_MESSAGE) from None


def _count(usage: Any, *path: str) -> Any:
    """Servers leave out any part of the usage."""
    for name in path:
        usage = getattr(usage, name, None)
    return usage or 0
