"""Reading what a mind did, and why."""

import time
from contextlib import suppress
from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_why, say
from noema_core.client import route
from noema_core.clock import wall_clock
from noema_core.errors import NoemaError, Refusal, Unavailable
from noema_core.values import parse_duration

app = typer.Typer()

MindAndId = Annotated[list[str], typer.Argument(metavar="[MIND] ID", show_default=False)]
_POLL_S = 0.3


def split_mind_and_id(which: list[str]) -> tuple[str | None, str]:
    if len(which) > 2:
        raise typer.BadParameter("give an id, or a mind and an id")
    return which[0] if which[1:] else None, which[-1]


@app.command()
def why(which: MindAndId, as_json: AsJson = False, data: DataFolder = None) -> None:
    """Explain a record or an event from the log alone."""
    mind, id = split_mind_and_id(which)
    with connect(data) as client:
        for name in [mind] if mind else (each["mind"] for each in client.items("/minds")):
            try:
                answer = client.call("GET", route("minds", name, "why", id))
            except Refusal as refusal:
                if mind or refusal.status != 404:
                    raise
            else:
                return print_json(answer) if as_json else print_why(answer)
    raise NoemaError(f"no mind has a record or event with the id {id}")


@app.command()
def tail(
    mind: str,
    since: Annotated[str, typer.Option(help="How far back to begin.")] = "1h",
    event_type: Annotated[str | None, typer.Option("--type", help="Only these events.")] = None,
    follow: Annotated[bool, typer.Option(help="Go on printing new events.")] = True,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Print a mind's events as they happen."""
    try:
        query = {"since": (wall_clock() - parse_duration(since)).isoformat(), "type": event_type}
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--since") from None
    after = None

    def print_new() -> None:
        nonlocal after
        for event in client.items(route("minds", mind, "events"), after, **query):
            after = str(event["seq"])
            if as_json:
                print_json(event, indent=None)
            else:
                say(f"{event['at'][11:19]}  {event['id']}  {event['type']:<22}  {event['summary']}")

    with connect(data) as client:
        print_new()
        while follow:
            time.sleep(_POLL_S)
            # It rides out a restart.
            with suppress(Unavailable):
                print_new()
