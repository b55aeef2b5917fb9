"""`.ci/run` on a machine with an empty cache, with stand-ins for the programs that it runs."""

import shutil
import subprocess

import pytest

from tests.manual.pages import ROOT

IDLE = "wget busybox faketime chromium prometheus prometheus-alertmanager pgbouncer sleep"
# Each download fails the first time, or every time if NEVER names it.
DOWNLOAD = '[[ -e "$0.tried" && "$NEVER" != "${0##*/}" ]] || { : >"$0.tried"; false; }'

pytestmark = pytest.mark.processes


def run_ci(home, *, micromamba=True, never=""):
    """Returns its exit status, and each call of `make` and of the model's converter."""
    (home / ".ci").mkdir()
    shutil.copy(ROOT / ".ci/run", home / ".ci/run")
    programs = home / ".venv/bin"
    programs.mkdir(parents=True)
    scripts = dict.fromkeys(IDLE.split(), "")
    scripts |= {"make": 'echo "$1"', "python": f"echo convert; {DOWNLOAD}"}
    scripts |= {"micromamba": DOWNLOAD} if micromamba else {}
    bash = shutil.which("bash")
    for name, script in scripts.items():
        (programs / name).write_text(f"#!{bash}\n{script}\n")
        (programs / name).chmod(0o755)
    (programs / "dirname").symlink_to(shutil.which("dirname"))
    environment = {"HOME": str(home), "PATH": str(programs), "NEVER": never}
    done = subprocess.run([bash, home / ".ci/run"], env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout.split()


def test_a_download_that_fails_once_is_tried_again(tmp_path):
    assert run_ci(tmp_path) == (0, [".venv/dev", "convert", "convert", "test", "test-slow"])


def test_a_model_that_never_comes_fails_the_run_rather_than_skip_its_tests(tmp_path):
    assert run_ci(tmp_path, never="python") == (1, [".venv/dev", *["convert"] * 3])


def test_the_other_tests_run_with_no_micromamba(tmp_path):
    assert run_ci(tmp_path, micromamba=False) == (0, [".venv/dev", "test", "test-slow"])
