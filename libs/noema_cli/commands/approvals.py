"""Seeing and deciding what minds ask for."""

from typing import Annotated

import typer

from noema_cli.arguments import (
    PARAMETER,
    Ended,
    MindAndApproval,
    MindOrAll,
    Note,
    read_parameters,
    split_mind_and_id,
)
from noema_cli.connection import DataFolder, connect
from noema_cli.help import examples
from noema_cli.output import (
    AsJson,
    complain,
    print_approval,
    print_json,
    say,
    working,
)
from noema_core.client import Client, models
from noema_core.errors import NoemaError

app = typer.Typer()

Hash = Annotated[
    str | None, typer.Option("--hash", help="Decide only if the parameters have this hash.")
]


@app.command(epilog=examples("noema approvals", "noema approvals atlas --all --json"))
def approvals(
    mind: MindOrAll = None, ended: Ended = False, as_json: AsJson = False, data: DataFolder = None
) -> None:
    """List what awaits a decision."""
    with connect(data) as client:
        found = list(client.approvals(mind or None, status=None if ended else "pending"))
    if as_json:
        return print_json(found)
    for approval in found:
        print_approval(approval)
    pending = any(each.status == "pending" for each in found)
    return say(
        "Decide with `noema approve ID` or `noema deny ID`." if pending else "None is pending."
    )


@app.command(
    epilog=examples(
        "noema approve ID --wait",
        'noema approve ID --set service=atlas-worker-2 --note "The other one."',
    )
)
def approve(
    which: MindAndApproval,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar=PARAMETER, help="Change a parameter first."),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Return once it has run and been verified.")
    ] = False,
    note: Note = None,
    parameters_hash: Hash = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Let an action run, once, with exactly the parameters shown."""
    changes = read_parameters(settings or [], "--set")
    with connect(data) as client, working("Approving"):
        asked = _find(client, which)
        decided = client.approve(
            asked.mind,
            asked.id,
            parameters_hash or asked.parameters_hash,
            note=note,
            parameters=asked.parameters | changes if changes else None,
            wait="settled" if wait else None,
        )
    print_json(decided) if as_json else print_approval(decided)
    if wait and not decided.finished:
        complain(f"warning: {asked.mind} is still at work")


@app.command(epilog=examples('noema deny ID --note "Not during the sale."'))
def deny(
    which: MindAndApproval,
    note: Note = None,
    parameters_hash: Hash = None,
    as_json: AsJson = False,
    data: DataFolder = None,
) -> None:
    """Refuse an action."""
    with connect(data) as client:
        asked = _find(client, which)
        shown_hash = parameters_hash or asked.parameters_hash
        decided = client.deny(asked.mind, asked.id, shown_hash, note=note)
    print_json(decided) if as_json else print_approval(decided)


def _find(client: Client, which: list[str]) -> models.Approval:
    mind, id = split_mind_and_id(which)
    if mind:
        return client.record(mind, models.Approval, id)
    pending = {each.id: each for each in client.approvals(status="pending")}
    if id not in pending:
        raise NoemaError(f"no approval {id} is pending; see `noema approvals --all`")
    return pending[id]
