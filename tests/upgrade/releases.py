"""The source of each release, taken from git's history."""

import os
import shutil
import subprocess
from pathlib import Path

RELEASES = ["b0d8c80"]
KEPT = Path(__file__).parent / "kept"
_GIT = ["git", "-C", str(Path(__file__).parents[2])]


def is_at_hand(release):
    asked = [*_GIT, "cat-file", "-e", f"{release}^{{commit}}"]
    return bool(shutil.which("git")) and not subprocess.run(asked, capture_output=True).returncode


def unpack(release, folder, *more):
    """Returns the variables under which `python -m noema_cli` is that release."""
    folder.mkdir()
    asked = [*_GIT, "archive", release, "libs", "services", "prompts", *more]
    archive = subprocess.run(asked, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": os.pathsep.join(str(folder / each) for each in ("libs", "services"))}
