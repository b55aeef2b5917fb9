"""What the commands that list incidents, outages and proposals have in common."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from noema_app.terminal import say
from noema_cli.context import Context
from noema_cli.output import mind_label, print_table
from noema_core.api import models
from noema_core.client import Client
from noema_core.client.paths import under

Listed = TypeVar("Listed", models.Incident, models.Outage, models.Proposal)


def fetch(
    client: Client, resource: models.Resource[models.M], mind: str | None, *, ended: bool
) -> list[models.M]:
    """Those of one mind, or of all."""
    path = under(mind, resource.name) if mind else f"/{resource.name}"
    statuses: Iterable[str | None] = [None] if ended else resource.live_statuses
    items = (each for status in statuses for each in client.items(path, status=status))
    return [*map(resource.model.model_validate, items)]


def print_list(
    ctx: Context,
    command: str,
    found: Sequence[Listed],
    row: Callable[[Listed], dict[str, object]],
    mind: str | None,
) -> None:
    if ctx.as_json or not found:
        return ctx.report(found, "None is open.")
    rows = [({} if mind else {"mind": mind_label(each)}) | row(each) for each in found]
    if mind and found[0].mind_origin:
        say(f"{mind_label(found[0])}:")
    print_table(list(rows[0]), (list(each.values()) for each in rows))
    return say(f"`noema {command} {mind or 'MIND'} ID` shows one whole.")
