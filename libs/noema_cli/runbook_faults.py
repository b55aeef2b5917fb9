"""Finds the steps that could never run, which would otherwise first show in an incident."""

from collections.abc import Iterator, Mapping

from noema_core.definition.commitments import Check, RunbookStep
from noema_core.definition.mind_file import MindFile
from noema_core.values import Json


def runbook_faults(file: MindFile, schemas: Mapping[str, Json]) -> Iterator[str]:
    """`schemas` has each capability's parameters. Values are not checked: alerts fill them in."""
    for entry in file.standing:
        for number, step in enumerate(entry.runbook, start=1):
            for fault in _faults(step, schemas):
                yield f"{file.mind}: step {number} of {entry.name}: {fault}"


def _faults(step: RunbookStep, schemas: Mapping[str, Json]) -> Iterator[str]:
    for part in (step.precondition, step, step.expect, step.monitor, step.request_capability):
        if part is None or part.capability is None:
            continue
        if (schema := schemas.get(part.capability)) is None:
            yield f"there is no capability {part.capability}; see `noema capabilities`"
        # The tool of an MCP server that was down lists no parameters.
        elif isinstance(part, Check | RunbookStep) and "properties" in schema:
            for name in part.parameters:
                if name not in schema["properties"]:
                    yield f"{part.capability} takes no parameter {name}"
            for name in schema.get("required", ()):
                if name not in part.parameters:
                    yield f"{part.capability} needs the parameter {name}"
