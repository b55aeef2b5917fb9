"""Writes the published schemas from the models that enforce them."""

import json
import sys
from pathlib import Path

from pydantic import BaseModel, Field

from noema_cli.experiments.file import Experiment
from noema_core.authority.policy import Rule
from noema_core.definition.mind_file import MindFile


class DefinitionFile(MindFile):
    """What `noema apply` reads: a mind, rules for all minds, or both."""

    global_policies: tuple[Rule, ...] = Field(default=(), max_length=1000)


def contracts() -> dict[str, str]:
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    models: dict[str, type[BaseModel]] = {
        "mind-file.schema.json": DefinitionFile,
        "experiment.schema.json": Experiment,
    }
    schemas = {name: dialect | model.model_json_schema() for name, model in models.items()}
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, text in contracts().items():
        Path(sys.argv[1], name).write_text(text)
