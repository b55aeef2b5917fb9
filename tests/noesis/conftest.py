import asyncio
from contextlib import closing

import pytest


@pytest.fixture
def wait_for():
    """Runs a coroutine on a loop of its own, which leaves Ctrl+C and the current loop alone."""
    with closing(asyncio.new_event_loop()) as loop:
        yield loop.run_until_complete


@pytest.fixture(params=["sync", "async"])
def run(request, wait_for):
    """Calls `run`, or its twin `arun`, so that each rule is checked for both."""
    if request.param == "sync":
        return lambda runner, *given, **named: runner.run(*given, **named)
    return lambda runner, *given, **named: wait_for(runner.arun(*given, **named))
