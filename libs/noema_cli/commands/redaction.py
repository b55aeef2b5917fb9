"""Erasing content for good."""

from typing import Annotated

import typer

from noema_cli.connection import DataFolder, connect
from noema_cli.output import AsJson, print_json, print_table, say, working
from noema_core.client import route

app = typer.Typer()


@app.command()
def redact(
    mind: str,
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
    aims = {"target_id": target_id, "actor": actor, "entity": entity, "term": term}
    if sum(aim is not None for aim in aims.values()) != 1:
        raise typer.BadParameter("give exactly one of --id, --actor, --entity and --term")
    body = aims | {"reason": reason, "dry_run": dry_run}
    with connect(data) as client, working("Following derivations"):
        found = client.call("POST", route("minds", mind, "redactions"), body)
    if as_json:
        return print_json(found)
    if found["status"] == "running":
        waiting = ", ".join(found.get("waiting_for", ())) or "the snapshot service"
        return say(f"The redaction is recorded, and will finish by itself. It waits for {waiting}.")
    if fields := ("mind", "id", "type", "summary") if found.get("items") else ():
        print_table(fields, ([each[name] for name in fields] for each in found["items"]))
    for each in found["untouched"]:
        say("Not reached: {type} {id} in {mind}, since {because}.".format_map(each))
    done = "Would erase" if dry_run else "Erased"
    return say(f"{done} the content of {found['events']:,} events in {', '.join(found['minds'])}.")
