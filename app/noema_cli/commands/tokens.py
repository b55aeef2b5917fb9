"""Who may call the API."""

from typing import Annotated

import typer

from noema_cli.context import Commands, Context

app = Commands("token", "Make, list and revoke tokens.")


@app.define(
    "noema token create alertmanager --role source",
    "noema token create Dana --role operator --mind atlas --expires-in 30d",
)
def create(
    ctx: Context,
    name: Annotated[str, typer.Argument(help="The person or source that it belongs to.")],
    role: Annotated[str, typer.Option(help="viewer, user, source, operator or admin.")],
    mind: Annotated[list[str] | None, typer.Option(help="Limit it to these minds.")] = None,
    relay: Annotated[bool, typer.Option("--relay", help="Let it name another actor.")] = False,
    expires_in: Annotated[
        str | None, typer.Option(help="Such as 30d. By default 90d, and for a source never.")
    ] = None,
) -> None:
    """Make a token. It is shown only once."""
    made = ctx.client.create_token(name, role, minds=mind, relay=relay, expires_in=expires_in)
    ctx.report(made, made.token)


@app.define("noema token list", name="list")
def list_tokens(ctx: Context) -> None:
    """List the tokens that have been made."""
    fields = ("id", "name", "role", "minds", "expires_at", "revoked_at")
    ctx.show(ctx.client.tokens(), fields, if_none="There is none. See `noema token create`.")


@app.define("noema token revoke ID")
def revoke(
    ctx: Context, id: Annotated[str, typer.Argument(help="As `noema token list` shows.")]
) -> None:
    """Revoke a token by its id."""
    revoked = ctx.client.revoke_token(id)
    ctx.report(revoked, f"Revoked a token of {revoked.name}.")
