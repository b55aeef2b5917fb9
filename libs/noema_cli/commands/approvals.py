"""Seeing and deciding what minds ask for."""

from pathlib import Path
from typing import Annotated

import orjson
import typer

from noema_cli.commands.records import MindAndId, split_mind_and_id
from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_approval, print_json, say
from noema_core.client import route
from noema_core.errors import NoemaError
from noema_core.storable import storable
from noema_core.values import Json

app = typer.Typer()

Note = Annotated[str | None, typer.Option(help="Kept with the decision.")]
Hash = Annotated[
    str | None, typer.Option("--hash", help="Decide only if the parameters have this hash.")
]


@app.command()
def approvals(
    mind: Annotated[str | None, typer.Argument(help="Without it, all minds.")] = None,
    decided: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """List what awaits a decision."""
    with connect(data) as client:
        path = route("minds", mind, "approvals") if mind else "/approvals"
        found = list(client.items(path, status=None if decided else "pending"))
    if as_json:
        return print_json(found)
    for approval in found:
        print_approval(approval)
    return say(
        "Decide with `noema approve ID` or `noema deny ID`." if found else "None is pending."
    )


@app.command()
def approve(
    which: MindAndId,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=TEXT|NAME:=JSON", help="Change a parameter first."),
    ] = None,
    note: Note = None,
    parameters_hash: Hash = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Let an action run, once, with exactly the parameters shown."""
    _decide("approve", which, note, parameters_hash, as_json, data, _read_changes(changes or []))


def _read_changes(settings: list[str]) -> Json:
    changes = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not name or not equals:
            raise typer.BadParameter("write NAME=TEXT or NAME:=JSON", param_hint="--set")
        try:
            changes[name.removesuffix(":")] = orjson.loads(text) if name.endswith(":") else text
        except orjson.JSONDecodeError:
            raise typer.BadParameter(
                f"what follows {name}= is not JSON", param_hint="--set"
            ) from None
    return dict(storable(changes, lenient=True))


@app.command()
def deny(
    which: MindAndId,
    note: Note = None,
    parameters_hash: Hash = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Refuse an action."""
    _decide("deny", which, note, parameters_hash, as_json, data)


def _decide(
    verdict: str,
    which: list[str],
    note: str | None,
    parameters_hash: str | None,
    as_json: bool,
    data: Path | None,
    changes: Json | None = None,
) -> None:
    mind, id = split_mind_and_id(which)
    with connect(data) as client:
        if mind:
            approval = client.call("GET", route("minds", mind, "approvals", id))
        else:
            pending = {each["id"]: each for each in client.items("/approvals", status="pending")}
            if id not in pending:
                raise NoemaError(f"no approval {id} is pending; see `noema approvals --all`")
            approval = pending[id]
        answer = {"parameters_hash": parameters_hash or approval["parameters_hash"], "note": note}
        if changes:
            answer["parameters"] = approval["parameters"] | changes
        path = route("minds", approval["mind"], "approvals", id, verdict)
        decided = client.call("POST", path, answer)
    if as_json:
        print_json(decided)
    else:
        print_approval(decided)
