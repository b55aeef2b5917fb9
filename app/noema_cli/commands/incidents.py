"""Incidents, and what a person does about one or about a whole outage."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import Ended, IncidentId, MindName, MindOrAll, Note
from noema_cli.context import Commands, Context
from noema_cli.listing import fetch, print_list
from noema_cli.output import print_activity, print_approval, print_incident, print_json
from noema_core import briefing
from noema_core.api import models
from noema_core.base.errors import ALREADY_ACKNOWLEDGED, NoemaError, Unavailable
from noema_core.base.printable import printable
from noema_core.client import Client, errors

app = Commands()

TakeOver = Annotated[
    bool, typer.Option("--take-over", help="Do not ask, if someone else has acknowledged it.")
]


@app.define("noema incidents", "noema incidents atlas --all", "noema incidents atlas ID")
def incidents(
    ctx: Context,
    mind: MindOrAll = None,
    id: Annotated[str | None, typer.Argument(help="Show this incident in full.")] = None,
    ended: Ended = False,
) -> None:
    """List the open incidents, the most severe first, or show one."""
    if mind and id:
        return _show(ctx, ctx.client.record(mind, models.Incident, id))
    found = fetch(ctx.client, models.INCIDENTS, mind, ended=ended)
    found.sort(key=lambda each: (each.status not in briefing.OPEN, briefing.urgency(each)))
    return print_list(ctx, "incidents", found, _row, mind)


def _row(incident: models.Incident) -> dict[str, object]:
    return {
        "id": incident.id,
        "severity": incident.severity,
        "alert": ", ".join(dict.fromkeys(alert.name for alert in incident.alerts)),
        "subject": incident.subject,
        "status": incident.status,
        "opened_at": incident.opened_at,
        "acknowledged_by": incident.acknowledged_by,
        "reason": incident.reason,
    }


def _show(ctx: Context, incident: models.Incident) -> None:
    if ctx.as_json:
        print_json(incident)
        return
    print_incident(incident)
    print_activity(ctx.client.activity(incident.mind, incident.id))
    for approval in ctx.client.approvals(incident.mind, status="pending"):
        if briefing.asked_for(incident, approval):
            say()
            print_approval(approval.model_copy(update={"facts": None}))


def _find(client: Client, mind: str, id: str) -> models.Incident | models.Outage | None:
    """None while volition is away. A command can still be logged then."""
    with suppress(Unavailable):
        with suppress(errors.NotFound):
            return client.record(mind, models.Outage, id)
        return client.record(mind, models.Incident, id)
    return None


def _owner(client: Client, found: models.Incident | models.Outage | None) -> str:
    """An outage that nobody took as a whole is with those who took its incidents."""
    names = [found.acknowledged_by if found else None]
    if isinstance(found, models.Outage) and not found.acknowledged_by:
        members = client.records(found.mind, models.Incident, {"outage_id": found.id})
        names = [each.acknowledged_by for each in members if each.status in briefing.OPEN]
    return ", ".join(dict.fromkeys(filter(None, names))) or "someone else"


def _agrees_to_take(owner: str, as_json: bool) -> bool:
    question = f"It is with {printable(owner)}. Take it over?"
    return not as_json and sys.stdin.isatty() and typer.confirm(question)


@app.define('noema acknowledge atlas ID --note "Looking at it."', may_queue=True)
def acknowledge(
    ctx: Context, mind: MindName, id: IncidentId, note: Note = None, take_over: TakeOver = False
) -> None:
    """Take an incident or an outage, which stops its notices."""
    before = _find(ctx.client, mind, id)
    send = (
        ctx.client.acknowledge_outage
        if isinstance(before, models.Outage)
        else ctx.client.acknowledge
    )
    after = send(mind, id, note=note, take_over=take_over)
    kept = after.finished and before and after.acknowledged_at == before.acknowledged_at
    if kept and _agrees_to_take(_owner(ctx.client, after), ctx.as_json):
        after, kept = send(mind, id, note=note, take_over=True), False
    if isinstance(after, models.Outage):
        what = f"the outage of {briefing.subjects_of(after)}"
    else:
        what = f"the incident of {after.subject}"
    if ctx.as_json:
        print_json(after)
    elif kept:
        owner = _owner(ctx.client, after)
        say(f"Nothing changed. It is with {owner}, and --take-over makes it yours.")
    elif after.finished and after.acknowledged_by:
        say(f"Acknowledged {what}. It is with {after.acknowledged_by}.")
    else:
        say(f"Acknowledged {what}, which is not yet in force.")


def _print_done(ctx: Context, done: models.Activity) -> None:
    ctx.report(done, done.summary)
    if done.kind == "close_deferred" and not ctx.as_json:
        say("It stays open, with no reminders, until its alerts clear and any fix is checked.")


def _send_as_owner(
    ctx: Context, mind: str, id: str, take_over: bool, send: Callable[..., models.Activity]
) -> None:
    """Sends it and, if the person then agrees to take it from its owner, sends it again."""
    try:
        done = send(take_over=take_over)
    except errors.Conflict as refusal:
        if ALREADY_ACKNOWLEDGED not in str(refusal):
            raise
        owner = _owner(ctx.client, _find(ctx.client, mind, id))
        if not _agrees_to_take(owner, ctx.as_json):
            raise NoemaError(f"it is with {owner}, so nothing changed; add --take-over") from None
        done = send(take_over=True)
    _print_done(ctx, done)


@app.define('noema note atlas ID "The disk filled up at 03:10."', may_queue=True)
def note(
    ctx: Context,
    mind: MindName,
    id: IncidentId,
    text: Annotated[str, typer.Argument(help="What you saw or did.")],
) -> None:
    """Add a note to an incident or an outage, even one that has ended."""
    _print_done(ctx, ctx.client.add_note(mind, id, text))


@app.define('noema hand-over atlas ID day-shift --note "Waiting for the vendor."', may_queue=True)
def hand_over(
    ctx: Context,
    mind: MindName,
    id: IncidentId,
    to: Annotated[str, typer.Argument(help="Their name, as their token or sign-in has it.")],
    note: Note = None,
    take_over: TakeOver = False,
) -> None:
    """Give an incident or an outage to someone else."""
    _send_as_owner(ctx, mind, id, take_over, partial(ctx.client.hand_over, mind, id, to, note=note))


@app.define('noema close atlas ID --reason "The disk was replaced."', may_queue=True)
def close(
    ctx: Context,
    mind: MindName,
    id: IncidentId,
    reason: Annotated[str, typer.Option(help="Recorded with your name.")],
    take_over: TakeOver = False,
) -> None:
    """Close an incident or an outage. While its alert fires, this only acknowledges it."""
    _send_as_owner(ctx, mind, id, take_over, partial(ctx.client.close_incident, mind, id, reason))
