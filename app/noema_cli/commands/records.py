"""Reading what a mind did, and why."""

from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import MindAndId, MindName, split_mind_and_id
from noema_cli.context import Commands, Context
from noema_cli.output import print_json, print_why
from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.errors import NoemaError
from noema_core.base.values import parse_duration
from noema_core.client import Client, errors
from noema_core.domain.alerts.facts import roughly

app = Commands()


def _originals_first(client: Client) -> list[str]:
    """Forks come last: they share their parent's ids, but lack what happened to those since."""
    minds = sorted(client.minds(), key=lambda each: (each.origin is not None, each.created_at))
    return [each.mind for each in minds]


@app.define("noema why ID", "noema why atlas ID --json")
def why(ctx: Context, which: MindAndId) -> None:
    """Explain a record or an event from the log alone."""
    mind, id = split_mind_and_id(which)
    for name in [mind] if mind else _originals_first(ctx.client):
        try:
            answer = ctx.client.why(name, id)
        except errors.NotFound:
            if mind:
                raise
        else:
            return print_json(answer) if ctx.as_json else print_why(answer)
    raise NoemaError(f"no mind has a record or event with the id {id}")


@app.define("noema beliefs atlas --subject pump")
def beliefs(
    ctx: Context,
    mind: MindName,
    subject: Annotated[str | None, typer.Option(help="Only beliefs with this subject.")] = None,
    about: Annotated[str | None, typer.Option(help="Only beliefs that mention this.")] = None,
    status: Annotated[str | None, typer.Option(help="Such as likely or contested.")] = None,
) -> None:
    """List what a mind believes."""
    found = list(ctx.client.beliefs(mind, subject=subject, about=about, status=status))
    rows = ((each.id, each.status, f"{each.score:.2f}", each.proposition) for each in found)
    if_none = f"{mind} has no such belief. `noema say` tells it something."
    ctx.tabulate(found, ("id", "status", "score", "belief"), rows, if_none)


@app.define("noema map atlas", "noema map atlas --target database", name="map")
def show_map(
    ctx: Context,
    mind: MindName,
    subject: Annotated[str | None, typer.Option(help="Only what this subject needs.")] = None,
    target: Annotated[str | None, typer.Option(help="Only what needs this subject.")] = None,
) -> None:
    """List what depends on what, and how the mind knows."""
    found = list(ctx.client.map(mind, subject=subject, target=target))
    rows = (
        (
            each.id,
            _edge_in_words(each),
            ", ".join(source.name for source in each.sources),
            roughly(max(wall_clock() - each.seen_at, timedelta())),
            f"{each.score:.2f}",
            "yes" if each.trusted else "no",
        )
        for each in sorted(found, key=_edge_in_words)
    )
    if_none = f"{mind} knows no such dependency. State some under `dependencies` in its file."
    ctx.tabulate(found, ("id", "edge", "sources", "age", "score", "trusted"), rows, if_none)


def _edge_in_words(edge: models.MapEdge) -> str:
    subject = "/".join(filter(None, (edge.cluster, edge.subject_namespace, edge.subject)))
    target = "/".join(filter(None, (edge.target_namespace, edge.target)))
    return f"{subject} {edge.kind.replace('_', ' ')} {target}"


@app.define(
    "noema tail atlas",
    "noema tail atlas --type approval_requested --json",
    "noema tail atlas --since 7d --no-follow",
)
def tail(
    ctx: Context,
    mind: MindName,
    since: Annotated[str, typer.Option(help="How far back to begin.")] = "1h",
    event_type: Annotated[str | None, typer.Option("--type", help="Only these events.")] = None,
    follow: Annotated[bool, typer.Option(help="Keep printing new events.")] = True,
) -> None:
    """Print a mind's events as they happen. It reconnects if Noema restarts."""
    start = _ago(since)
    read = ctx.client.subscribe if follow else ctx.client.events
    for event in read(mind, since=start, type=event_type):
        if ctx.as_json:
            print_json(event, indent=None)
        else:
            say(f"{event.at:%H:%M:%S}  {event.id}  {event.type:<22}  {event.summary}")


@app.define('noema search atlas "atlas-db restart" --since 30d')
def search(
    ctx: Context,
    mind: MindName,
    words: str,
    since: Annotated[str, typer.Option(help="How far back to look.")] = "7d",
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 50,
) -> None:
    """List the events whose text has all the words, newest first."""
    found = islice(ctx.client.events(mind, q=words, since=_ago(since), order="newest"), limit)
    ctx.show(found, ("id", "at", "summary"), if_none=f"No event of the last {since} has them.")


def _ago(since: str) -> datetime:
    try:
        return wall_clock() - parse_duration(since)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--since") from None
