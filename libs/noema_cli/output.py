"""Prints records. What people and alerts wrote is shown, and never obeyed by the terminal."""

import json
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.status import Status
from rich.table import Column, Table
from rich.text import Text

from noema_core.values import Json

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def printable(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def say(line: str = "") -> None:
    print(printable(line), flush=True)


def working(on: str) -> Status:
    """A spinner, on a terminal, for as long as the block runs."""
    return Console(stderr=True).status(on)


def print_json(value: Any, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # An id is there to be copied, so it is never wrapped.
    columns = (Column(Text(name), overflow="fold", no_wrap=name == "id") for name in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def print_why(answer: Json) -> None:
    for link in sorted(answer["chain"], key=lambda link: link["seq"]):
        say(f"{link['id']}  {link['kind']:<13}  {link['summary']}")
    if answer["not_recorded"]:
        say(f"Not recorded: {', '.join(answer['not_recorded'])}")


def print_approval(approval: Json) -> None:
    say("{id}  {mind} asks: {capability} on {target}".format_map(approval))
    for name in ("status", "parameters", "reason", "rule", "risk", "expires_at"):
        say(f"  {name.replace('_', ' '):<11} {printable(approval[name])}")
    if changed := approval.get("changed"):
        say(f"  changed to  {printable(changed['parameters'])} on {changed['target']}")
