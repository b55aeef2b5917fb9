"""Reads and writes the YAML of mind files."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from noema_core.base.errors import Refusal, explain
from noema_core.base.storable import TOO_DEEP, storable
from noema_core.domain.definition.mind_file import MAX_DEFINITION_BYTES

_TOO_LARGE = f"is at most {MAX_DEFINITION_BYTES // 1024} KiB"


class _DatesStayText(SafeConstructor):
    pass


_DatesStayText.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_documents(file: Path, kind: str) -> Iterator[Any]:
    with file.open("rb") as opened:
        return documents(opened.read(MAX_DEFINITION_BYTES + 1), kind)


def documents(data: bytes, kind: str) -> Iterator[Any]:
    if len(data) > MAX_DEFINITION_BYTES:
        raise ValueError(f"{kind} {_TOO_LARGE}")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _DatesStayText
    for document in yaml.load_all(data):
        if document is not None:
            yield storable(json.loads(_expanded(document, kind)), lenient=False)


def _expanded(document: Any, kind: str) -> str:
    """Writes out YAML aliases within the size limit, since a few can stand for gigabytes."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False).iterencode(document):
        if len(text := text + piece) > MAX_DEFINITION_BYTES:
            raise ValueError(f"{kind} {_TOO_LARGE}, with its aliases written out")
    return text


@contextmanager
def errors_located(place: Path | str) -> Iterator[None]:
    """Turns what is wrong with a file into a message that says where."""
    try:
        yield
    except (ValueError, TypeError, YAMLError, RecursionError) as error:
        raise Refusal(422, f"{place}: {_cause(error)}") from None


def _cause(error: Exception) -> str:
    match error:
        case ValidationError():
            return explain(error.errors())
        case MarkedYAMLError(problem_mark=mark) if mark:
            return f"line {mark.line + 1}: {error.problem}"
        case ReaderError():
            return f"not readable as text at position {error.position}; save it as UTF-8"
        case RecursionError():
            return TOO_DEEP
    return str(error)


def as_snippet(entries: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width = None, 1000
    # Names come from alerts, and an unescaped one could reorder the line that an operator reviews.
    yaml.allow_unicode = False
    yaml.representer.sort_base_mapping_type_on_output = False
    if isinstance(entries, dict):
        yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(entries, text)
    return text.getvalue() if entries else ""
