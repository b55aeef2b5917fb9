"""What a mind may do, and what became of what it did."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from noema_cli.commands.approvals import Note
from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_table, say
from noema_core.client import route
from noema_core.values import Json

app = typer.Typer()


@app.command()
def permissions(
    mind: str,
    capability: Annotated[str | None, typer.Option(help="Only this one.")] = None,
    target: Annotated[str | None, typer.Option(help="What this one target gets.")] = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Show what rules, grants and commitments come to, for each capability."""
    with connect(data) as client:
        path = route("minds", mind, "permissions")
        cells = list(client.items(path, capability=capability, target=target))
    if as_json:
        return print_json(cells)
    rows = (row for cell in cells for row in _rows(cell))
    return print_table(("capability", "target", "when", "effect", "because of"), rows)


def _rows(cell: Json) -> Iterator[tuple[str, ...]]:
    otherwise = "at other times" if cell["windows"] else "always"
    for each in cell["windows"] or [cell]:
        when = " and ".join(each.get("during", ())) or otherwise
        yield cell["capability"], cell["target"], when, each["effect"], each["rule"]


@app.command()
def settle(
    mind: str,
    id: Annotated[str, typer.Argument(help="Of the execution.")],
    outcome: Literal["executed", "failed"],
    note: Note = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Say what became of an action whose outcome is unknown."""
    with connect(data) as client:
        path = route("minds", mind, "executions", id, "settle")
        execution = client.call("POST", path, {"outcome": outcome, "note": note})
    if as_json:
        return print_json(execution)
    return say("{id}  {capability} on {target}: {status}".format_map(execution))
