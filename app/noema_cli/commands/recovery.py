"""Checking an install, backing it up, and bringing it back."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from noema_app.connection import DataFolder, folder_in_use
from noema_app.terminal import say
from noema_cli.commands.operations import load_settings
from noema_cli.context import Commands, Context
from noema_cli.output import print_json, progress_bar
from noema_core.base.english import counted
from noema_core.base.errors import NoemaError

app = Commands()


@app.define("noema verify --data /srv/noema", "noema verify --strict")
def verify(
    ctx: Context,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail too if anything could not be compared.")
    ] = False,
) -> None:
    """Check the log against its second copy, and each read model against the log."""
    from noema_app.installation import reached
    from noema_app.recovery.verify import verify_install

    with progress_bar() as progress, reached(ctx.data, load_settings()) as addresses:
        found = asyncio.run(verify_install(addresses, progress))
    if ctx.as_json:
        print_json(asdict(found) | {"complete": not found.left_out})
    else:
        verdict = "Only partly verified: no difference in" if found.left_out else "Verified"
        commits, rows = counted(found.copied, "commit"), counted(found.rows, "row")
        say(f"{verdict} {commits} and {rows} of the read models.")
        if found.outdated:
            say(
                f"An older Noema made the read models of {', '.join(found.outdated)}, so their "
                "rows were not compared. This build folds the log without fault, and replaces "
                "them at the next `noema up` or `noema migrate`."
            )
        for each in found.left_out:
            say(f"Not compared: {each}.")
    if strict and found.left_out:
        raise typer.Exit(1)


@app.define("noema backup noema.backup", "noema backup --ledger-only noema.ledger --overwrite")
def backup(
    file: Annotated[Path, typer.Argument(help="Where to write it.")],
    ledger_only: Annotated[
        bool, typer.Option("--ledger-only", help="Write only the redaction ledger.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file.")] = False,
    data: DataFolder = None,
) -> None:
    """Write the log, its keys and the tokens to one private file. Noema may be running."""
    from noema_app.installation import reached
    from noema_app.recovery.backup import back_up, write_ledger

    if file.exists() and not file.is_file():
        raise NoemaError(f"{file} is not a regular file")
    if file.exists() and not overwrite:
        raise NoemaError(f"{file} exists; choose another name, or pass --overwrite")
    if not file.parent.is_dir():
        raise NoemaError(f"there is no folder {file.parent}")
    with progress_bar() as progress, reached(data, load_settings()) as addresses:
        if ledger_only:
            redactions = asyncio.run(write_ledger(addresses, file))
            what = f"the ledger of {counted(redactions, 'redaction')}"
        else:
            commits = asyncio.run(back_up(addresses, file, progress))
            what = f"{counted(commits, 'commit')}, keys and tokens"
    say(f"Wrote {what} to {file}.")


@app.define("noema restore noema.backup --ledger noema.ledger --data /srv/noema")
def restore(
    file: Annotated[
        Path | None, typer.Argument(help="A backup. Without one, the second copy is used.")
    ] = None,
    ledger: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A newer ledger or backup, for its redactions."),
    ] = None,
    data: DataFolder = None,
) -> None:
    """Restore a lost log. It repeats no action, and leaves every mind paused."""
    from noema_app.installation import taken
    from noema_app.recovery.backup_file import BackupFile
    from noema_app.recovery.restore import restore_log
    from noema_app.recovery.restore_sources import from_backup, redactions_in

    settings = load_settings()
    if not (file or settings.nats_url or (folder_in_use(data) / "postgres").exists()):
        raise NoemaError(f"{folder_in_use(data)} holds no database; give a backup file")
    with progress_bar() as progress:
        origin = from_backup(BackupFile(file), progress) if file else None
        newer = redactions_in([BackupFile(path) for path in ledger or ()])
        with taken(data, settings) as addresses:
            done = asyncio.run(restore_log(addresses, settings, origin, newer, progress))
    say(f"Restored {counted(done.commits, 'commit')} from {file or 'the second copy'}.")
    if done.seen_before > done.commits:
        say(f"The log had come at least to {done.seen_before:,}; the commits between are lost.")
    if ledger:
        redactions = {each.salt for each in newer.erasures if each.round == 1}
        say(f"Applied {counted(len(redactions), 'redaction')} again.")
    paused = counted(len(done.minds), "mind")
    say(f"Paused {paused}. Start Noema, and `noema resume` each when it is safe.")
