"""A loopback server that speaks the Messages API to the real SDK, from a script.

with MessagesApi() as server:
    server.script(overloaded(), answer("Disk full.", confidence=0.9))  # one for each request
    server.otherwise = lambda request: text(request.user.upper())      # when those run out
"""

import json
import os
import socket
from collections import deque
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from threading import Event, Lock
from unittest import mock

from tests.support.peer import Peer

KEY = "key-for-tests"
_PROVIDERS_VARIABLES = ("ANTHROPIC_", "OPENAI_", "NOEMA_MODEL_PROVIDERS")
USAGE = {
    "input_tokens": 100,
    "output_tokens": 20,
    "cache_creation_input_tokens": 0,
    "cache_read_input_tokens": 1100,
}


@dataclass(frozen=True)
class Request:
    headers: dict
    body: dict

    @property
    def key(self):
        return self.headers["authorization"].removeprefix("Bearer ")

    @property
    def system(self):
        """The text of all the system blocks."""
        return _text_of(self.body.get("system", ""))

    @property
    def user(self):
        """The text of the last message."""
        return _text_of(self.body["messages"][-1]["content"])

    @property
    def prompt(self):
        return f"{self.system}\n{self.user}"


@dataclass(frozen=True)
class Reply:
    body: dict | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float | None = 0


def message(*content, stop_reason="end_turn", **usage):
    body = {"type": "message", "role": "assistant", "content": list(content)}
    return Reply(body | {"stop_reason": stop_reason, "stop_sequence": None, "usage": USAGE | usage})


def text(words, *, thinking=None, stop_reason="end_turn", **usage):
    """Exactly these words, after a thinking block if one is given."""
    thought = {"type": "thinking", "thinking": thinking, "signature": f"signed:{thinking}"}
    blocks = [*[thought] * bool(thinking), {"type": "text", "text": words}]
    return message(*blocks, stop_reason=stop_reason, **usage)


def state_tag(confidence=0.9, insight="none", intent_shift="stable", prism_signal="R"):
    return (
        f"<noesis_state>\nconfidence: {confidence}\ninsight: {insight}\n"
        f"intent_shift: {intent_shift}\nprism_signal: {prism_signal}\n</noesis_state>"
    )


def answer(words, confidence=0.9, insight="none", intent_shift="stable", prism_signal="R", **more):
    """The words and a state tag. `more` is as for `text`."""
    return text(f"{words}\n\n{state_tag(confidence, insight, intent_shift, prism_signal)}", **more)


def truncated(words, **more):
    return text(words, stop_reason="max_tokens", **more)


def refusal():
    return message(stop_reason="refusal")


def tool_use(name, arguments, *, words="I will look.", thinking=None):
    call = {"type": "tool_use", "id": f"toolu_{name}", "name": name, "input": arguments}
    return message(*text(words, thinking=thinking).body["content"], call, stop_reason="tool_use")


def error(status=500, kind="api_error", words="Something failed.", headers=None):
    """The SDK tries a 429 or a 5xx three times unless told otherwise; here with no real wait."""
    body = {"type": "error", "error": {"type": kind, "message": words}}
    return Reply(body, status, headers or {"retry-after-ms": "1"})


def rate_limited(retry_after_s=1):
    return error(429, "rate_limit_error", "Slow down.", {"retry-after": str(retry_after_s)})


def overloaded():
    return error(529, "overloaded_error", "Overloaded")


def delayed(reply, seconds):
    """Sent after that long, or on `release()`."""
    return replace(reply, delay_s=seconds)


def hang(then=None):
    """Nothing is sent until `release()` or the server's end."""
    return delayed(then or error(), None)


class MessagesApi(Peer):
    """A scripted reply, and `otherwise`, is a Reply or a function from a Request to one."""

    def __init__(self, otherwise=None):
        super().__init__()
        self.routes["v1"] = self._reply
        self.requests = []
        self.otherwise = otherwise or error(400, "invalid_request_error", "The script has run out.")
        self.environment = {"ANTHROPIC_BASE_URL": self.url, "ANTHROPIC_API_KEY": KEY}
        self._script = deque()
        self._released = Event()
        self._lock = Lock()

    def __exit__(self, *error):
        self.release()
        super().__exit__(*error)

    def script(self, *replies):
        self._script.extend(replies)

    def release(self):
        """Ends the delays and hangs of the requests received so far."""
        with self._lock:
            self._released.set()
            self._released = Event()

    def _reply(self, received):
        headers = {name.lower(): value for name, value in received.headers.items()}
        request = Request(headers, json.loads(received.body))
        with self._lock:
            self.requests.append(request)
            number, released = len(self.requests), self._released
            reply = self._script.popleft() if self._script else self.otherwise
        if callable(reply):
            reply = reply(request)
        released.wait(reply.delay_s)
        body = reply.body
        if isinstance(body, dict):
            if reply.status == 200:
                body = {"id": f"msg_{number}", "model": request.body.get("model"), **body}
            body = json.dumps(body).encode()
        return reply.status, {"Content-Type": "application/json", **reply.headers}, body


@contextmanager
def real_service_out_of_reach(empty_folder):
    """Here and in child processes, the SDK finds no credentials, and a port that refuses it."""
    with socket.socket() as never_listening, mock.patch.dict(os.environ):
        never_listening.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith(_PROVIDERS_VARIABLES)]:
            del os.environ[name]
        os.environ["ANTHROPIC_BASE_URL"] = f"http://127.0.0.1:{never_listening.getsockname()[1]}"
        os.environ["ANTHROPIC_CONFIG_DIR"] = str(empty_folder)
        yield


def _text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in content if block["type"] == "text")
