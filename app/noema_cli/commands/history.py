"""A mind's past: snapshots, forks, comparison, replay, and the export file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from noema_app.connection import DataFolder, connect
from noema_app.private_files import private_file
from noema_app.terminal import say
from noema_cli.arguments import MindName
from noema_cli.context import Commands, Context
from noema_cli.output import print_json, print_table, spinner
from noema_core.api import models
from noema_core.base.english import counted
from noema_core.base.errors import NoemaError
from noema_core.base.printable import printable

app = Commands()

FromSnapshot = Annotated[
    str | None, typer.Option("--snapshot", metavar="ID", help="As `noema snapshot --list` shows.")
]


@app.define('noema snapshot atlas --label "before the upgrade"', "noema snapshot atlas --list")
def snapshot(
    ctx: Context,
    mind: MindName,
    seq: Annotated[int | None, typer.Option(help="Up to this position in the log.")] = None,
    at: Annotated[str | None, typer.Option(help="Up to a time, as 2026-03-01T12:00Z.")] = None,
    label: str = "",
    listing: Annotated[bool, typer.Option("--list", help="List them, and take none.")] = False,
) -> None:
    """Archive a mind at one position of the log, to read, fork or replay from."""
    with spinner("Reading its history"):
        found = (
            list(ctx.client.records(mind, models.Snapshot))
            if listing
            else ctx.client.take_snapshot(mind, seq=seq, at=at, label=label)
        )
    fields = ("id", "seq", "events", "label", "created_at", "checksum")
    ctx.show(found, fields, if_none=f"There is none. `noema snapshot {mind}` takes one.")


@app.define("noema archive atlas ID -o then.jsonl", "noema archive atlas ID --drop")
def archive(
    mind: MindName,
    snapshot_id: Annotated[str, typer.Argument(metavar="SNAPSHOT")],
    path: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, MIND.snapshot.jsonl.")
    ] = None,
    drop: Annotated[bool, typer.Option("--drop", help="Delete the stored archive.")] = False,
    data: DataFolder = None,
) -> None:
    """Write every service's records at a snapshot to one unencrypted file."""
    with connect(data) as client, spinner("Dropping it" if drop else "Reading it"):
        if drop:
            client.drop_snapshot_archive(mind, snapshot_id)
            return say("The archive is dropped. It is made again from the log if it is read.")
        path = path or Path(f"{mind}.snapshot.jsonl")
        size = _save(client.stream_snapshot_archive(mind, snapshot_id), path, "records")
    return say(f"Wrote {path} ({size:,} bytes).")


def _save(pieces: Iterable[bytes], path: Path, holds: str) -> int:
    """Returns the file's size. It gets its name only once its checksum has been found right."""
    from noema_core.log import exports

    with private_file(path) as file:
        size = sum(map(file.write, pieces))
        file.seek(0)
        exports.checked(file, holds)
    return size


@app.define("noema fork atlas atlas-trial --snapshot ID")
def fork(
    ctx: Context,
    mind: MindName,
    slug: Annotated[str, typer.Argument(metavar="NEW_MIND")],
    snapshot_id: FromSnapshot = None,
) -> None:
    """Start a second mind from a snapshot, or from now, as a sandbox with no authority."""
    with spinner("Folding its history"):
        made = ctx.client.fork(mind, slug, snapshot_id=snapshot_id, wait="settled")
    return print_json(made) if ctx.as_json else _print_new_mind(made, f"is forked from {mind}")


def _print_new_mind(mind: models.Mind, how: str) -> None:
    say(f"{mind.mind} {how}.")
    if mind.is_sandbox:
        say("It is a sandbox: it takes input and answers, but runs nothing and tells nobody.")
        say(f"To make it live, run `noema apply -f FILE` on a file that has `mind: {mind.mind}`.")


@app.define("noema compare atlas atlas-trial", "noema compare atlas --snapshot ID")
def compare(
    ctx: Context,
    mind: MindName,
    other: Annotated[str | None, typer.Argument(help="Without it, the same mind.")] = None,
    snapshot_id: FromSnapshot = None,
    other_id: Annotated[
        str | None, typer.Option("--with-snapshot", metavar="ID", help="For the other side.")
    ] = None,
) -> None:
    """List how two minds or snapshots differ. A side with no snapshot is as it is now."""
    if not (other or snapshot_id or other_id):
        raise typer.BadParameter("give another mind, or --snapshot")
    other = other or mind
    found = ctx.client.compare(mind, other, snapshot_id=snapshot_id, other_snapshot_id=other_id)
    if ctx.as_json:
        return print_json(found)
    sides = [f"{n} at {id}" if id else n for n, id in ((mind, snapshot_id), (other, other_id))]
    for kind in models.COMPARED_KINDS:
        if (records := getattr(found, kind)) and records.items:
            states = ((e.summary, _state(e.mind), _state(e.other)) for e in records.items)
            print_table((kind.removesuffix("s"), *sides), states)
            say(f"{kind.capitalize()} that differ: {records.different}. The same: {records.same}.")
            say()
    if found.items:
        rows = ((each.proposition, _cell(each.mind), _cell(each.other)) for each in found.items)
        print_table(("belief", *sides), rows)
    return say(f"Beliefs that differ: {len(found.items)}. The same: {found.same}.")


