"""Logic that waits is written once, as a generator, and driven with or without `await`.

The generator yields a request, and gets back its answer or has its exception raised there.
"""

from collections.abc import Awaitable, Callable, Generator
from contextlib import closing
from typing import TypeVar, cast

Request = TypeVar("Request")
Answer = TypeVar("Answer")
Result = TypeVar("Result")


def drive(steps: Generator[Request, Answer, Result], serve: Callable[[Request], Answer]) -> Result:
    with closing(steps):
        try:
            request = next(steps)
            while True:
                try:
                    answer = serve(request)
                except Exception as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(answer)
        except StopIteration as stop:
            return cast(Result, stop.value)


async def adrive(
    steps: Generator[Request, Answer, Result], serve: Callable[[Request], Awaitable[Answer]]
) -> Result:
    with closing(steps):
        try:
            request = next(steps)
            while True:
                try:
                    answer = await serve(request)
                except Exception as error:
                    request = steps.throw(error)
                else:
                    request = steps.send(answer)
        except StopIteration as stop:
            return cast(Result, stop.value)
