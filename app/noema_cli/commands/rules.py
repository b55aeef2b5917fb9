"""Policy rules that are added one at a time, beside those of mind files."""

from typing import Annotated

import typer

from noema_cli.arguments import MindName
from noema_cli.backtests import DryRun, report_backtests
from noema_cli.context import Commands, Context
from noema_cli.output import override_warnings, print_error
from noema_core.api import models
from noema_core.base.errors import NoemaError
from noema_core.client.requests import given

app = Commands("rule", "List, add and remove policy rules.")


def _in_words(rule: models.Rule) -> str:
    from noema_core.domain.authority.policy import Rule

    return str(Rule.model_validate(rule.as_json(), extra="ignore"))


@app.define("noema rule list atlas", name="list")
def list_rules(ctx: Context, mind: MindName) -> None:
    """List the rules that bind a mind, and what overrides each."""
    found = list(ctx.client.rules(mind, in_force=True))
    rows = ((each.id, each.origin, _in_words(each), _overriders(each.overrides)) for each in found)
    if_none = "There is none, so each capability has its default."
    ctx.tabulate(found, ("id", "origin", "rule", "overridden by"), rows, if_none)


def _overriders(overrides: list[models.Override] | None) -> str:
    return "not checked" if overrides is None else "; ".join(each.by for each in overrides)


@app.define(
    "noema rule add atlas DENY service.restart 'atlas-db*'",
    "noema rule add atlas ALLOW service.restart 'web-*' --hours 22-06 --dry-run",
)
def add(
    ctx: Context,
    mind: MindName,
    effect: Annotated[str, typer.Argument(help="ALLOW, ASK or DENY.")],
    capability: Annotated[str, typer.Argument(help="A glob.")],
    target: Annotated[str, typer.Argument(help="A glob.")] = "*",
    hours: Annotated[str | None, typer.Option(help="Such as 22-06.")] = None,
    days: Annotated[str | None, typer.Option(help="Such as sat,sun.")] = None,
    timezone: Annotated[str, typer.Option(help="Of --hours and --days.")] = "UTC",
    final: Annotated[bool, typer.Option("--final", help="A DENY that no rule outranks.")] = False,
    for_all: Annotated[bool, typer.Option("--global", help="Bind all minds.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Add a rule, which no mind file removes."""
    rule = given(effect=effect, capability=capability, target=target, final=final)
    rule |= given(hours=hours, days=days and days.split(","), timezone=timezone)
    if dry_run and for_all:
        return report_backtests(ctx, list(ctx.client.backtest_all(add_global=[rule])))
    if dry_run:
        return report_backtests(ctx, [ctx.client.backtest(mind, add=[rule])])
    added = ctx.client.add_rule(None if for_all else mind, rule)
    for warning in override_warnings(added.overrides):
        print_error(f"warning: {warning}")
    return ctx.report(added, f"{added.id}  Added the {_in_words(added)}")


@app.define("noema rule remove atlas ID --dry-run")
def remove(ctx: Context, mind: MindName, id: str, dry_run: DryRun = False) -> None:
    """Remove a rule that was added. One from a file is removed there."""
    for_all = any(each.id == id for each in ctx.client.rules(None))
    if not (for_all or any(each.id == id for each in ctx.client.rules(mind))):
        raise NoemaError(f"no rule has that id; `noema rule list {mind}` shows them")
    if dry_run and for_all:
        return report_backtests(ctx, list(ctx.client.backtest_all(revoke_global=[id])))
    if dry_run:
        return report_backtests(ctx, [ctx.client.backtest(mind, revoke=[id])])
    removed = ctx.client.revoke_rule(None if for_all else mind, id)
    return ctx.report(removed, f"Removed the {_in_words(removed)}")
