"""Runs a command in the test's own process, where there are too many to start one each."""

from typer.main import get_command
from typer.testing import CliRunner

from noema_cli.main import app


def every_command(group=None, path=()):
    """By the words that name it."""
    found = {}
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= every_command(command, (*path, name))
        else:
            found[" ".join((*path, name))] = command
    return found


def run_here(url, token, *arguments, status=0, **variables):
    environment = {"NOEMA_URL": url, "NOEMA_TOKEN": token, "NOEMA_DATA": None, **variables}
    words = list(map(str, arguments))
    done = CliRunner().invoke(app, words, env=environment, color=True, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done.output
