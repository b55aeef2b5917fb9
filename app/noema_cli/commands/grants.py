"""Letting a mind act without asking, for a while."""

from typing import Annotated

import typer

from noema_cli.arguments import Ended, MindName, Note
from noema_cli.context import Commands, Context
from noema_cli.output import override_warnings, print_error
from noema_core.api import models

app = Commands("grant", "Give and revoke grants, and answer requests for them.")

ExpiresIn = Annotated[str, typer.Option(help="How long it lasts, at most 7d.")]
Count = Annotated[int | None, typer.Option(help="How many actions. Without it, any number.")]
_GRANT = ("id", "status", "capability", "target", "used", "count", "expires_at", "given_by")
_REQUEST = ("id", "status", "capability", "target", "reason", "expires_at", "grant_id", "note")


@app.define("noema grant create atlas service.restart 'web-*' --count 3", may_queue=True)
def create(
    ctx: Context,
    mind: MindName,
    capability: str,
    target: Annotated[str, typer.Argument(help="A glob.")],
    expires_in: ExpiresIn = "1h",
    count: Count = None,
) -> None:
    """Turn ASK into ALLOW for one capability. A DENY or a commitment still holds."""
    given = ctx.client.grant(mind, capability, target, expires_in=expires_in, count=count)
    ctx.show(given, _GRANT)
    for warning in override_warnings(given.overrides):
        print_error(f"warning: {warning}")


@app.define("noema grant list atlas --all", name="list")
def list_grants(ctx: Context, mind: MindName, ended: Ended = False) -> None:
    """List a mind's grants."""
    found = ctx.client.grants(mind, status=None if ended else "active")
    ctx.show(found, _GRANT, if_none="There is none. `noema grant create` gives one.")


@app.define("noema grant revoke atlas ID")
def revoke(ctx: Context, mind: MindName, id: str) -> None:
    """End a grant, and stop the actions that it authorised and that have not started."""
    ctx.show(ctx.client.revoke_grant(mind, id), _GRANT)


@app.define("noema grant requests atlas")
def requests(ctx: Context, mind: MindName, ended: Ended = False) -> None:
    """List the grants that a mind has asked for."""
    filters = {"status": None if ended else "pending"}
    found = ctx.client.records(mind, models.CapabilityRequest, filters)
    ctx.show(found, _REQUEST, if_none="None is pending.")


@app.define("noema grant approve atlas ID --expires-in 30m --count 1")
def approve(
    ctx: Context,
    mind: MindName,
    id: str,
    expires_in: ExpiresIn = "1h",
    count: Count = None,
    note: Note = None,
) -> None:
    """Give the grant that a mind has asked for."""
    answered = ctx.client.grant_request(mind, id, expires_in=expires_in, count=count, note=note)
    ctx.show(answered, _REQUEST)


@app.define('noema grant deny atlas ID --note "Ask each time."')
def deny(ctx: Context, mind: MindName, id: str, note: Note = None) -> None:
    """Refuse the grant that a mind has asked for."""
    ctx.show(ctx.client.deny_request(mind, id, note=note), _REQUEST)
