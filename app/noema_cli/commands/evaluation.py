"""Judging a language model on recorded incidents."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from noema_app.terminal import say
from noema_cli.context import Commands
from noema_cli.output import AsJson, print_json, print_table, spinner

if TYPE_CHECKING:
    from noema_app.evaluation.runner import Evaluation
    from noema_app.evaluation.scores import Outcome

app = Commands()


@app.define(
    "noema eval --model claude-opus-5-6",
    "noema eval --model local/SmolLM2-360M-Instruct --case blind-disk --json",
    name="eval",
)
def evaluate_model(
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="As a role in a mind file names it.")
    ] = None,
    cases: Annotated[
        list[str] | None, typer.Option("--case", metavar="NAME", help="Run only these cases.")
    ] = None,
    list_cases: Annotated[bool, typer.Option("--list", help="Only list the cases.")] = False,
    as_json: AsJson = False,
) -> None:
    """Play recorded incidents and questions to a model, and compare it with the plain path."""
    from noema_app.evaluation.recording import case_names, read_recordings

    if list_cases:
        return print_json(case_names()) if as_json else say(" ".join(case_names()))
    if not (model and model.strip()):
        raise typer.BadParameter("name the model to judge", param_hint="--model")
    recordings = read_recordings(cases or ())

    from noema_app.evaluation.runner import Evaluation, evaluate
    from noema_cognition.providers import Providers
    from noema_cognition.settings import ModelSettings
    from noema_core.config.settings import from_environment
    from noema_core.hosting.logs import configure_logging

    configure_logging("error")
    providers, results = Providers(from_environment(ModelSettings).model_providers), []
    running = evaluate(model, providers, recordings)
    for number, each in enumerate(recordings, 1):
        with spinner(f"Playing {each.name}, case {number} of {len(recordings)}"):
            results.append(next(running))
    running.close()
    found = Evaluation.of(model, results)
    return print_json(found.model_dump(mode="json")) if as_json else _print(found)


def _print(found: "Evaluation") -> None:
    cases = (
        (each.name, ", ".join(each.causes) or "none", _blame(each.plain), _blame(each.with_model))
        for each in found.cases
    )
    print_table(("case", "cause", "plain path", "with the model"), cases)
    say()
    print_table(("", "plain path", "with the model"), _figures(found))


def _blame(outcome: "Outcome") -> str:
    blamed = ", ".join(outcome.blamed) or "nothing"
    return {"right": "right", "wrong": f"wrong: {blamed}", "none": "not found"}[outcome.verdict]


def _figures(found: "Evaluation") -> Iterator[list[str]]:
    for name, plain in found.plain:
        both = plain, getattr(found.with_model, name)
        shown = (f"{e:,.0f}" if isinstance(e, int | float) else str(e) for e in both)
        yield [name.replace("_", " "), *shown]
