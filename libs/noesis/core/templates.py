"""The prompt files, read once. Each opens with a line that gives its version."""

import re
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the prompts inside the package; a checkout has them at its top level.
_FOLDER = (_PACKAGE if (_PACKAGE / "prompts").is_dir() else _PACKAGE.parents[1]) / "prompts"


def _read(name: str) -> tuple[str, str]:
    path = _FOLDER / f"{name}.md"
    found = re.fullmatch(r"<!-- version: (\S+) -->\s(.*)", path.read_text("utf-8-sig"), re.DOTALL)
    if not found:
        raise ValueError(f"{path} must begin with a line such as <!-- version: 1 -->")
    return found[1], found[2].strip()


_NAMES = ("master", "meta_generator", "task_cognition", "structured")
_FILES = {name: _read(name) for name in _NAMES}
PROMPT_VERSIONS = {name: version for name, (version, _) in _FILES.items()}
TEMPLATES = {name: text for name, (_, text) in _FILES.items()}
