"""Who may call the API."""

from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_table, say
from noema_core.client import route

app = typer.Typer(help="Make, list and revoke tokens.", no_args_is_help=True)


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="The person or source that it belongs to.")],
    role: Annotated[str, typer.Option(help="viewer, user, source, operator or admin.")],
    mind: Annotated[list[str] | None, typer.Option(help="Limit it to these minds.")] = None,
    relay: Annotated[bool, typer.Option("--relay", help="Let it speak for others.")] = False,
    expires_in: str = "90d",
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Make a token. It is shown this once."""
    asked = {"name": name, "role": role, "minds": mind, "relay": relay, "expires_in": expires_in}
    with connect(data) as client:
        made = client.call("POST", "/tokens", asked)
    return print_json(made) if as_json else say(made["token"])


@app.command("list")
def list_tokens(as_json: AsJson = False, data: DataFolder = None) -> None:
    """List the tokens that have been made."""
    with connect(data) as client:
        found = list(client.items("/tokens"))
    if as_json:
        return print_json(found)
    fields = ("id", "name", "role", "minds", "expires_at", "revoked_at")
    return print_table(fields, ([token[name] for name in fields] for token in found))


@app.command()
def revoke(id: str, data: DataFolder = None) -> None:
    """Revoke a token by its id."""
    with connect(data) as client:
        revoked = client.call("DELETE", route("tokens", id))
    say(f"Revoked a token of {revoked['name']}.")
