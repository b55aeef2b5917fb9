"""Prints records. Control characters in what people and alerts wrote never reach the terminal."""

import json
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Annotated, Any

import typer

from noema_app.terminal import say
from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.base.printable import printable
from noema_core.briefing import Line, lines_of_approval, lines_of_incident, lines_of_outage

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# `--json` gives the whole result.
_MAX_RESULT_CHARS = 300


def print_error(text: str) -> None:
    print("noema:", *map(printable, text.splitlines()), file=sys.stderr)


def spinner(message: str) -> AbstractContextManager[object]:
    """Shows a spinner while the block runs, if standard error is a terminal."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status(message)


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    """Shows progress on a terminal, and makes SIGTERM clean up as Ctrl-C does."""
    from rich.console import Console
    from rich.progress import Progress

    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Starting", total=None)
        yield lambda what, done, of: progress.update(
            task, description=what, completed=done, total=of
        )


def print_json(value: Any, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent, default=models.Model.as_json), flush=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # An id is there to be copied, so it is never wrapped.
    columns = (
        Column(Text(printable(name)), overflow="fold", no_wrap=name == "id") for name in headings
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(cell)) for cell in row))
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def print_why(why: models.Why) -> None:
    for link in sorted(why.chain, key=lambda link: link.seq):
        say(f"{link.id}  {link.kind:<13}  {link.summary}")
        # The summary covers the first and the last event, but not when a person acted.
        for event in link.events[1 : None if link.kind in ("incident", "outage") else -1]:
            say(f"{'':{len(link.id) + 17}}at {printable(event.at)}: {event.summary}")
    if why.not_recorded:
        say(f"Not recorded: {', '.join(why.not_recorded)}")


def mind_label(record: models.Approval | models.Incident | models.Outage | models.Proposal) -> str:
    return f"{record.mind} ({record.mind_origin})" if record.mind_origin else record.mind


def print_approval(approval: models.Approval) -> None:
    say(f"{approval.id}  {mind_label(approval)} asks: {approval.capability} on {approval.target}")
    if dry_run := approval.dry_run:
        print_field("approve", f"{dry_run.summary}?")
        _print_facts(("Warning", each) for each in dry_run.warnings)
        _print_facts(("Dry run", each) for each in dry_run.changes)
    for name in ("status", "parameters", "reason", "rule", "risk"):
        print_field(name, getattr(approval, name))
    if approval.while_firing and approval.status == "pending":
        print_field("expires", "when the alert stops firing")
    else:
        print_field("expires_at", approval.expires_at)
    _print_facts(lines_of_approval(approval, wall_clock()))
    if changed := approval.changed:
        print_field("changed to", f"{printable(changed.parameters)} on {changed.target}")


def print_incident(incident: models.Incident) -> None:
    say(f"{incident.id}  {mind_label(incident)}: {incident.seen or incident.subject}")
    print_fields(
        status=incident.status,
        severity=incident.severity,
        reason=incident.reason,
        under=incident.responsibility,
        opened_at=incident.opened_at,
        outage=incident.outage_id,
        taken_by=incident.acknowledged_by,
        closed_at=incident.closed_at,
    )
    _print_facts(lines_of_incident(incident, wall_clock()))


def print_outage(outage: models.Outage) -> None:
    say(f"{outage.id}  {mind_label(outage)}: an outage")
    print_fields(status=outage.status, since=outage.since)
    print_fields(taken_by=outage.acknowledged_by, closed_at=outage.closed_at)
    _print_facts(lines_of_outage(outage))


def print_activity(activity: Iterable[models.Activity]) -> None:
    _print_facts(("People", f"{printable(e.created_at)}  {e.summary}") for e in activity)


def _print_facts(lines: Iterable[Line]) -> None:
    """Indents a text's later lines, so that they cannot be mistaken for fields."""
    for heading, text in lines:
        for index, line in enumerate(text.strip().splitlines()):
            print_field("" if index else heading.lower(), line)


def print_field(name: str, value: Any) -> None:
    say(f"  {name.replace('_', ' '):<11} {printable(value)}")


def print_fields(**fields: Any) -> None:
    """Those that have a value."""
    for name in filter(fields.get, fields):
        print_field(name, fields[name])


def override_warnings(overrides: Sequence[models.Override] | None) -> list[str]:
    if overrides is None:
        return ["what overrides this could not be found out; see `noema permissions`"]
    return [f"the {each.by} outranks the {each.overridden}" for each in overrides]


def result_of(execution: models.Execution) -> str:
    text = printable(execution.error or execution.output or "")
    return text if len(text) <= _MAX_RESULT_CHARS else f"{text[:_MAX_RESULT_CHARS]}…"
