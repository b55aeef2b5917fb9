"""A mind's past: snapshots, forks, comparison, replay, and the export file."""

from pathlib import Path
from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_table, printable, say, working
from noema_cli.private_files import write_private
from noema_core import exports
from noema_core.client import route
from noema_core.errors import NoemaError
from noema_core.values import Json

app = typer.Typer()

FromSnapshot = Annotated[str | None, typer.Option("--snapshot", metavar="ID")]


@app.command()
def snapshot(
    mind: str,
    seq: Annotated[int | None, typer.Option(help="Through this event, and not of now.")] = None,
    at: Annotated[str | None, typer.Option(help="Up to a time, as 2026-03-01T12:00Z.")] = None,
    label: str = "",
    listing: Annotated[bool, typer.Option("--list", help="List them, and take none.")] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Fix a mind at one position of the log, to fork or replay from later."""
    path, body = route("minds", mind, "snapshots"), {"seq": seq, "at": at, "label": label}
    with connect(data) as client, working("Reading its history"):
        taken = list(client.items(path)) if listing else [client.call("POST", path, body)]
    if as_json:
        return print_json(taken if listing else taken[0])
    fields = ("id", "seq", "events", "label", "created_at", "checksum")
    return print_table(fields, ([each[name] for name in fields] for each in taken))


@app.command()
def fork(
    mind: str,
    slug: Annotated[str, typer.Argument(metavar="NEW_MIND")],
    snapshot_id: FromSnapshot = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Start a second mind from a snapshot, or from now. It gets no rule, grant or approval."""
    source = ("snapshots", snapshot_id, "forks") if snapshot_id else ("clones",)
    with connect(data) as client, working("Folding its history"):
        made = client.call("POST", route("minds", mind, *source), {"slug": slug}, wait="settled")
    return print_json(made) if as_json else say(f"{slug} is forked from {mind}.")


@app.command()
def compare(mind: str, other: str, as_json: AsJson = False, data: DataFolder = None) -> None:
    """List how two minds differ, belief by belief."""
    with connect(data) as client:
        found = client.call("GET", route("minds", mind, "compare", other))
    if as_json:
        return print_json(found)
    if found["items"]:
        rows = ((i["proposition"], _held(i["mind"]), _held(i["other"])) for i in found["items"])
        print_table(("belief", mind, other), rows)
    return say(f"Beliefs that differ: {len(found['items'])}. The same: {found['same']}.")


def _held(belief: Json | None) -> str:
    return "{status} {score:.2f}".format_map(belief) if belief else "not held"


@app.command()
def replay(
    mind: str,
    snapshot_id: FromSnapshot = None,
    live_models: Annotated[
        bool, typer.Option("--live-models", help="Send model requests that have changed.")
    ] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Make every recorded decision again, with no effect. Exits with 1 if one differs."""
    body = {"snapshot_id": snapshot_id, "live_models": live_models}
    with connect(data) as client, working("Replaying"):
        found = client.call("POST", route("minds", mind, "replays"), body)
    print_json(found) if as_json else _print_replay(found)
    if found["steps"]["diverged"] or found["compatibility"] == "incompatible":
        raise typer.Exit(1)


def _print_replay(found: Json) -> None:
    steps = ", ".join(f"{count:,} {label}" for label, count in found["steps"].items())
    say(f"{found['compatibility']}: {found['events']:,} events. Steps: {steps}.")
    for each in found["differences"]:
        say("  {field} was {recorded}, and is {now}".format_map(each))
    for each in found["approximations"]:
        say("At {seq} the model said: {recorded}".format_map(each))
        say("  It now says: {live}".format_map(each))
    if first := found["first_divergence"]:
        say("First divergence: {type} {event_id} at {seq}, made by {service}".format_map(first))
        rows = (
            [f["field"], *map(printable, (f["recorded"], f["replayed"]))] for f in first["fields"]
        )
        print_table(("field", "recorded", "replayed"), rows)


@app.command()
def export(
    mind: str,
    path: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, MIND.noema.jsonl.")
    ] = None,
    snapshot_id: FromSnapshot = None,
    data: DataFolder = None,
) -> None:
    """Write a mind and its whole history to one file, in plain text."""
    with connect(data) as client, working("Exporting"):
        file = client.download(route("minds", mind, "export"), snapshot_id=snapshot_id)
    exports.checked(file)
    write_private(path := path or Path(f"{mind}.noema.jsonl"), file)
    say(f"Wrote {path} ({len(file):,} bytes).")
    if len(file) > exports.MAX_EXPORT_BYTES:
        say("That is more than an import takes. `noema backup` has no such limit.")


@app.command("import")
def import_(
    path: Annotated[Path, typer.Argument(metavar="FILE")],
    slug: Annotated[str | None, typer.Option("--as", help="A name other than its own.")] = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Make a new mind from an export. It takes no rule, grant or approval from the file."""
    if path.stat().st_size > exports.MAX_EXPORT_BYTES:
        raise NoemaError(f"{path} is over the limit of {exports.MAX_EXPORT_BYTES // 2**20} MiB")
    file = path.read_bytes()
    slug = slug or exports.read_heading(file).mind
    with connect(data) as client, working("Importing"):
        made = client.call("POST", route("minds", slug, "import"), file, wait="settled")
    return print_json(made) if as_json else say(f"{slug} is imported.")
