"""Ranking an incident's causes, and grouping a log's lines."""

import sys
from contextlib import suppress
from io import BufferedReader, TextIOWrapper
from json import detect_encoding
from pathlib import Path
from typing import Annotated

import typer

from noema_app.private_files import write_private
from noema_app.terminal import say
from noema_cli.arguments import OneMind
from noema_cli.context import Commands, Context
from noema_cli.output import AsJson, print_json
from noema_core.api import models
from noema_core.base.errors import NoemaError
from noema_core.client import Client, errors
from noema_core.domain.diagnosis import Ranking

app = Commands()

_GZIP = b"\x1f\x8b"


@app.define(
    "noema diagnose atlas ID",
    "noema diagnose atlas ID --save evidence.json",
    "noema diagnose --evidence evidence.json",
)
def diagnose(
    ctx: Context,
    mind: OneMind = None,
    incident: Annotated[
        str | None, typer.Argument(help="The id of an incident, an outage or an investigation.")
    ] = None,
    evidence: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Rank this JSON, or - for standard input, with no server."
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also save the incident's evidence.")
    ] = None,
) -> None:
    """Rank the likely causes of an incident or an outage."""
    if evidence and not (mind or save):
        return _print_ranking(ctx, _rank_file(evidence))
    if evidence or not (mind and incident):
        raise typer.BadParameter("give either MIND and INCIDENT, or --evidence FILE alone")
    found = _investigation(ctx.client, mind, incident)
    if found.ranking is None:
        raise NoemaError(f"that investigation has no ranking: it is {found.status}")
    _print_ranking(ctx, Ranking.model_validate(found.ranking.as_json()))
    try:
        content = ctx.client.evidence(mind, found.id)
    except errors.NotFound as gone:
        if save:
            raise NoemaError(f"nothing was saved: {gone}") from None
        return typer.echo(f"This is the ranking in the log; {gone}.", err=True)
    return write_private(save, content) if save else None


def _investigation(client: Client, mind: str, id: str) -> models.Investigation:
    try:
        return client.diagnosis(mind, id)
    except errors.NotFound:
        with suppress(errors.NotFound):
            return client.record(mind, models.Investigation, id)
        raise


@app.define("noema patterns app.log", "noema patterns - --json < app.log")
def patterns(
    file: Annotated[Path, typer.Argument(help="A log, or - for standard input.")],
    as_json: AsJson = False,
) -> None:
    """Group a log's lines into templates, the commonest first."""
    from noema_diagnosis.logs.grouping import group_lines

    with _open(file) as stream:
        start = stream.peek()
        encoding = detect_encoding(start[:4])
        # Where there are line feeds only they end a line, so the numbers are those of `grep -n`.
        newline = "\n" if b"\n" in start else None
        with TextIOWrapper(stream, encoding, errors="replace", newline=newline) as lines:
            found = group_lines(lines)
    if as_json:
        shown = [
            {"template": each.template, "count": each.count, "lines": each.lines} for each in found
        ]
        return print_json({"patterns": shown}, indent=None)
    for each in found:
        say(f"{each.count:>{len(str(found[0].count))}}  {each.template}")
    return None if found else say("The log is empty.")


def _open(file: Path) -> BufferedReader:
    stream = open(sys.stdin.fileno(), "rb", closefd=False) if str(file) == "-" else file.open("rb")  # noqa: SIM115
    if stream.peek(2).startswith(_GZIP):
        stream.close()
        raise NoemaError(f"{file}: it is compressed; pipe it from zcat, and give - as the file")
    return stream


def _rank_file(file: Path) -> Ranking:
    # numpy is slow to import, and the `cli` extra lacks it.
    from noema_diagnosis.evidence import MAX_FILE_BYTES, InvalidEvidence, parse_evidence
    from noema_diagnosis.ranking import rank

    try:
        with _open(file) as stream:
            evidence = parse_evidence(stream.read(MAX_FILE_BYTES + 1))
    except InvalidEvidence as error:
        raise NoemaError(f"{file}: {error}") from None
    return rank(evidence)


def _print_ranking(ctx: Context, ranking: Ranking) -> None:
    lines = [ranking.summary]
    for place, cause in enumerate(ranking.causes, 1):
        lines += ("", f"{place}. {cause.subject} (score {cause.score:.1f})")
        lines += (f"   {sentence}" for sentence in cause.evidence)
    lines += ("", *ranking.unread) if ranking.unread else ()
    ctx.report(ranking.model_dump(mode="json"), lines)
