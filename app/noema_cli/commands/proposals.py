"""What minds propose to do without asking, and an operator's answer."""

from pathlib import Path
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.arguments import Ended, MindName, MindOrAll, Note
from noema_cli.context import Commands, Context
from noema_cli.listing import fetch, print_list
from noema_cli.output import mind_label, print_field, print_fields, print_json, print_table, spinner
from noema_core.api import models
from noema_core.base.english import counted

app = Commands()
answers = Commands("proposal", "Adopt or dismiss a mind's proposal.")

ProposalId = Annotated[str, typer.Argument(help="As `noema proposals` shows.")]
MindFilePath = Annotated[
    Path | None,
    typer.Option(
        "--file",
        "-f",
        dir_okay=False,
        help="Print the change as a patch to this mind file. The file is not changed.",
    ),
]


@app.define("noema proposals", "noema proposals atlas --all", "noema proposals atlas ID")
def proposals(
    ctx: Context,
    mind: MindOrAll = None,
    id: Annotated[str | None, typer.Argument(help="Show this proposal, with its proof.")] = None,
    ended: Ended = False,
) -> None:
    """List what minds propose to do without asking, or show one with its proof."""
    if mind and id:
        return _show(ctx, ctx.client.record(mind, models.Proposal, id))
    found = fetch(ctx.client, models.PROPOSALS, mind, ended=ended)
    return print_list(ctx, "proposals", found, _row, mind)


def _row(proposal: models.Proposal) -> dict[str, object]:
    return {
        "id": proposal.id,
        "status": proposal.status,
        "action": f"{proposal.capability} on {proposal.target}",
        "alert": proposal.alert,
        "helped": len(proposal.grounds),
    }


def _begin(paragraph: str) -> None:
    say()
    say(paragraph)


def _show(ctx: Context, proposal: models.Proposal) -> None:
    from noema_core.domain.definition.yaml_text import as_snippet

    proof = None
    if proposal.status == "open":
        with spinner("Replaying its incidents"):
            proof = ctx.client.proof(proposal.mind, proposal.id)
    if ctx.as_json:
        return print_json(proposal.as_json() | {"proof": proof})
    say(f"{proposal.id}  {mind_label(proposal)}: {proposal.summary}")
    print_fields(status=proposal.status, decided_by=proposal.decided_by, reason=proposal.reason)
    for each in proposal.grounds:
        print_field("helped", f"{each.at:%Y-%m-%d %H:%M} UTC, in the incident {each.incident_id}")
    if proposal.lifts_id:
        print_field("ends", f"the mind's commitment to ask first, {proposal.lifts_id}")
    if proposal.change:
        _begin("It adds to the mind file:")
        print(as_snippet(proposal.change), end="")
    if proof:
        _print_proof(proof)
        _begin(f"To adopt it: noema proposal adopt {proposal.mind} {proposal.id} -f FILE")
    return None


def _print_proof(proof: models.Proof) -> None:
    replay = proof.replay
    if tested := proof.backtest:
        changes = ", ".join(f"{e.count} {e.recorded} -> {e.proposed}" for e in tested.changes)
        counts = f"{tested.different} of {counted(tested.requests, 'recorded decision')}"
        _begin(f"Back-test: the rule changes {counts}{f' ({changes})' * bool(changes)}.")
    _begin(
        f"Replay of {replay.since:%Y-%m-%d} to {replay.until:%Y-%m-%d}: it saves "
        f"{counted(replay.approvals_saved, 'approval')}, and "
        f"{replay.minutes_saved:g} minutes of alerts."
    )
    tallies = (("as it was", replay.recorded), ("under the change", replay.replayed))
    names = list(models.Tally.model_fields)
    print_table(("", *names), ((label, *(getattr(e, n) for n in names)) for label, e in tallies))
    for heading, cases in (
        ("Where it would have acted otherwise", replay.otherwise),
        ("What else the rule covers", replay.also_covers),
    ):
        _begin(f"{heading}:{' nothing on record.' * (not cases)}")
        for each in cases:
            about = f"{each.alert} on {each.subject}" if each.alert else "an order"
            say(f"  {each.at:%Y-%m-%d %H:%M}  {about}: {each.recorded}; now {each.replayed}")
    _begin("What the replay cannot know:")
    for line in replay.unknown:
        say(f"  {line}")


@answers.define("noema proposal adopt atlas ID -f atlas.yaml > atlas.patch")
def adopt(ctx: Context, mind: MindName, id: ProposalId, file: MindFilePath = None) -> None:
    """Put a proposal in force, and print the change to commit to the mind file."""
    from noema_app.mind_file_changes import difference
    from noema_core.domain.definition.yaml_text import as_snippet

    change = ctx.client.record(mind, models.Proposal, id).change
    # First, so that a file that cannot be used stops the adoption.
    text = difference(file, mind, change) if file else as_snippet(change)
    adopted = ctx.client.adopt_proposal(mind, id, wait="settled", timeout=5)
    if ctx.as_json:
        return print_json(adopted.as_json() | {"difference": text})
    advice = " Commit this to the mind file: applying the file without it takes it back."
    typer.echo(f"Adopted.{advice * bool(text)}", err=True)
    return print(text, end="")


@answers.define('noema proposal dismiss atlas ID --note "Fix the leak instead."', may_queue=True)
def dismiss(ctx: Context, mind: MindName, id: ProposalId, note: Note = None) -> None:
    """Turn a proposal down. Its action is not proposed again for 30 days."""
    _show(ctx, ctx.client.dismiss_proposal(mind, id, note=note))
