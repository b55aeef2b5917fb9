"""Defining, pausing and resuming minds."""

from pathlib import Path
from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, say
from noema_core.client import route

app = typer.Typer()


@app.command()
def apply(
    path: Annotated[Path, typer.Option("--file", "-f", help="A mind file, or a folder of them.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the changes.")] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Make minds and global rules match their files."""
    from noema_cli.applying import apply_definitions
    from noema_cli.mind_files import read_definitions

    definitions = read_definitions(path)
    with connect(data) as client:
        changes = apply_definitions(client, definitions, dry_run=dry_run)
    if as_json:
        return print_json(changes)
    for name, lines in changes.items():
        say(f"{name}:" if lines else f"{name}: unchanged")
        for line in lines:
            say(f"  {line}")
    return say("This was a dry run: nothing was changed.") if dry_run else None


@app.command()
def pause(mind: str, data: DataFolder = None) -> None:
    """Stop a mind from starting any action. Its input queues up."""
    with connect(data) as client:
        client.call("POST", route("minds", mind, "pause"))
    say(f"{mind} is paused.")


@app.command()
def resume(mind: str, data: DataFolder = None) -> None:
    """Let a paused or quarantined mind go on."""
    with connect(data) as client:
        client.call("POST", route("minds", mind, "resume"))
    say(f"{mind} is resumed.")
