"""What needs a person now."""

from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import MindOrAll
from noema_cli.context import Commands, Context
from noema_cli.output import print_json, print_table
from noema_core import briefing
from noema_core.api import models

app = Commands()


@app.define("noema inbox", "noema inbox atlas --state approval", "noema inbox --search cluster=eu")
def inbox(
    ctx: Context,
    mind: MindOrAll = None,
    search: Annotated[str | None, typer.Option(help="Words that must all occur.")] = None,
    state: Annotated[
        str | None,
        typer.Option(help="approval, escalated, grant_request, proposal, taken or working."),
    ] = None,
    severity: Annotated[str | None, typer.Option(help="Such as critical or warning.")] = None,
    after: Annotated[str | None, typer.Option(help="Leave out this many.")] = None,
) -> None:
    """List what needs a person, the most urgent first, and then what is in hand."""
    found = ctx.client.inbox(mind or None, q=search, state=state, severity=severity, after=after)
    if ctx.as_json:
        return print_json(found)
    say(briefing.standing(found))
    for line in briefing.cautions(found):
        say(line)
    if found.items:
        print_table(("id", "mind", "severity", "state", "what", "next"), map(_row, found.items))
    elif search or state or severity:
        say("None matches.")
    return (
        say(f"For more of the {found.total:,}, add --after {found.next}.") if found.next else None
    )


def _row(item: models.InboxItem) -> tuple[str, ...]:
    where = briefing.whereabouts(item.incidents[0].alerts) if item.incidents else ""
    more = f" ({item.incident_count} incidents)" * (item.incident_count > 1)
    what = item.title + f" [{where}]" * bool(where) + more
    return item.id, item.mind, item.severity, item.state, what, _next_step(item)


def _next_step(item: models.InboxItem) -> str:
    if item.approvals:
        asked = item.approvals[0]
        alike = f", and {item.alike} alike" * bool(item.alike)
        return f"noema approve {asked.id} ({briefing.action_of(asked)}{alike})"
    return {
        "escalated": f"noema acknowledge {item.mind} {item.id}",
        "grant_request": f"noema grant requests {item.mind}",
        "proposal": f"noema proposals {item.mind} {item.id}",
    }.get(item.state, "")
