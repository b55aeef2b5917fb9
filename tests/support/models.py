"""Minds in memory, with a scripted model in place of a provider."""

import asyncio
import functools
import inspect
import json
import re
from collections import deque
from dataclasses import replace

from noema_app.wiring import folding_services
from noema_cognition.service import sandboxed
from noema_cognition.settings import ModelSettings
from noesis.providers import ModelResponse, Usage
from noesis.providers.messages_api import body_of
from tests.support.messages_api import Request
from tests.support.minds import running_minds, virtually

USAGE = Usage(input_tokens=900, output_tokens=100)


def ids_in(request):
    return re.findall(r"\[([0-9a-f]{20})\]", request.user + request.system)


def citing(words, confidence=0.9, insight="none"):
    """These words, citing the first record that the model was shown."""
    said = {"text": words, "insight": insight, "confidence": confidence}
    return lambda request: json.dumps(said | {"cites": ids_in(request)[:1]})


def stating(value):
    return json.dumps(({"text": value} if isinstance(value, str) else value) | {"confidence": 0.9})


def plan(*steps, **more):
    return stating({"steps": steps, **more})


class Model:
    """Each scripted answer is text, an Answer, an exception, or a function of the request."""

    def __init__(self):
        self.requests = []
        self.otherwise = "The script has run out."
        self.takes_s = 0
        self._script = deque()

    def script(self, *answers):
        self._script.extend(answers)

    async def __call__(self, asked):
        self.requests.append(request := Request({}, body_of(asked)))
        scripted = self._script.popleft() if self._script else self.otherwise
        await asyncio.sleep(self.takes_s)
        scripted = scripted(request) if callable(scripted) else scripted
        if isinstance(scripted, Exception):
            raise scripted
        return (
            scripted
            if isinstance(scripted, ModelResponse)
            else ModelResponse(scripted, "end_turn", USAGE)
        )


def services_with(model, **settings):
    adapters = functools.partial(sandboxed, send=model, settings=ModelSettings(**settings))
    return [
        replace(each, sandboxed=adapters) if each.name == "cognition" else each
        for each in folding_services()
    ]


def minds_with(model, more_tools=(), **settings):
    return running_minds(services=services_with(model, **settings), more_tools=more_tools)


def with_a_model(test):
    """Like `in_memory`, and gives `minds` and `model`."""

    @virtually
    @functools.wraps(test)
    async def run(**fixtures):
        async with minds_with(model := Model()) as minds:
            await test(minds, model, **fixtures)

    run.__signature__ = inspect.signature(functools.partial(test, None, None))
    return run
