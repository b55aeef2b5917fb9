"""Erasing content for good."""

import shlex
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import MindName
from noema_cli.context import Commands, Context
from noema_cli.output import print_json, spinner
from noema_core.api.models import SuggestedRedaction
from noema_core.base.english import counted

app = Commands()


@app.define('noema redact atlas --actor Mira --reason "She asked." --dry-run')
def redact(
    ctx: Context,
    mind: MindName,
    reason: Annotated[str, typer.Option(help="It is stored, so do not quote the content.")],
    target_id: Annotated[str | None, typer.Option("--id", help="A record or an event.")] = None,
    actor: Annotated[str | None, typer.Option(help="Everything this person sent.")] = None,
    entity: Annotated[str | None, typer.Option(help="Everything that mentions it.")] = None,
    term: Annotated[str | None, typer.Option(help="Everything with these words.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List it, and erase nothing.")] = False,
    preview: Annotated[
        str | None, typer.Option(help="The value that a dry run gave. Erase nothing newer.")
    ] = None,
) -> None:
    """Erase content, and all that was derived from it, from a mind and its forks. It is final."""
    if sum(aim is not None for aim in (target_id, actor, entity, term)) != 1:
        raise typer.BadParameter("give exactly one of --id, --actor, --entity and --term")
    with spinner("Following derivations"):
        found = ctx.client.redact(
            mind,
            reason=reason,
            target_id=target_id,
            actor=actor,
            entity=entity,
            term=term,
            dry_run=dry_run,
            preview=preview,
        )
    if ctx.as_json:
        return print_json(found)
    if found.items:
        ctx.show(found.items, ("mind", "id", "type", "summary"))
    for each in found.untouched:
        where = f" in {each.mind}" if each.mind else ""
        say(f"Not reached: {each.type} {each.id}{where}, since {each.because}.")
    done = "Would erase" if dry_run else "Erased"
    if found.tokens:
        say(f"{done} the name on {found.tokens:,} revoked or expired tokens.")
    if found.samples:
        say(f"{done} the latest sample of {found.samples:,} metric series.")
    if found.status == "running":
        waiting = ", ".join(found.waiting_for) or "the snapshot service"
        if found.waiting_in:
            waiting += f" in {', '.join(found.waiting_in)}"
        return say(f"The redaction is recorded, and will finish by itself. It waits for {waiting}.")
    if found.shared_with:
        others, lose = ", ".join(found.shared_with), "would go" if dry_run else "went"
        say(f"{mind} is a fork. What it shares with {others} {lose} there too.")
    _suggest(found.suggestions)
    line = (
        f"{done} the content of {counted(found.events or 0, 'event')} in {', '.join(found.minds)}"
    )
    say(f"{line}, but not all that holds it." if found.untouched else f"{line}.")
    if found.preview:
        say(f"To erase just this, give --preview {found.preview} in place of --dry-run.")
    return None


def _suggest(suggestions: list[SuggestedRedaction] | None) -> None:
    if suggestions is None:
        say("Other spellings and other minds were not searched. A dry run searches them.")
    for each in suggestions or ():
        option = "--id" if each.kind == "target_id" else f"--{each.kind}"
        command = shlex.join(["noema", "redact", each.mind, option, each.aim])
        say(f"Also held in {counted(each.events, 'event')}: {command}")
