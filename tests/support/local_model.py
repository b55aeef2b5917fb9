"""A real language model on llama.cpp. `.ci/run` installs both in the user's cache."""

import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2
import pytest

from tests.support.ports import free_ports
from tests.support.waiting import eventually

NAME = "SmolLM2-135M-Instruct"
MODEL = f"local/{NAME}"
# A mind's longest deadline, and a little more.
PATIENCE_S = 630
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "noema"
_PROGRAM = shutil.which("llama-server", path=_CACHE / "llama" / "bin")


@dataclass(frozen=True)
class LocalModel:
    url: str

    @property
    def provider(self):
        return {"api": "openai-compatible", "url": f"{self.url}/v1"}

    @property
    def environment(self):
        """Makes it the provider `local` of an `Install`."""
        return {"NOEMA_MODEL_PROVIDERS": json.dumps({"local": self.provider})}


@contextmanager
def serving(name=NAME):
    """On one thread, and always choosing the likeliest token."""
    file = _CACHE / "models" / f"{name}.gguf"
    if not (_PROGRAM and file.exists()):
        pytest.skip(f"needs llama.cpp and {name} in {_CACHE}; see docs/contributing.md")
    [port] = free_ports([0])
    options = f"--host 127.0.0.1 --port {port} -c 8192 -np 1 -t 1 --temp 0 --cache-ram 0"
    environment = os.environ | {"MKL_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    command, url = [_PROGRAM, "-m", file, *options.split()], f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):

        def is_ready():
            if server.poll() is not None:
                log.seek(0)
                pytest.fail(f"llama-server ended: {log.read().decode()[-2000:]}")
            try:
                return httpx2.get(f"{url}/health", trust_env=False).is_success
            except httpx2.TransportError:
                return False

        try:
            eventually(is_ready, "llama-server", 180)
            yield LocalModel(url)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def local_model():
    with serving() as model:
        yield model
