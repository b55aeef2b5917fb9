"""Erasing content for good."""

from typing import Annotated

import typer

from noema_cli.arguments import MindName
from noema_cli.connection import DataFolder, connect
from noema_cli.help import examples
from noema_cli.output import AsJson, print_json, say, show, working

app = typer.Typer()


@app.command(epilog=examples('noema redact atlas --actor Mira --reason "She asked." --dry-run'))
def redact(
    mind: MindName,
    reason: Annotated[str, typer.Option(help="It is kept, so leave the content out of it.")],
    target_id: Annotated[str | None, typer.Option("--id", help="A record or an event.")] = None,
    actor: Annotated[str | None, typer.Option(help="All that this person sent.")] = None,
    entity: Annotated[str | None, typer.Option(help="All that mentions it.")] = None,
    term: Annotated[str | None, typer.Option(help="All that holds these words.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Erase content, and all that was derived from it, from a mind and its forks. It is final."""
    if sum(aim is not None for aim in (target_id, actor, entity, term)) != 1:
        raise typer.BadParameter("give exactly one of --id, --actor, --entity and --term")
    with connect(data) as client, working("Following derivations"):
        found = client.redact(
            mind,
            reason=reason,
            target_id=target_id,
            actor=actor,
            entity=entity,
            term=term,
            dry_run=dry_run,
        )
    if as_json:
        return print_json(found)
    if found.items:
        show(found.items, ("mind", "id", "type", "summary"), as_json)
    for each in found.untouched:
        where = f" in {each.mind}" if each.mind else ""
        say(f"Not reached: {each.type} {each.id}{where}, since {each.because}.")
    done = "Would erase" if dry_run else "Erased"
    if found.tokens:
        say(f"{done} the name on {found.tokens:,} revoked or expired tokens.")
    if found.status == "running":
        waiting = ", ".join(found.waiting_for) or "the snapshot service"
        if found.waiting_in:
            waiting += f" in {', '.join(found.waiting_in)}"
        return say(f"The redaction is recorded, and will finish by itself. It waits for {waiting}.")
    return say(f"{done} the content of {found.events:,} events in {', '.join(found.minds)}.")
