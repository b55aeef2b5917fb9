"""Defining, pausing and resuming minds."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import MindName, OneMind
from noema_cli.backtests import print_backtests
from noema_cli.context import Commands, Context
from noema_cli.output import print_error, print_json, print_table
from noema_core.base.storable import storable_text

app = Commands()

AllMinds = Annotated[bool, typer.Option("--all", help="Every mind.")]


@app.define("noema apply -f atlas.yaml", "noema apply -f minds/ --dry-run")
def apply(
    ctx: Context,
    path: Annotated[Path, typer.Option("--file", "-f", help="A mind file, or a folder of them.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the changes, and back-test changed rules.")
    ] = False,
) -> None:
    """Make minds and global rules match their files."""
    from noema_app.mind_files import read_definitions
    from noema_cli.apply import apply_definitions, backtests, check_definitions

    definitions = read_definitions(path)
    for warning in check_definitions(ctx.client, definitions):
        print_error(f"warning: {warning}")
    changes = apply_definitions(ctx.client, definitions, dry_run=dry_run)
    tested = backtests(ctx.client, definitions) if dry_run else []
    if ctx.as_json:
        # This key cannot clash with a mind's name, which has no spaces.
        return print_json({**changes, "policy backtests": tested} if tested else changes)
    for name, lines in changes.items():
        say(f"{name}:" if lines else f"{name}: unchanged")
        for line in lines:
            say(f"  {line}")
    print_backtests(tested)
    return say("This was a dry run: nothing was changed.") if dry_run else None


@app.define("noema minds")
def minds(
    ctx: Context,
    archived: Annotated[bool, typer.Option("--all", help="Also archived ones.")] = False,
) -> None:
    """List the minds."""
    fields = ("mind", "display_name", "status", "paused", "version")
    found = list(ctx.client.minds(archived=archived))
    if ctx.as_json or not any(each.origin for each in found):
        ctx.show(found, fields, if_none="There is none. `noema apply -f FILE` makes one.")
    else:
        rows = ([*(getattr(e, name) for name in fields), str(e.origin or "")] for e in found)
        print_table((*fields, "origin"), rows)


def _require_either(mind: str | None, every: bool) -> None:
    if every == (mind is not None):
        raise typer.BadParameter("give either a mind or --all")


@app.define("noema pause atlas", "noema pause --all")
def pause(ctx: Context, mind: OneMind = None, every: AllMinds = False) -> None:
    """Stop a mind, or all, from starting any action. Input queues up."""
    _require_either(mind, every)
    answer = ctx.client.pause_all() if mind is None else ctx.client.pause(mind)
    ctx.report(answer, "All minds are paused." if every else f"{mind} is paused.")


@app.define("noema resume atlas", "noema resume --all")
def resume(ctx: Context, mind: OneMind = None, every: AllMinds = False) -> None:
    """Resume a paused or quarantined mind, or lift the pause on all minds."""
    _require_either(mind, every)
    answer = ctx.client.resume_all() if mind is None else ctx.client.resume(mind)
    line = f"{mind} is resumed."
    if every:
        line = "All minds are resumed, except any that was paused by itself."
    elif answer.paused:
        line = f"{mind} stays paused with all minds, until `noema resume --all`."
    ctx.report(answer, line)


@app.define(
    'noema say atlas "Mira said the pump is failing."',
    'noema say atlas "Why do you believe the pump is failing?"',
    "noema say atlas - --trust low < mail.txt",
    name="say",
)
def say_to(
    ctx: Context,
    mind: MindName,
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="With -, standard input.")],
    actor: Annotated[
        str | None, typer.Option(help="Who says it, if not the token's owner.")
    ] = None,
    trust: Annotated[str | None, typer.Option(help="Lower trust to user, source or low.")] = None,
    conversation: Annotated[str | None, typer.Option(help="The thread it is part of.")] = None,
) -> None:
    """Tell or ask a mind something, and print its reply."""
    text = storable_text(sys.stdin.read() if words == ["-"] else " ".join(words))
    answer = ctx.client.say(
        mind, text, actor=actor, trust=trust, conversation=conversation, wait="settled"
    )
    if ctx.as_json:
        return print_json(answer)
    if answer.reply is None:
        return say(f"Received as {answer.observation_id}. There is no reply, or none yet.")
    for line in answer.reply.text.splitlines():
        say(line)
    cites = ", ".join(f"{cited.kind} {cited.id}" for cited in answer.reply.cites)
    return say(f"[{cites}]") if cites else None
