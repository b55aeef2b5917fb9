"""Outages, and an operator's corrections to them."""

from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import Ended, MindName, MindOrAll, Note
from noema_cli.context import Commands, Context
from noema_cli.listing import fetch, print_list
from noema_cli.output import print_activity, print_json, print_outage, print_table
from noema_core import briefing
from noema_core.api import models

app = Commands()
changes = Commands("outage", "Split or merge outages, or correct a cause.")

OutageId = Annotated[str, typer.Argument(help="As `noema outages` shows.")]


@app.define("noema outages", "noema outages atlas --all", "noema outages atlas ID")
def outages(
    ctx: Context,
    mind: MindOrAll = None,
    id: Annotated[str | None, typer.Argument(help="Show this outage in full.")] = None,
    ended: Ended = False,
) -> None:
    """List the open outages with their causes, or show one with its incidents."""
    if mind and id:
        return _show(ctx, ctx.client.record(mind, models.Outage, id))
    found = fetch(ctx.client, models.OUTAGES, mind, ended=ended)
    return print_list(ctx, "outages", found, _row, mind)


def _row(outage: models.Outage) -> dict[str, object]:
    return {
        "id": outage.id,
        "status": outage.status,
        "since": outage.since,
        "cause": briefing.cause_of(outage),
        "subjects": briefing.subjects_of(outage),
        "acknowledged_by": outage.acknowledged_by,
    }


def _show(ctx: Context, outage: models.Outage) -> None:
    if ctx.as_json:
        return print_json(outage)
    if not outage.finished:
        say("The change is not yet in force.")
    print_outage(outage)
    print_activity(ctx.client.activity(outage.mind, outage.id))
    members = ctx.client.records(outage.mind, models.Incident, {"outage_id": outage.id})
    rows = [(e.id, e.subject, e.severity, e.status, e.held or e.reason) for e in members]
    if rows:
        say()
        print_table(("incident", "subject", "severity", "status", "reason"), rows)
    return None


@changes.define("noema outage split atlas ID INCIDENT", may_queue=True)
def split(
    ctx: Context,
    mind: MindName,
    id: OutageId,
    incidents: Annotated[list[str], typer.Argument(help="The incidents that do not belong.")],
) -> None:
    """Move incidents to an outage of their own, where the old cause holds nothing back."""
    _show(ctx, ctx.client.split_outage(mind, id, incidents))


@changes.define("noema outage merge atlas ID OTHER", may_queue=True)
def merge(
    ctx: Context,
    mind: MindName,
    id: OutageId,
    other: Annotated[str, typer.Argument(help="The outage that becomes part of it.")],
) -> None:
    """Make two outages one."""
    _show(ctx, ctx.client.merge_outages(mind, id, other))


@changes.define(
    'noema outage cause atlas ID payments --note "Its provider is down."',
    "noema outage cause atlas ID --withdraw",
    may_queue=True,
)
def cause(
    ctx: Context,
    mind: MindName,
    id: OutageId,
    subject: Annotated[str | None, typer.Argument(help="What is really at fault.")] = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="Take back the cause that was named.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Even if the mind knows no subject of that name.")
    ] = False,
    note: Note = None,
) -> None:
    """Correct an outage's cause."""
    if withdraw == bool(subject):
        raise typer.BadParameter("give either a subject or --withdraw")
    _show(ctx, ctx.client.correct_cause(mind, id, subject, note=note, force=force))
