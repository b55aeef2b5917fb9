"""Trying a mind out in a sandbox."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from noema_app.connection import connect
from noema_cli.context import Commands, Context
from noema_cli.output import print_error, print_json, spinner
from noema_core.base.english import counted
from noema_core.base.errors import NoemaError

if TYPE_CHECKING:
    from noema_app.experiments.results import Results

app = Commands()


@app.define("noema experiment caution.yaml --junit results.xml")
def experiment(
    ctx: Context,
    file: Path,
    results: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where to save them. By default, NAME.results.json."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    kept: Annotated[
        bool, typer.Option("--kept", help="FILE holds saved results: only print them.")
    ] = False,
) -> None:
    """Run variants of a mind through a script, on a virtual clock, and compare them."""
    from noema_app.experiments.results import read_results
    from noema_cli import experiment_reports

    if kept and results:
        raise typer.BadParameter("--kept runs nothing, so there are no --results to keep")
    if kept:
        _check_outputs([junit], [file])
        found = read_results(file)
    else:
        found = _run(file, results or file.parent / f"{file.stem}.results.json", junit, ctx.data)
    if junit:
        junit.write_bytes(experiment_reports.junit(found))
    if ctx.as_json:
        print_json(found.model_dump(mode="json"))
    else:
        experiment_reports.print_comparison(found)
    raise typer.Exit(0 if found.passed else 1)


def _run(file: Path, results: Path, junit: Path | None, data: Path | None) -> "Results":
    from noema_app.experiments.file import read_experiment
    from noema_app.experiments.runner import run_experiment
    from noema_app.experiments.starting_points import origin_of
    from noema_core.domain.definition.validation import new_faults
    from noema_core.domain.definition.yaml_text import errors_located
    from noema_core.hosting.logs import configure_logging

    definition = read_experiment(file)
    starts = filter(None, (definition.start.mind_file, definition.start.export))
    _check_outputs([results, junit], [file, *(file.parent / each for each in starts)])
    origin = origin_of(definition.start, file.parent, partial(connect, data))
    rules_unknown = origin.export and origin.export.heading.global_rules is None
    if rules_unknown and "global_policies" not in definition.override.model_fields_set:
        print_error(
            "warning: the export does not say which global rules held, so the trial has none; "
            "give them as override.global_policies"
        )
    with errors_located(f"{file}: override"):
        stored = origin.entries if origin.export else ()
        origin = origin.overridden(definition.override)
    if faults := new_faults(origin.entries, stored, {c.name: c for c in definition.offered}):
        hint = "A plug-in or an MCP tool needs an entry under `capabilities`"
        raise NoemaError(f"{file}: {faults}. {hint}, and a cluster one under `kubernetes`")
    configure_logging("error")
    with spinner(f"Running {counted(len(definition.variants), 'variant')}"):
        found = run_experiment(definition, origin)
    results.write_bytes(found.model_dump_json(indent=2).encode() + b"\n")
    return found


def _check_outputs(outputs: list[Path | None], inputs: list[Path]) -> None:
    taken = [each.resolve() for each in inputs]
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise NoemaError(f"{path} would be overwritten; name another file")
        path.parent.mkdir(parents=True, exist_ok=True)
        taken.append(path.resolve())
