"""Finding what a mind remembers, and taking it back."""

from itertools import islice
from typing import Annotated

import typer

from noema_cli.arguments import MindName, Note
from noema_cli.context import Commands, Context

app = Commands("memory", "Search and retract memories.")


@app.define('noema memory search atlas "backup window"')
def search(
    ctx: Context,
    mind: MindName,
    words: str,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 10,
) -> None:
    """List the memories that fit best."""
    found = islice(ctx.client.recall(mind, words), limit)
    ctx.show(
        found, ("id", "occurred_at", "actor", "content"), if_none="It recalls nothing like that."
    )


@app.define('noema memory retract atlas ID --note "That was staging."')
def retract(ctx: Context, mind: MindName, id: str, note: Note = None) -> None:
    """Stop a memory from being recalled or counted as evidence. It cannot be undone."""
    done = ctx.client.correct(mind, id, "retract", note=note)
    ctx.report(done, "Retracted. Its text stays in the history; `noema redact` erases that.")
