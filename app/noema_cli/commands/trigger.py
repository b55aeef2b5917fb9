"""Trying a mind out by hand: raising an alert, and asking for an action."""

from contextlib import suppress
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import PARAMETER, MindName, read_parameters
from noema_cli.context import Commands, Context
from noema_cli.output import print_approval, print_json, spinner
from noema_core.api import models
from noema_core.base.errors import NoemaError
from noema_core.base.storable import storable
from noema_core.client import Client, errors

app = Commands()


@app.define(
    "noema alert atlas WorkerUnhealthy service=atlas-worker",
    "noema alert atlas DiskFull severity=critical -a 'summary=/var is 97% full'",
    "noema alert atlas WorkerUnhealthy service=atlas-worker --resolved",
)
def alert(
    ctx: Context,
    mind: MindName,
    name: Annotated[str, typer.Argument(help="The alert's name.")],
    labels: Annotated[
        list[str] | None, typer.Argument(metavar="LABEL=VALUE", help="Such as its service.")
    ] = None,
    annotations: Annotated[
        list[str] | None,
        typer.Option(
            "--annotation", "-a", metavar="NAME=TEXT", help="Such as summary or runbook_url."
        ),
    ] = None,
    resolved: Annotated[bool, typer.Option("--resolved", help="It has stopped firing.")] = False,
) -> None:
    """Send an alert, as Alertmanager would.

    It fires until it is sent again, with the same labels and --resolved. The mind acts on it as on
    any other. Any approval that it then asks for is printed.
    """
    sent = {
        "status": "resolved" if resolved else "firing",
        "labels": _read_pairs(labels, "LABEL=VALUE") | {"alertname": name},
        "annotations": _read_pairs(annotations, "--annotation NAME=TEXT"),
    }
    webhook = storable({"alerts": [sent]}, lenient=True)
    with spinner(f"{mind} is at work"):
        earlier = {each.id for each in ctx.client.approvals(mind, status="pending")}
        (receipt,) = ctx.client.ingest(mind, "alertmanager", webhook, wait="settled").items
        pending = list(ctx.client.approvals(mind, status="pending"))
    if ctx.as_json:
        print_json(receipt)
        return
    say(f"Received as {receipt.observation_id}. See `noema incidents {mind} --all`.")
    for approval in pending:
        if approval.id not in earlier:
            print_approval(approval)


def _read_pairs(written: list[str] | None, form: str) -> dict[str, str]:
    pairs = [each.partition("=") for each in written or ()]
    if not all(name and value for name, _, value in pairs):
        raise typer.BadParameter(f"write {form}")
    return {name: value for name, _, value in pairs}


@app.define("noema capabilities")
def capabilities(ctx: Context) -> None:
    """List what the executor can do, with its plug-ins and MCP tools."""
    fields = ("name", "access", "risk", "default_effect", "description")
    found = ctx.client.capabilities()
    ctx.show(found, fields, if_none="The executor has yet to start.")


@app.define(
    "noema invoke atlas service.status service=atlas-worker",
    "noema invoke atlas logs.query service=atlas-worker limit:=20",
)
def invoke(
    ctx: Context,
    mind: MindName,
    capability: Annotated[str, typer.Argument(help="As `noema capabilities` shows.")],
    parameters: Annotated[
        list[str] | None, typer.Argument(metavar=PARAMETER, help="Its parameters.")
    ] = None,
) -> None:
    """Request one action, subject to policy.

    It exits with 1 if the action is denied or does not succeed.
    """
    given = read_parameters(parameters or [])
    with spinner(f"{mind} is at work"):
        asked = ctx.client.invoke(mind, capability, given, wait="settled")
        execution = _execution(ctx.client, mind, asked)
        approval = asked.approval_id and ctx.client.record(mind, models.Approval, asked.approval_id)
    if ctx.as_json:
        print_json(asked.as_json() | {"execution": execution})
    if asked.effect == "DENY":
        raise NoemaError(f"policy denies it ({asked.rule})")
    if execution and execution.status in ("failed", "outcome_unknown"):
        raise NoemaError(f"{execution.id} {execution.status}: {execution.error}")
    if ctx.as_json:
        return
    if approval:
        print_approval(approval)
    elif execution and execution.status == "executed":
        print_json(execution.output)
    else:
        say(f"Received as {asked.id}, with no result yet. See `noema executions {mind}`.")


def _execution(client: Client, mind: str, asked: models.Invocation) -> models.Execution | None:
    # One that is not found is authorised, and has not begun.
    with suppress(errors.NotFound):
        if asked.execution_id:
            return client.record(mind, models.Execution, asked.execution_id)
    return None
