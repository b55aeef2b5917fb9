"""Silences, sources, the report and post-mortems."""

from datetime import UTC, datetime
from typing import Annotated

import typer

from noema_cli.arguments import IncidentId, MindName, MindOrAll
from noema_cli.context import Commands, Context
from noema_core.api.models import HandoverReport
from noema_core.base.clock import wall_clock
from noema_core.base.values import parse_duration
from noema_core.client import Client

app = Commands()

_SILENCE = ("id", "subject", "status", "until", "by", "count", "reason")
_SOURCE = ("id", "sender", "cluster", "status", "watchdogs", "heard_at", "longest_gap")


@app.define(
    "noema silence atlas 'db-*' --for 2h --reason maintenance",
    "noema silence atlas",
    "noema silence atlas --lift ID",
    may_queue=True,
)
def silence(
    ctx: Context,
    mind: MindName,
    subject: Annotated[
        str | None, typer.Argument(help="A glob. Without it, lists silences.")
    ] = None,
    lasts: Annotated[str, typer.Option("--for", help="How long.")] = "1h",
    reason: str = "",
    lift: Annotated[str | None, typer.Option(metavar="ID", help="End a silence early.")] = None,
) -> None:
    """Silence some subjects for a time, or list or lift silences."""
    if lift:
        ctx.show(ctx.client.lift_silence(mind, lift), _SILENCE)
    elif subject:
        ctx.show(ctx.client.silence(mind, subject, expires_in=lasts, reason=reason), _SILENCE)
    else:
        found = ctx.client.silences(mind, status="active")
        ctx.show(found, _SILENCE, if_none="Nothing is silenced.")


@app.define("noema sources atlas", "noema sources atlas --retire ID", may_queue=True)
def sources(
    ctx: Context,
    mind: MindName,
    retire: Annotated[
        str | None, typer.Option(metavar="ID", help="Stop expecting Watchdogs from this source.")
    ] = None,
) -> None:
    """List the sources of Watchdog alerts. One that goes quiet opens an incident."""
    if retire:
        ctx.show(ctx.client.retire_source(mind, retire), _SOURCE)
    else:
        ctx.show(ctx.client.sources(mind), _SOURCE, if_none="No Watchdog has come.")


def _parse_since(since: str) -> datetime:
    try:
        if since[:4].isdigit() and "-" in since:
            moment = datetime.fromisoformat(since)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        return wall_clock() - parse_duration(since)
    except (ValueError, OverflowError):
        message = "give a duration such as 12h, or a time such as 2030-01-07T09:00Z"
        raise typer.BadParameter(message, param_hint="--since") from None


def _all_reports(client: Client, since: datetime) -> list[HandoverReport]:
    """Every mind's report, except sandboxes. A fork's omits the incidents that it inherited."""
    minds = [each for each in client.minds() if not each.is_sandbox]
    reports = [client.report(each.mind, since=since) for each in minds]
    if any(each.origin for each in minds):
        own = {(each["mind"], each["id"]) for each in client.items("/incidents")}
        for report in reports:
            report.incidents = [e for e in report.incidents if (e.mind, e.id) in own]
            kept = {each.id for each in report.incidents}
            report.outages = [e for e in report.outages if not kept.isdisjoint(e.incident_ids)]
    return reports


@app.define("noema report atlas --since 12h > hand-over.md")
def report(
    ctx: Context,
    mind: MindOrAll = None,
    since: Annotated[str, typer.Option(help="A duration, or a time (UTC unless it says).")] = "24h",
) -> None:
    """Write the hand-over as Markdown, starting with what needs a person."""
    from noema_core.writeups.report import markdown

    start = _parse_since(since)
    reports = [ctx.client.report(mind, since=start)] if mind else _all_reports(ctx.client, start)
    ctx.report(reports, (line for each in reports for line in markdown(each)))


@app.define("noema postmortem atlas ID > post-mortem.md")
def postmortem(ctx: Context, mind: MindName, id: IncidentId) -> None:
    """Write one outage as Markdown: its impact, cause, figures and timeline."""
    from noema_core.writeups.postmortem import markdown

    found = ctx.client.postmortem(mind, id)
    ctx.report(found, markdown(found))
