"""Writes entries to add to a mind file as a patch that keeps the file's comments."""

import difflib
import json
import os
import re
from pathlib import Path
from textwrap import indent

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, SequenceNode

from noema_app.mind_files import read_definitions
from noema_core.base.errors import NoemaError
from noema_core.base.values import Json
from noema_core.domain.definition.yaml_text import as_snippet, errors_located

_BY_HAND = "run this without --file, and add the entries by hand"


def difference(file: Path, mind: str, change: Json) -> str:
    """A unified diff, for `git apply` or `patch -p1`."""
    if mind not in read_definitions(file).minds:
        raise NoemaError(f"{file} does not define the mind {mind}")
    try:
        before = after = file.read_bytes().decode()
    except UnicodeDecodeError:
        raise NoemaError(f"{file} is not UTF-8; {_BY_HAND}") from None
    with errors_located(f"{file} cannot be patched; {_BY_HAND}"):
        for section, entries in change.items():
            held = _document(after, mind).get(section) or []
            if new := [each for each in entries if each not in held]:
                expected = _document(after, mind) | {section: [*new, *held]}
                after = _with_entries(after, mind, section, new)
                if _document(after, mind) != expected:
                    raise ValueError(f"the layout of {section} is unusual")
    path = Path(os.path.relpath(file)).as_posix()
    old, now = (re.findall(r"[^\n]*\n|[^\n]+", each) for each in (before, after))
    lines = difflib.unified_diff(old, now, f"a/{path}", f"b/{path}")
    return "".join(e if e.endswith("\n") else f"{e}\n\\ No newline at end of file\n" for e in lines)


def _document(text: str, mind: str) -> Json:
    documents = YAML(typ="safe", pure=True).load_all(text)
    return dict(next(each for each in documents if each and str(each.get("mind")) == mind))


def _with_entries(text: str, mind: str, section: str, entries: list[Json]) -> str:
    """Puts them first in the section, or adds the section at the end."""
    root = next(
        node
        for node in YAML(typ="safe", pure=True).compose_all(text)
        if isinstance(node, MappingNode)
        and any((key.value, value.value) == ("mind", mind) for key, value in node.value)
    )
    key, held = next((each for each in root.value if each[0].value == section), (None, None))
    if key is None and root.flow_style:
        at, added = root.start_mark.index + 1, f"{json.dumps(section)}: {json.dumps(entries)}, "
    elif key is None:
        at, added = root.end_mark.index, as_snippet({section: entries})
    elif isinstance(held, SequenceNode) and held.flow_style:
        at, added = held.start_mark.index + 1, json.dumps(entries)[1:-1] + ", " * bool(held.value)
    else:
        depth = held.start_mark.column if isinstance(held, SequenceNode) else 2
        at = text.find("\n", key.end_mark.index) + 1 or len(text)
        added = indent(as_snippet(entries), " " * depth)
    if at == len(text) and not text.endswith("\n"):
        added = f"\n{added}"
    return text[:at] + (added.replace("\n", "\r\n") if "\r\n" in text else added) + text[at:]
