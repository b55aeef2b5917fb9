"""Anthropic's Messages API, at Anthropic, on Amazon Bedrock and on Google's Vertex AI."""

from dataclasses import fields
from typing import Any

from noesis.providers.calls import NO_MESSAGE, ModelRequest, ModelResponse, ProviderError, Usage
from noesis.providers.schemas import for_hosted


def body_of(request: ModelRequest) -> dict[str, Any]:
    # `thinking` is never sent: some models refuse to have it turned off, and others on.
    config: dict[str, Any] = {"effort": request.effort} if request.effort else {}
    if schema := request.schema:
        config["format"] = {"type": "json_schema", "schema": for_hosted(schema)}
    return {
        "model": request.model,
        "max_tokens": request.max_tokens,
        "system": request.system,
        "messages": [{"role": "user", "content": request.user}],
        **({"output_config": config} if config else {}),
    }


def response_of(message: Any) -> ModelResponse:
    try:
        counts = {each.name: getattr(message.usage, each.name, 0) or 0 for each in fields(Usage)}
        return ModelResponse(
            text=text_of(message),
            stop_reason=message.stop_reason,
            usage=Usage(**counts),
            thought=any(block.type.endswith("thinking") for block in message.content),
            raw=message,
        )
    except (AttributeError, TypeError):
        raise ProviderError(NO_MESSAGE) from None


def text_of(message: Any) -> str:
    return "".join(block.text for block in message.content if block.type == "text")
