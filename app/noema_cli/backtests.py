"""Prints what other rules would have decided."""

from typing import Annotated

import typer

from noema_app.terminal import say
from noema_cli.context import Context
from noema_cli.output import print_json
from noema_core.api import models
from noema_core.base.english import counted
from noema_core.base.printable import printable

_MAX_DIFFERENCES = 10

DryRun = Annotated[bool, typer.Option("--dry-run", help="Only back-test the change.")]


def report_backtests(ctx: Context, tested: list[models.Backtest]) -> None:
    if ctx.as_json:
        return print_json(tested)
    print_backtests(tested)
    return say("This was a dry run: nothing was changed.")


def print_backtests(tested: list[models.Backtest]) -> None:
    same = [each for each in tested if not (each.error or each.different)]
    for each in tested:
        if each.error:
            say(f"No back-test of {each.mind}: {each.error}")
        elif each.different:
            _print_differences(each)
        for lost in each.overridden:
            by = f"{lost.by.rule} gives {lost.by.effect}"
            say(f"Overridden for {lost.count} of {each.mind}'s requests: {lost.rule}, as {by}.")
    if same:
        minds = same[0].mind if len(same) == 1 else f"{len(same)} minds"
        requests = sum(each.requests for each in same)
        say(f"Back-test of {minds}: this changes 0 of {counted(requests, 'recorded decision')}.")


def _print_differences(tested: models.Backtest) -> None:
    counts = ", ".join(f"{c.count} {c.recorded} -> {c.proposed}" for c in tested.changes)
    changed = f"this changes {tested.different} of {counted(tested.requests, 'recorded decision')}"
    say(f"Back-test of {tested.mind}: {changed} ({counts}).")
    shown = tested.differences[-_MAX_DIFFERENCES:]
    if earlier := tested.different - len(shown):
        say(f"  {counted(earlier, 'earlier one')}, and then:")
    for each in shown:
        action = " on ".join(filter(None, (each.capability, each.target)))
        change = f"{each.recorded.effect} -> {each.proposed.effect} ({each.proposed.rule})"
        unasked = " It was stopped before it was requested." * each.stopped
        say(f"  {each.request_id}  {printable(each.at)}  {action}: {change}{unasked}")
