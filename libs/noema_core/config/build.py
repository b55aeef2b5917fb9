"""Identifies the code that decides. Each commit stores this, so replay can report another build."""

import hashlib
import re
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from noema_core.base.names import FOLDING_SERVICES
from noesis.core.templates import TEMPLATES

# docs/contributing.md says when to raise these.
# Replay excuses the differing steps of a lower revision.
DECISION_REVISION = 4
# An upgrade folds the read models of a lower revision again.
FOLD_REVISION = 9

_REVISION = re.compile(r"\+r(\d+)\.")
# The deciders and all that they import. A test compares this with the import graph.
_DECIDING = (
    *(f"noema_{name}.decider" for name in FOLDING_SERVICES),
    "noema_core.base.clock",
    "noema_core.base.clock_steps",
    "noema_core.base.english",
    "noema_core.base.errors",
    "noema_core.base.grouping",
    "noema_core.base.masking",
    "noema_core.base.names",
    "noema_core.base.normalization",
    "noema_core.base.sealing",
    "noema_core.base.storable",
    "noema_core.base.validation_wording",
    "noema_core.base.values",
    "noema_core.decider",
    "noema_core.domain",
    "noema_core.events",
    "noema_core.log.commit",
    "noema_core.log.wall_times",
    "noesis.core",
    "noesis.providers.calls",
)


def deciding_files() -> list[Path]:
    """The deciders' sources and word lists. They are found without importing any service."""
    found: list[Path] = []
    for module in _DECIDING:
        package, *parts = module.split(".")
        path = Path(str(files(package)), *parts)
        found += sorted(path.rglob("*.*")) if path.is_dir() else [path.with_suffix(".py")]
    return [path for path in found if path.parent.name != "__pycache__"]


@cache
def this_build() -> str:
    """The version, the decision revision, and a digest of the deciding files and prompts."""
    digest = hashlib.blake2b(ascii(sorted(TEMPLATES.items())).encode(), digest_size=6)
    for path in deciding_files():
        digest.update(path.read_bytes())
    return f"{version('noema')}+r{DECISION_REVISION}.{digest.hexdigest()}"


def has_older_rules(build: str) -> bool:
    """A build that names no revision is of the first."""
    named = _REVISION.search(build)
    return (int(named[1]) if named else 1) < DECISION_REVISION
