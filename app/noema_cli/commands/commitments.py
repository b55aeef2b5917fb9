"""Holding a mind back, and lifting that."""

from typing import Annotated

import typer

from noema_cli.arguments import Ended, MindName
from noema_cli.backtests import DryRun, report_backtests
from noema_cli.context import Commands, Context
from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.names import random_id
from noema_core.base.values import parse_duration
from noema_core.client.requests import given

app = Commands("commitment", "List, add and lift commitments.")


def _in_words(commitment: models.Commitment) -> str:
    from noema_core.domain.definition.terms_wording import in_words, read_terms

    return in_words(read_terms(commitment.terms))


def _origin(commitment: models.Commitment) -> str:
    if commitment.promised_in:
        return "message" if commitment.kind == "promise" else "mind"
    return "api" if commitment.given_id else "file"


def _show(ctx: Context, answer: object, found: list[models.Commitment]) -> None:
    rows = (
        (e.id, e.status, _origin(e), e.name, _in_words(e), e.terms.get("expires_at")) for e in found
    )
    if_none = "There is none. `noema commitment add` gives one."
    ctx.tabulate(answer, ("id", "status", "origin", "name", "terms", "ends"), rows, if_none)


@app.define("noema commitment list atlas", name="list")
def list_commitments(ctx: Context, mind: MindName, ended: Ended = False) -> None:
    """List what a mind must do, and must not."""
    found = list(
        ctx.client.records(mind, models.Commitment, {"status": None if ended else "active"})
    )
    _show(ctx, found, found)


@app.define(
    "noema commitment add atlas 'atlas-db*' --expires-in 8h",
    "noema commitment add atlas '*' --capability service.restart --unless-approved --dry-run",
    may_queue=True,
)
def add(
    ctx: Context,
    mind: MindName,
    target: Annotated[str, typer.Argument(help="A glob.")],
    capability: Annotated[str | None, typer.Option(help="Without it, every change.")] = None,
    expires_in: Annotated[str | None, typer.Option(help="Without it, until lifted.")] = None,
    asks: Annotated[bool, typer.Option("--unless-approved", help="Only make it ask.")] = False,
    name: Annotated[str | None, typer.Option(help="It replaces one of that name.")] = None,
    dry_run: DryRun = False,
) -> None:
    """Put a hold on a target, whatever rules and grants allow."""
    try:
        ends = wall_clock() + parse_duration(expires_in) if expires_in else None
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--expires-in") from None
    actions = {"capabilities": [capability]} if capability else {"access": "write"}
    refrain = given(
        name=name or f"hold-{random_id()[:6]}",
        match={"targets": [target], **actions},
        unless="approval" if asks else None,
    )
    if dry_run:
        return report_backtests(ctx, [ctx.client.backtest(mind, add_refrains=[refrain])])
    made = ctx.client.commit(mind, refrain | {"polarity": "refrain", "expires_at": ends})
    return _show(ctx, made, [made])


@app.define("noema commitment lift atlas ID")
def lift(ctx: Context, mind: MindName, id: str, dry_run: DryRun = False) -> None:
    """End a commitment. It orders no action."""
    if dry_run:
        name = ctx.client.record(mind, models.Commitment, id).name
        return report_backtests(ctx, [ctx.client.backtest(mind, lift=[name])])
    lifted = ctx.client.revoke_commitment(mind, id)
    returns = "" if lifted.given_id else " It returns when its mind file is next applied."
    return ctx.report(lifted, f"Lifted {lifted.name}: {_in_words(lifted)}.{returns}")
