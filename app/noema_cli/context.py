"""Declares commands, and gives them the options and the connection that most of them share."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import cached_property, wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

import typer

from noema_app.connection import DataFolder, connect
from noema_app.terminal import say
from noema_cli.output import AsJson, print_json, print_table
from noema_core.api.models import Model
from noema_core.client import Client
from noema_core.client.errors import Unconfirmed

Command = Callable[..., None]

_SHARED_OPTIONS = (
    Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=AsJson),
    Parameter("data", Parameter.KEYWORD_ONLY, default=None, annotation=DataFolder),
)


class Context(ExitStack):
    """One run of a command: its --json and --data, and a client that connects on first use."""

    def __init__(self, as_json: bool, data: Path | None) -> None:
        super().__init__()
        self.as_json, self.data = as_json, data

    @cached_property
    def client(self) -> Client:
        return self.enter_context(connect(self.data))

    def show(
        self, found: Model | Iterable[Model], fields: Sequence[str], if_none: str = ""
    ) -> None:
        """Prints one record, or a list of them, as a table or as JSON."""
        records = [found] if isinstance(found, Model) else list(found)
        rows = ([getattr(each, name) for name in fields] for each in records)
        self.tabulate(found if isinstance(found, Model) else records, fields, rows, if_none)

    def tabulate(
        self, answer: object, headings: Sequence[str], rows: Iterable[Sequence[Any]], if_none: str
    ) -> None:
        """Prints the answer as JSON, or else these rows of it."""
        if answer and not self.as_json:
            print_table(headings, rows)
        else:
            self.report(answer, if_none)

    def report(self, answer: object, text: str | Iterable[str]) -> None:
        """Prints the answer as JSON, or else this line or these lines."""
        if self.as_json:
            print_json(answer)
        else:
            for line in [text] if isinstance(text, str) else text:
                say(line)


class Commands(typer.Typer):
    """A group of commands. `main` finds each one in the package `commands`."""

    def __init__(self, name: str | None = None, help: str | None = None) -> None:
        """With a name they are its subcommands, and otherwise those of `noema` itself."""
        super().__init__(name=name, help=help, no_args_is_help=True)

    def define(
        self, *examples: str, name: str | None = None, may_queue: bool = False
    ) -> Callable[[Command], Command]:
        """Adds a command with these examples. One that takes a `ctx` gets --json and --data.

        With `may_queue`, an unconfirmed write is reported as pending, not as failed: a retry would
        make a second record.
        """
        # A paragraph that begins with a backspace is not wrapped.
        epilog = "\b\nExamples:" + "".join(f"\n  {line}" for line in examples)

        def add(command: Command) -> Command:
            takes_context = "ctx" in signature(command).parameters
            run = _with_context(command, may_queue) if takes_context else command
            return self.command(name, epilog=epilog)(run)

        return add


def _with_context(command: Command, may_queue: bool) -> Command:
    @wraps(command)
    def run(as_json: bool, data: Path | None, **own: Any) -> None:
        with Context(as_json, data) as ctx:
            try:
                command(ctx, **own)
            except Unconfirmed as write:
                if not may_queue:
                    raise
                ctx.report({"command_id": write.command_id}, f"Not yet in force: {write}.")

    _, *own = signature(command).parameters.values()
    run.__signature__ = signature(command).replace(parameters=[*own, *_SHARED_OPTIONS])  # type: ignore[attr-defined]
    return run
