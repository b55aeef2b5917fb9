"""Listing, approving and denying requests for approval."""

import sys
from itertools import dropwhile
from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli import arguments, output
from noema_cli.context import Commands, Context
from noema_core.api import models
from noema_core.base.english import counted
from noema_core.base.errors import NoemaError
from noema_core.briefing import can_be_decided_with
from noema_core.client import Client, errors

app = Commands()

Hash = Annotated[
    str | None, typer.Option("--hash", help="Decide only if the parameters have this hash.")
]
Alike = Annotated[
    bool, typer.Option("--alike", help="Also those of its capability, rule, risk and severity.")
]
Yes = Annotated[bool, typer.Option("--yes", help="With --alike, do not ask first.")]


@app.define("noema approvals", "noema approvals atlas --all --json")
def approvals(
    ctx: Context, mind: arguments.MindOrAll = None, ended: arguments.Ended = False
) -> None:
    """List the actions that await approval."""
    found = list(ctx.client.approvals(mind or None, status=None if ended else "pending"))
    if ctx.as_json:
        return output.print_json(found)
    for approval in found:
        output.print_approval(approval)
    pending = any(each.status == "pending" for each in found)
    return say(
        "Decide with `noema approve ID` or `noema deny ID`." if pending else "None is pending."
    )


@app.define(
    "noema approve ID --wait",
    "noema approve ID --alike",
    'noema approve ID --set service=atlas-worker-2 --note "The other one."',
    may_queue=True,
)
def approve(
    ctx: Context,
    which: arguments.MindAndApproval,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar=arguments.PARAMETER, help="Change a parameter first."),
    ] = None,
    wait: Annotated[
        bool, typer.Option("--wait", help="Wait until it has run, and print the result.")
    ] = False,
    note: arguments.Note = None,
    parameters_hash: Hash = None,
    alike: Alike = False,
    yes: Yes = False,
) -> None:
    """Let an action run, once, with exactly the parameters shown."""
    if alike:
        if settings or wait or parameters_hash:
            raise typer.BadParameter("--alike does not go with --set, --wait or --hash")
        return _decide_alike(ctx, which, "approve", note, yes)
    changes = arguments.read_parameters(settings or [], "--set")
    mind, id, shown_hash = _identify(ctx.client, which, parameters_hash)
    with output.spinner("Approving"):
        decided = ctx.client.approve(
            mind,
            id,
            shown_hash,
            note=note,
            parameters=_find(ctx.client, [mind, id]).parameters | changes if changes else None,
            wait="settled" if wait else None,
        )
    output.print_json(decided) if ctx.as_json else output.print_approval(decided)
    if wait and not ctx.as_json:
        _print_outcome(ctx.client, decided)
    if wait and not decided.finished:
        output.print_error(f"warning: {mind} is still at work")
    return None


def _print_outcome(client: Client, approval: models.Approval) -> None:
    for execution in client.executions(approval.mind, since=approval.created_at):
        if execution.request_id == approval.request_id:
            output.print_field(execution.status, output.result_of(execution))
    chain = sorted(client.why(approval.mind, approval.id).chain, key=lambda link: link.seq)
    for link in dropwhile(lambda link: link.id != approval.id, chain):
        if link.kind == "prediction":
            output.print_field("check", link.summary)


@app.define('noema deny ID --note "Not during the sale."', may_queue=True)
def deny(
    ctx: Context,
    which: arguments.MindAndApproval,
    note: arguments.Note = None,
    parameters_hash: Hash = None,
    alike: Alike = False,
    yes: Yes = False,
) -> None:
    """Refuse an action."""
    if alike:
        if parameters_hash:
            raise typer.BadParameter("--alike does not go with --hash")
        return _decide_alike(ctx, which, "deny", note, yes)
    decided = ctx.client.deny(*_identify(ctx.client, which, parameters_hash), note=note)
    return output.print_json(decided) if ctx.as_json else output.print_approval(decided)


def _decide_alike(
    ctx: Context, which: list[str], verdict: str, note: str | None, yes: bool
) -> None:
    """Each is decided with the hash that was shown, and one that is refused stops no other."""
    like = _find(ctx.client, which)
    found = ctx.client.approvals_alike(like.mind, like.id)
    if not found.items:
        raise NoemaError("neither it nor any like it is pending")
    chosen = [each for each in found.items if each.id == like.id or can_be_decided_with(each, like)]
    for each in () if ctx.as_json else chosen:
        output.print_approval(each)
    question = f"{verdict.capitalize()} {counted(len(chosen), 'action')}?"
    if not (yes or (not ctx.as_json and sys.stdin.isatty() and typer.confirm(question))):
        raise NoemaError("nothing was decided; a script gives --yes")
    decide, decided = ctx.client.approve if verdict == "approve" else ctx.client.deny, []
    for each in chosen:
        try:
            decided.append(decide(each.mind, each.id, each.parameters_hash, note=note))
        except (errors.Conflict, errors.Unconfirmed) as error:
            output.print_error(f"{each.id}: {error}")
    more = f" {found.more:,} more are like them." * bool(found.more)
    if left := len(found.items) - len(chosen):
        more += f" Left {left:,} with a warning, or for another alert, cluster or environment."
    ctx.report(decided, f"Decided {len(decided)} of {len(chosen)}.{more}")
    if len(decided) < len(chosen):
        raise typer.Exit(1)


def _identify(client: Client, which: list[str], given_hash: str | None) -> tuple[str, str, str]:
    """The mind, id and hash. Given all three, it does not query policy, which may be down."""
    mind, id = arguments.split_mind_and_id(which)
    if mind and given_hash:
        return mind, id, given_hash
    asked = _find(client, which)
    return asked.mind, asked.id, given_hash or asked.parameters_hash


def _find(client: Client, which: list[str]) -> models.Approval:
    mind, id = arguments.split_mind_and_id(which)
    if mind:
        return client.record(mind, models.Approval, id)
    pending = {each.id: each for each in client.approvals(status="pending")}
    if id not in pending:
        raise NoemaError(f"no approval {id} is pending; see `noema approvals --all`")
    return pending[id]
