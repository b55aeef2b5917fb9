"""Defining, pausing and resuming minds."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, printable, say
from noema_core.client import route
from noema_core.storable import storable_text
from noema_core.values import Json

_DIFFERENCES_SHOWN = 10

app = typer.Typer()

OneMind = Annotated[str | None, typer.Argument()]
Every = Annotated[bool, typer.Option("--all", help="Every mind.")]


@app.command()
def apply(
    path: Annotated[Path, typer.Option("--file", "-f", help="A mind file, or a folder of them.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the changes, and back-test those to rules.")
    ] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Make minds and global rules match their files."""
    from noema_cli.applying import apply_definitions, backtests, rule_warnings
    from noema_cli.mind_files import read_definitions

    definitions = read_definitions(path)
    with connect(data) as client:
        for warning in rule_warnings(client, definitions):
            print(f"noema: warning: {printable(warning)}", file=sys.stderr)
        changes = apply_definitions(client, definitions, dry_run=dry_run)
        tested = backtests(client, definitions) if dry_run and not as_json else []
    if as_json:
        return print_json(changes)
    for name, lines in changes.items():
        say(f"{name}:" if lines else f"{name}: unchanged")
        for line in lines:
            say(f"  {line}")
    _print_backtests(tested)
    return say("This was a dry run: nothing was changed.") if dry_run else None


def _print_backtests(tested: list[Json]) -> None:
    same = [each for each in tested if each.get("different") == 0]
    for each in tested:
        if "error" in each:
            say("No back-test of {mind}: {error}".format_map(each))
        elif each["different"]:
            _print_differences(each)
    if same:
        minds = same[0]["mind"] if len(same) == 1 else f"{len(same)} minds"
        requests = sum(each["requests"] for each in same)
        say(f"Back-test of {minds}: this changes 0 of {requests} recorded decisions.")


def _print_differences(tested: Json) -> None:
    counts = ", ".join("{count} {recorded} -> {proposed}".format_map(c) for c in tested["changes"])
    changed = "this changes {different} of {requests} recorded decisions".format_map(tested)
    say(f"Back-test of {tested['mind']}: {changed} ({counts}).")
    shown = tested["differences"][-_DIFFERENCES_SHOWN:]
    if earlier := tested["different"] - len(shown):
        say(f"  {earlier} earlier ones, and then:")
    for each in shown:
        action = " on ".join(filter(None, (each["capability"], each["target"])))
        change = "{recorded[effect]} -> {proposed[effect]} ({proposed[rule]})".format_map(each)
        say(f"  {each['request_id']}  {each['at'][:19]}Z  {action}: {change}")


def _path_of(verb: str, mind: str | None, every: bool) -> str:
    if every == (mind is not None):
        raise typer.BadParameter("give either a mind or --all")
    return route(verb) if mind is None else route("minds", mind, verb)


@app.command()
def pause(mind: OneMind = None, every: Every = False, data: DataFolder = None) -> None:
    """Stop a mind, or all, from starting any action. Input queues up."""
    path = _path_of("pause", mind, every)
    with connect(data) as client:
        client.call("POST", path)
    say("All minds are paused." if every else f"{mind} is paused.")


@app.command()
def resume(mind: OneMind = None, every: Every = False, data: DataFolder = None) -> None:
    """Let a paused or quarantined mind go on, or end the pause of all."""
    path = _path_of("resume", mind, every)
    with connect(data) as client:
        still_paused = client.call("POST", path).get("paused")
    if every:
        say("All minds are resumed, except any that was paused by itself.")
    elif still_paused:
        say(f"{mind} stays paused with all minds, until `noema resume --all`.")
    else:
        say(f"{mind} is resumed.")


@app.command("say")
def say_to(
    mind: str,
    words: Annotated[list[str], typer.Argument(metavar="TEXT", help="With -, standard input.")],
    actor: Annotated[
        str | None, typer.Option(help="Who says it, if not the token's owner.")
    ] = None,
    trust: Annotated[str | None, typer.Option(help="Lower it: user, source or low.")] = None,
    conversation: str | None = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Tell a mind something or ask it a question, and print its reply."""
    text = storable_text(sys.stdin.read() if words == ["-"] else " ".join(words))
    message = {"text": text, "actor": actor, "trust": trust, "conversation": conversation}
    with connect(data) as client:
        answer = client.call("POST", route("minds", mind, "messages"), message, wait="settled")
    if as_json:
        return print_json(answer)
    reply = answer.get("reply")
    if reply is None:
        return say(f"Received as {answer['observation_id']}. There is no reply, or none yet.")
    for line in reply["text"].splitlines():
        say(line)
    cites = ", ".join("{kind} {id}".format_map(cited) for cited in reply["cites"])
    return say(f"[{cites}]") if cites else None
