"""Reads a caller's messages, and cleans up the model's before they are returned."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from noesis.core.passes import without_state
from noesis.providers.messages_api import text_of

if TYPE_CHECKING:
    from anthropic.types import Message, Usage

Messages = Sequence[Mapping[str, Any]]

# By type, the field that identifies a thinking block.
_THINKING_ID_FIELDS = {"thinking": "signature", "redacted_thinking": "data"}


def blocks_of(content: Any) -> list[dict[str, Any]]:
    """Content comes as a string, as dictionaries, or as the SDK's own blocks."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}] if content else []
    return [dict(each) if isinstance(each, Mapping) else each.to_dict() for each in content or ()]


def task_of(messages: Messages) -> str:
    """The user's latest text. Tool results come in the user's role, but set no new task."""
    contents = [each["content"] for each in messages if each["role"] == "user"]
    if not contents:
        raise ValueError("messages must hold at least one message with the role 'user'")
    texts = (
        "\n".join(block["text"] for block in blocks_of(content) if block["type"] == "text")
        for content in reversed(contents)
    )
    return next(filter(None, texts), "")


def quotable_text(messages: Messages) -> str:
    """All the text that came from the user's side, tool results and documents too."""
    sent = [blocks_of(each["content"]) for each in messages if each["role"] == "user"]
    return "\n".join(_strings(sent))


def thinking_ids(content: Any) -> list[str]:
    return [id for block in blocks_of(content) if (id := _thinking_id(block)) is not None]


def without_thinking(messages: Messages, keep: Collection[str]) -> Messages:
    kept = []
    for message in messages:
        if not thinking_ids(message["content"]):
            kept.append(message)
        elif blocks := [
            block
            for block in blocks_of(message["content"])
            if (id := _thinking_id(block)) is None or id in keep
        ]:
            kept.append({**message, "content": blocks})
    return kept


def without_tag(message: Message, quotable: str) -> Message:
    """A copy without the state tag. The API would refuse an empty text block sent back to it."""
    copy = message.model_copy(deep=True)
    whole = without_state(text_of(message), quotable)
    if whole == text_of(message):
        return copy
    texts = [block for block in copy.content if block.type == "text"]
    parts = [without_state(block.text, quotable) for block in texts]
    if "".join(parts) != whole:
        # The tag straddles blocks.
        parts = [whole, *[""] * (len(texts) - 1)]
    for block, part in zip(texts, parts, strict=True):
        block.text = part
    for block in reversed(texts):
        block.text = block.text.rstrip()
        if block.text:
            break
    copy.content = [block for block in copy.content if block.type != "text" or block.text]
    return copy


def total_usage(messages: Sequence[Message]) -> Usage:
    total: dict[str, Any] = {}
    for message in messages:
        total = _add(total, message.usage.to_dict())
    return type(messages[-1].usage).construct(**total)


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, dict) and isinstance(right, dict):
        return {name: _add(left.get(name), right.get(name)) for name in left | right}
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    return left if right is None else right


def _thinking_id(block: Mapping[str, Any]) -> str | None:
    name = _THINKING_ID_FIELDS.get(block["type"])
    return str(block.get(name, "")) if name else None


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping) and value.get("type") != "base64":
        yield from _strings(list(value.values()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _strings(each)
