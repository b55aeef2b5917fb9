"""Writes the published schemas from the models that enforce them."""

import json
import sys
from pathlib import Path

from pydantic import Field

from noema_core.authority.policy import Rule
from noema_core.definition.mind_file import MindFile


class DefinitionFile(MindFile):
    """What `noema apply` reads: a mind, rules for all minds, or both."""

    global_policies: tuple[Rule, ...] = Field(default=(), max_length=1000)


def contracts() -> dict[str, str]:
    """By file name."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema = dialect | DefinitionFile.model_json_schema()
    return {"mind-file.schema.json": json.dumps(schema, indent=2) + "\n"}


if __name__ == "__main__":
    for name, text in contracts().items():
        Path(sys.argv[1], name).write_text(text)
