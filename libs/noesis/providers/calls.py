"""A request to a model and its response, in terms that no provider owns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from anthropic.types import TextBlockParam

Effort = Literal["low", "medium", "high", "xhigh", "max"]
Schema = dict[str, Any]

CONTEXT_FULL = "model_context_window_exceeded"
NO_MESSAGE = "the model's provider sent something that is no message"
# Anthropic's SDK insists on streaming not far above this.
_MOST_TOKENS = 16_384
_GROWTH = 4


class ProviderError(ValueError):
    """A call failed. The message never quotes the provider, which may repeat a key or a prompt."""


@dataclass(frozen=True)
class ModelRequest:
    """One prompt. With a `schema`, the answer is asked for as JSON that meets it."""

    model: str
    system: "list[TextBlockParam]"
    user: str
    # Thinking counts against it too.
    max_tokens: int
    schema: Schema | None = None
    effort: Effort | None = None


@dataclass(frozen=True)
class Usage:
    """The tokens of one call. `input_tokens` leaves out those read from or written to a cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


@dataclass(frozen=True)
class ModelResponse:
    """A model's answer, without its thinking. Stop reasons have the Messages API's names."""

    text: str
    stop_reason: str | None
    usage: Usage = Usage()
    thought: bool = False
    # The SDK's own object.
    raw: Any = field(default=None, repr=False, compare=False)


def with_room_to_think(max_tokens: int) -> int:
    """The limit for the next pass, after one that thought and was cut off."""
    return max(max_tokens, min(max_tokens * _GROWTH, _MOST_TOKENS))
