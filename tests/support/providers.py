"""Each kind of provider, as a loopback server that speaks its API to the real SDK."""

import json

from tests.support.messages_api import KEY, MessagesApi, Reply

APIS = ("anthropic", "bedrock", "vertex", "openai", "azure", "openai-compatible")
_FINISH_REASONS = {"end_turn": "stop", "max_tokens": "length", "refusal": "content_filter"}


class ProviderServer(MessagesApi):
    """Takes a script in the Messages API's terms, and answers in the API that it is called by."""

    def __init__(self):
        super().__init__()
        self.paths = []
        self.routes |= dict.fromkeys(("model", "projects", "openai"), self._reply)

    def provider(self, api):
        """Its settings. Each has a key, so that no SDK goes looking for a cloud's credentials."""
        url = f"{self.url}/v1" if api in ("openai", "openai-compatible") else self.url
        cloud = {"bedrock": {"region": "eu-west-1"}, "vertex": {"region": "eu", "project": "shop"}}
        return {"api": api, "url": url, "key": KEY} | cloud.get(api, {})

    def _reply(self, received):
        self.paths.append(received.path)
        status, headers, body = super()._reply(received)
        if received.path.endswith("/chat/completions") and b'"type": "message"' in body:
            body = json.dumps(_as_completion(json.loads(body))).encode()
        return status, headers, body


def _as_completion(message):
    def joined(kind):
        return "".join(block[kind] for block in message["content"] if block["type"] == kind) or None

    said = {"role": "assistant", "content": joined("text"), "reasoning_content": joined("thinking")}
    usage, cached = message["usage"], message["usage"]["cache_read_input_tokens"]
    choice = {"index": 0, "message": said, "finish_reason": _FINISH_REASONS[message["stop_reason"]]}
    counts = {
        "prompt_tokens": usage["input_tokens"] + cached,
        "completion_tokens": usage["output_tokens"],
        "prompt_tokens_details": {"cached_tokens": cached},
    }
    return {"id": message["id"], "object": "chat.completion", "choices": [choice], "usage": counts}


def completion(finish_reason="stop", usage=None, **message):
    """A reply that only the Chat Completions API can give."""
    choice = {"message": {"role": "assistant", **message}, "finish_reason": finish_reason}
    return Reply({"choices": [choice], "usage": usage})
