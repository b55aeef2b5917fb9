"""Help, completion and start-up."""

import shlex
import subprocess
import sys

import pytest

from tests.support.commands import every_command
from tests.support.install import run_noema, users_environment
from tests.support.workers import on_call, raise_alert

COMMANDS = every_command()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_examples_that_it_accepts(name):
    command = COMMANDS[name]
    assert command.epilog, "give `define` an example"

    for example in command.epilog.splitlines()[2:]:
        assert example.startswith(f"  noema {name}")
        words = shlex.split(example.replace(" < ", " # ").replace(" > ", " # "), comments=True)
        command.make_context(name, words[1 + len(name.split()) :])


@pytest.mark.processes
def test_the_overview_names_each_command_once_under_a_heading(tmp_path):
    lines = run_noema(users_environment(tmp_path), "--help").stdout.splitlines()

    listed = [line.split()[0] for line in lines if line[:2] == "  " and line[2:3].strip()]
    assert {listed.count(name.split()[0]) for name in COMMANDS} == {1}
    assert lines[lines.index("On call:") + 1].split()[0] == "inbox"


def completing(line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    return {"_NOEMA_COMPLETE": "complete_bash", **words}


@pytest.mark.slow
def test_the_shell_completes_commands_minds_and_approvals(install, api):
    mind = api.new_mind(on_call())
    approval = raise_alert(mind)

    assert install.run(**completing("noema doc")).stdout.split() == ["doctor"]
    assert install.run(**completing(f"noema tail {mind.name[:-1]}")).stdout.split() == [mind.name]
    assert approval["id"] in install.run(**completing("noema approve ")).stdout.split()
    mind.decide(approval, "deny")


@pytest.mark.processes
def test_completion_is_silent_when_nothing_runs(tmp_path):
    done = run_noema(users_environment(tmp_path, **completing("noema tail ")))

    assert (done.stdout.strip(), done.stderr) == ("", "")


@pytest.mark.slow
def test_a_client_command_imports_nothing_of_the_servers():
    code = "import sys, noema_cli.main; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    slow = {"noema_core.events", "asyncpg", "nats", "fastapi", "jsonschema", "rich"}
    assert not slow & set(loaded)
