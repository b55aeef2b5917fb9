"""A mind's permissions, and the results of its actions."""

from collections.abc import Iterator
from typing import Annotated, Literal

import typer

from noema_cli.arguments import MindName, Note
from noema_cli.context import Commands, Context
from noema_cli.output import print_json, print_table, result_of
from noema_core.api import models

app = Commands()


@app.define(
    "noema permissions atlas",
    "noema permissions atlas --capability service.restart --target atlas-db",
)
def permissions(
    ctx: Context,
    mind: MindName,
    capability: Annotated[str | None, typer.Option(help="Only this capability.")] = None,
    target: Annotated[str | None, typer.Option(help="Only this target.")] = None,
) -> None:
    """Show what a mind may do under its rules, grants and commitments."""
    cells = list(ctx.client.permissions(mind, capability=capability, target=target))
    if ctx.as_json:
        return print_json(cells)
    rows = (row for cell in cells for row in _rows(cell))
    return print_table(("capability", "target", "when", "effect", "because of"), rows)


def _rows(cell: models.Permission) -> Iterator[tuple[str, ...]]:
    if not cell.windows:
        yield cell.capability, cell.target, "always", cell.effect, cell.rule
    for each in cell.windows:
        when = " and ".join(each.during) or "at other times"
        yield cell.capability, cell.target, when, each.effect, each.rule


@app.define("noema executions atlas --status outcome_unknown")
def executions(
    ctx: Context,
    mind: MindName,
    status: Literal["started", "executed", "failed", "outcome_unknown"] | None = None,
) -> None:
    """List a mind's actions and their results."""
    found = list(ctx.client.executions(mind, status=status))
    rows = ((each.id, each.status, each.capability, each.target, result_of(each)) for each in found)
    if_none = f"{mind} has no action{f' that is {status}' if status else ' on record'}."
    ctx.tabulate(found, ("id", "status", "capability", "target", "result"), rows, if_none)


@app.define('noema settle atlas ID executed --note "I saw it restart."')
def settle(
    ctx: Context,
    mind: MindName,
    id: Annotated[str, typer.Argument(help="As `noema executions` shows.")],
    outcome: Literal["executed", "failed"],
    note: Note = None,
) -> None:
    """Record the outcome of an action whose outcome is unknown."""
    settled = ctx.client.settle(mind, id, outcome, note=note)
    ctx.report(settled, f"{settled.id}  {settled.capability} on {settled.target}: {settled.status}")
