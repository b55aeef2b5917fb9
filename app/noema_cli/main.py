import atexit
import gc
import sys
from importlib import import_module
from importlib.metadata import version
from io import TextIOWrapper
from pkgutil import iter_modules
from typing import Annotated

import typer

from noema_app.garbage_collection import reduce_gc_frequency
from noema_cli import commands
from noema_cli.context import Commands
from noema_cli.help import SectionedGroup
from noema_cli.output import print_error
from noema_core.base.errors import NoemaError, first_of
from noema_core.config.settings import load_secret_files

app = typer.Typer(
    help="Runs minds that can be trusted on call. Start with `noema demo`.",
    epilog="`noema COMMAND --help` has examples. A command finds its install by --data DIR, or "
    "else by NOEMA_URL and NOEMA_TOKEN, or else uses the one that was started last.",
    cls=SectionedGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_modules = (import_module(e.name) for e in iter_modules(commands.__path__, f"{commands.__name__}."))
_groups = (each for module in _modules for each in vars(module).values() if type(each) is Commands)
for group in sorted(_groups, key=lambda group: bool(group.info.name)):
    app.add_typer(group)


def _show_version(asked: bool) -> None:
    if asked:
        print(version("noema"))
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    reduce_gc_frequency()
    # Garbage collection at exit would take a third of a short command's time.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        load_secret_files()
        app(prog_name="noema")
    except* (NoemaError, OSError, UnicodeError) as errors:
        print_error(str(first_of(errors)))
    else:
        return
    sys.exit(1)
