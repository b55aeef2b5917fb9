"""Prints text so that a terminal shows its control characters and does not obey them."""

from noema_core.base.printable import printable


def say(line: str = "") -> None:
    print(printable(line), flush=True)
