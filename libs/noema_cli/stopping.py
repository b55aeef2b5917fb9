"""Turns SIGTERM and Ctrl-C into an exception, so that what was started is stopped in order."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_asked = False


class Stopped(SystemExit):
    """An event loop would log any other exception and carry on."""


@contextmanager
def until_stopped() -> Iterator[None]:
    global _asked
    numbers = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

    def stop(*_: object) -> None:
        global _asked
        _asked = True
        # A second signal must not cut the shutdown short.
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise Stopped

    for number in numbers:
        # Under nohup, a hang-up stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, stop)
    try:
        with suppress(Stopped):
            yield
    finally:
        _asked = False


def heed_stop() -> None:
    """For waits with no end: Python drops an exception that is raised inside a finalizer."""
    if _asked:
        raise Stopped
