"""Letting a mind act without asking, for a while."""

from pathlib import Path
from typing import Annotated

import typer

from noema_cli.commands.approvals import Note
from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_table
from noema_core.client import route
from noema_core.values import Json

app = typer.Typer(
    help="Give and revoke grants, and answer requests for them.", no_args_is_help=True
)

ExpiresIn = Annotated[str, typer.Option(help="At most 7d.")]
Count = Annotated[int | None, typer.Option(help="How many actions. Without it, any number.")]
Ended = Annotated[bool, typer.Option("--all", help="Also those that have ended.")]
_GRANT = ("id", "status", "capability", "target", "used", "count", "expires_at", "given_by")
_REQUEST = ("id", "status", "capability", "target", "reason", "expires_at", "grant_id", "note")


def _show(fields: tuple[str, ...], shown: Json | list[Json], as_json: bool) -> None:
    if as_json:
        return print_json(shown)
    records = shown if isinstance(shown, list) else [shown]
    return print_table(fields, ([record.get(name) for name in fields] for record in records))


@app.command()
def create(
    mind: str,
    capability: str,
    target: Annotated[str, typer.Argument(help="A glob.")],
    expires_in: ExpiresIn = "1h",
    count: Count = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Turn ASK into ALLOW for one capability. A DENY or a commitment still holds."""
    grant = {"capability": capability, "target": target, "expires_in": expires_in, "count": count}
    with connect(data) as client:
        _show(_GRANT, client.call("POST", route("minds", mind, "grants"), grant), as_json)


@app.command("list")
def list_grants(
    mind: str, ended: Ended = False, as_json: AsJson = False, data: DataFolder = None
) -> None:
    """List a mind's grants."""
    with connect(data) as client:
        found = client.items(route("minds", mind, "grants"), status=None if ended else "active")
        _show(_GRANT, list(found), as_json)


@app.command()
def revoke(mind: str, id: str, as_json: AsJson = False, data: DataFolder = None) -> None:
    """End a grant, and stop what rests on it and has not started."""
    with connect(data) as client:
        _show(_GRANT, client.call("DELETE", route("minds", mind, "grants", id)), as_json)


@app.command()
def requests(
    mind: str, ended: Ended = False, as_json: AsJson = False, data: DataFolder = None
) -> None:
    """List the grants that a mind has asked for."""
    with connect(data) as client:
        path = route("minds", mind, "capability-requests")
        _show(_REQUEST, list(client.items(path, status=None if ended else "pending")), as_json)


@app.command()
def approve(
    mind: str,
    id: str,
    expires_in: ExpiresIn = "1h",
    count: Count = None,
    note: Note = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Give the grant that a mind has asked for."""
    answer = {"expires_in": expires_in, "count": count, "note": note}
    _show(_REQUEST, _answer(mind, id, "grant", answer, data), as_json)


@app.command()
def deny(
    mind: str, id: str, note: Note = None, as_json: AsJson = False, data: DataFolder = None
) -> None:
    """Refuse the grant that a mind has asked for."""
    _show(_REQUEST, _answer(mind, id, "deny", {"note": note}, data), as_json)


def _answer(mind: str, id: str, verdict: str, answer: Json, data: Path | None) -> Json:
    with connect(data) as client:
        return client.call("POST", route("minds", mind, "capability-requests", id, verdict), answer)
