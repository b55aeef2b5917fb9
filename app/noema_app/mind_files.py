"""Reads mind files. All are checked before any is applied."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from noema_core.base.errors import NoemaError
from noema_core.domain.definition.mind_file import GlobalRules, MindFile
from noema_core.domain.definition.yaml_text import errors_located, read_documents

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass
class Definitions:
    """The minds and global rules that a set of files defines."""

    minds: dict[str, MindFile] = field(default_factory=dict)
    # None if no file has any, which leaves the present ones unchanged.
    global_rules: GlobalRules | None = None

    def add(self, document: Any) -> None:
        if not isinstance(document, dict):
            raise ValueError("a mind file is a mapping, such as `mind: atlas`")
        if "global_policies" in document:
            rules = GlobalRules(global_policies=document.pop("global_policies") or ())
            earlier = self.global_rules.global_policies if self.global_rules else ()
            self.global_rules = GlobalRules(global_policies=earlier + rules.global_policies)
            if not document:
                return
        mind_file = MindFile.model_validate(document)
        if mind_file.mind is None:
            raise ValueError("mind: the file must name its mind")
        if mind_file.mind in self.minds:
            raise ValueError(f"the mind {mind_file.mind} is defined twice")
        self.minds[mind_file.mind] = mind_file.named(mind_file.mind)


def read_definitions(path: Path) -> Definitions:
    definitions = Definitions()
    for file in _files(path):
        with errors_located(file):
            for document in read_documents(file, "a mind file"):
                definitions.add(document)
    if not definitions.minds and definitions.global_rules is None:
        raise NoemaError(f"{path} defines no mind and no global rules")
    return definitions


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
