"""Incidents, silences and the hand-over."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_table, say
from noema_core.client import route
from noema_core.clock import wall_clock
from noema_core.values import parse_duration

app = typer.Typer()


@app.command()
def incidents(
    mind: str,
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """List a mind's open incidents."""
    statuses = [None] if ended else ["escalated", "open"]
    with connect(data) as client:
        path = route("minds", mind, "incidents")
        found = [each for status in statuses for each in client.items(path, status=status)]
    if as_json:
        return print_json(found)
    fields = ("id", "subject", "status", "opened_at", "acknowledged_by", "reason")
    return print_table(fields, ([incident[name] for name in fields] for incident in found))


@app.command()
def acknowledge(mind: str, id: str, note: str = "", data: DataFolder = None) -> None:
    """Take an incident over, which stops its notices."""
    with connect(data) as client:
        path = route("minds", mind, "incidents", id, "acknowledge")
        incident = client.call("POST", path, {"note": note})
    say(f"Acknowledged the incident of {incident['subject']}.")


@app.command()
def silence(
    mind: str,
    subject: Annotated[
        str | None, typer.Argument(help="A glob. Without it, lists silences.")
    ] = None,
    lasts: Annotated[str, typer.Option("--for", help="How long.")] = "1h",
    reason: str = "",
    lift: Annotated[str | None, typer.Option(metavar="ID", help="End a silence early.")] = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Have a mind leave some subjects alone for a time."""
    with connect(data) as client:
        path = route("minds", mind, "silences")
        if lift:
            found = [client.call("DELETE", path + route(lift))]
        elif subject:
            found = [
                client.call(
                    "POST", path, {"subject": subject, "expires_in": lasts, "reason": reason}
                )
            ]
        else:
            found = list(client.items(path, status="active"))
    if as_json:
        return print_json(found[0] if lift or subject else found)
    fields = ("id", "subject", "status", "until", "by", "count", "reason")
    return print_table(fields, ([each.get(name) for name in fields] for each in found))


def _moment(since: str) -> datetime:
    try:
        if since[:4].isdigit() and "-" in since:
            moment = datetime.fromisoformat(since)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return wall_clock() - parse_duration(since)
    except ValueError:
        message = "give a duration such as 12h, or a time such as 2030-01-07T09:00Z"
        raise typer.BadParameter(message, param_hint="--since") from None


@app.command()
def report(
    mind: Annotated[str | None, typer.Argument(help="Without it, all minds.")] = None,
    since: Annotated[str, typer.Option(help="A duration, or a time (UTC unless it says).")] = "24h",
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Write the hand-over or post-mortem as Markdown."""
    from noema_cli.reporting import gather, markdown

    start = _moment(since)
    with connect(data) as client:
        names = [mind] if mind else [each["mind"] for each in client.items("/minds")]
        reports = [gather(client, name, start) for name in names]
    if as_json:
        return print_json(reports)
    for each in reports:
        for line in markdown(each):
            say(line)
    return None