def _state(record: models.HeldRecord | None) -> str:
    return record.state if record else "absent"


def _cell(belief: models.HeldBelief | None) -> str:
    return f"{belief.status} {belief.score:.2f}" if belief else "not held"


@app.define("noema replay atlas", "noema replay atlas --snapshot ID --json")
def replay(
    ctx: Context,
    mind: MindName,
    snapshot_id: FromSnapshot = None,
    live_models: Annotated[
        bool, typer.Option("--live-models", help="Send model requests that have changed.")
    ] = False,
) -> None:
    """Re-run every recorded decision, with no side effects. Exits with 1 if one diverges."""
    with spinner("Replaying"):
        found = ctx.client.replay(mind, snapshot_id=snapshot_id, live_models=live_models)
    print_json(found) if ctx.as_json else _print_replay(found)
    # On the same build, only a redaction can have changed the unattributed steps.
    unexplained = found.unattributed and found.compatibility == "different_build"
    if found.steps["diverged"] or unexplained or found.compatibility == "incompatible":
        raise typer.Exit(1)


def _print_replay(found: models.Replay) -> None:
    steps = ", ".join(f"{count:,} {label}" for label, count in found.steps.items())
    say(f"{found.compatibility}: {counted(found.events, 'event')}. Steps: {steps}.")
    if not any(found.steps.values()):
        say("No step was replayed, so nothing was confirmed.")
    if erased := found.steps.get("redacted"):
        say(f"Not confirmed: {counted(erased, 'step')} had read text that has since been erased.")
    for each in found.differences:
        say(f"  {each.field} was {each.recorded}, and is {each.now}")
    for call in found.approximations:
        say(f"At {call.seq} the model said: {call.recorded}")
        say(f"  It now says: {call.live}")
    if found.first_divergence:
        _print_difference("First divergence", found.first_divergence)
    if found.first_older_build:
        say("The older_build steps were decided under an older release's rules, and are no fault.")
        _print_difference("The first older_build step", found.first_older_build)
    if found.first_unattributed:
        say(
            f"Redacted steps that differ with no recorded tie to what was erased: "
            f"{found.unattributed:,}. The cause may be the redaction, or a change in the build."
        )
        _print_difference("The first of those", found.first_unattributed)


def _print_difference(heading: str, first: models.Divergence) -> None:
    say(f"{heading}: {first.type} {first.event_id} at {first.seq}, made by {first.service}")
    rows = ((f.field, printable(f.recorded), printable(f.replayed)) for f in first.fields)
    print_table(("field", "recorded", "replayed"), rows)


@app.define("noema export atlas -o atlas.noema.jsonl")
def export(
    mind: MindName,
    path: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, MIND.noema.jsonl.")
    ] = None,
    snapshot_id: FromSnapshot = None,
    data: DataFolder = None,
) -> None:
    """Write a mind and its whole history to one unencrypted file."""
    from noema_core.log import exports

    with connect(data) as client, spinner("Exporting"):
        path = path or Path(f"{mind}.noema.jsonl")
        size = _save(client.stream_export(mind, snapshot_id=snapshot_id), path, "events")
    say(f"Wrote {path} ({size:,} bytes).")
    if size > exports.MAX_EXPORT_BYTES:
        say("That is more than an import takes. `noema backup` has no such limit.")


@app.define("noema import atlas.noema.jsonl --as atlas-copy", name="import")
def import_(
    ctx: Context,
    path: Annotated[Path, typer.Argument(metavar="FILE")],
    slug: Annotated[str | None, typer.Option("--as", help="Import it under this name.")] = None,
) -> None:
    """Make a new mind from an export, as a sandbox with no authority."""
    from noema_core.log import exports

    if path.stat().st_size > exports.MAX_EXPORT_BYTES:
        raise NoemaError(f"{path} is over the limit of {exports.MAX_EXPORT_BYTES // 2**20} MiB")
    file = path.read_bytes()
    slug = slug or exports.read_heading(file).mind
    with spinner("Importing"):
        made = ctx.client.import_mind(slug, file, wait="settled")
    return print_json(made) if ctx.as_json else _print_new_mind(made, "is imported")
