"""Follows the Dockerfile with no engine: its build stage, in a folder, on this machine's Python."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Image:
    entrypoint: list[str]
    environment: dict[str, str]


def stages():
    """Each as a list of instructions, such as ("COPY", "libs libs")."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", " ")
    return [
        re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE) for stage in text.split("\nFROM ")[1:]
    ]


def image_environment():
    settings = (shlex.split(words) for verb, words in stages()[-1] if verb == "ENV")
    return dict(each.split("=", 1) for line in settings for each in line)


def build(folder):
    *_, building, final = stages()
    [kept] = [words.split()[-1] for verb, words in final if verb == "COPY"]
    source, installed = folder / "source", str(folder / "installed")
    source.mkdir()
    # The machine's settings for pip are kept, but nothing that leads to this checkout.
    builder = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    builder["PATH"] = f"{Path(sys.executable).parent}:{os.defpath}"
    for verb, words in building:
        if verb == "COPY":
            _copy(words.split(), source)
        elif verb == "RUN":
            command = words.replace(kept, installed)
            done = subprocess.run(
                command, shell=True, cwd=source, env=builder, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
        else:
            assert verb == "WORKDIR", f"{verb} is not followed here"
    shutil.rmtree(source)
    environment = {
        name: value.replace(kept, installed).replace("$PATH", os.defpath)
        for name, value in image_environment().items()
    }
    return Image(re.findall(r'"(.*?)"', dict(final)["ENTRYPOINT"]), environment)


def _copy(words, source):
    *names, target = words
    let_in = (ROOT / ".dockerignore").read_text().split()
    for name in names:
        assert f"!{name}" in let_in, f".dockerignore keeps {name} out"
        if (ROOT / name).is_dir():
            ignored = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(ROOT / name, source / target, ignore=ignored)
        else:
            shutil.copy(ROOT / name, source / target)
