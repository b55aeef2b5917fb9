"""Running, diagnosing and maintaining an install."""

import asyncio
import os
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from noema_app.connection import DataFolder, default_folder, remember_as_last_started
from noema_app.terminal import say
from noema_cli.context import Commands, Context
from noema_cli.output import progress_bar, spinner
from noema_core.base.errors import NoemaError
from noema_core.base.names import SERVICES
from noema_core.config.settings import Settings, from_environment

app = Commands()


@app.define("noema demo", "noema demo --yes --keep")
def demo(
    yes: Annotated[bool, typer.Option("--yes", help="Approve without asking.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Stay up afterwards, until Ctrl-C.")] = False,
) -> None:
    """Run one real outage: its alerts, the page that names its cause, and the fix."""
    from noema_cli.demo.story import run_demo

    if not run_demo(yes=yes, keep=keep):
        raise typer.Exit(130)


@app.define("noema up", "noema up --data /srv/noema --port 8420 --split")
def up(
    data: DataFolder = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="0 picks one.")] = None,
    split: Annotated[bool, typer.Option("--split", help="A process for each service.")] = False,
) -> None:
    """Run everything in the foreground.

    It starts its own NATS and PostgreSQL, unless NOEMA_NATS_URL and NOEMA_DATABASE_URL are set.
    A notice that has no webhook to go to is printed.
    """
    from noema_app.installation import external_servers, opened
    from noema_app.signals import until_stopped
    from noema_app.supervisor import Supervisor
    from noema_core.hosting.http import listen
    from noema_gateway.settings import GatewaySettings

    settings, gateway = load_settings(), from_environment(GatewaySettings)
    folder = (data or default_folder()).expanduser().absolute()
    with (
        until_stopped(),
        opened(folder, external_servers(settings)) as installation,
        listen(gateway.http_host, gateway.http_port if port is None else port) as listener,
    ):
        supervisor = Supervisor(installation, listener)
        remember_as_last_started(folder)
        started_s = time.monotonic()
        with supervisor.running(settings, split=split, environment=os.environ):
            ready = f"Noema is ready at {supervisor.url}, with its data in {folder}."
            supervisor.print_banner(f"{ready} Ctrl-C stops it.")
            supervisor.watch(started_s)


@app.define("noema doctor", "noema doctor --data /srv/noema --json")
def doctor(ctx: Context) -> None:
    """Check an install, and say what to do about each fault. Exits with 1 if there is one.

    It writes nothing to the log. A stopped install's servers are started just for the check.
    """
    from noema_cli.doctor.checks import examine

    with spinner("Examining"):
        findings = examine(ctx.data)
    faults = sum(each.level == "fault" for each in findings)
    lines = []
    for each in findings:
        lines.append(f"{each.level.replace('fault', 'FAULT'):<8} {each.check:<11} {each.detail}")
        lines += [f"{'':<20} -> {each.remedy}"] if each.remedy else []
    lines.append(f"Faults: {faults}." if faults else "No fault was found.")
    ctx.report([asdict(each) for each in findings], lines)
    raise typer.Exit(bool(faults))


@app.define("noema serve gateway", "noema serve snapshot gateway")
def serve(
    services: Annotated[list[str], typer.Argument(help=f"{', '.join(SERVICES)} or all.")],
) -> None:
    """Run services in one process, on the servers in NOEMA_NATS_URL and NOEMA_DATABASE_URL."""
    import uvloop

    from noema_app import wiring

    for unknown in set(services).difference(SERVICES, ["all"]):
        raise NoemaError(f"there is no service {unknown}; choose from {', '.join(SERVICES)} or all")
    names = [name for name in SERVICES if name in services or "all" in services]
    uvloop.run(wiring.serve(names, load_settings()))


@app.define("noema migrate")
def migrate(data: DataFolder = None) -> None:
    """Create or upgrade the streams, schemas, roles and read models."""
    from noema_app.installation import reached
    from noema_app.upgrade import upgrade

    settings = load_settings()
    with reached(data, settings) as addresses:
        asyncio.run(upgrade(addresses, settings, say, lists_scripts=True))
    say("The streams and schemas are up to date.")


@app.define("noema rebuild --data /srv/noema")
def rebuild(data: DataFolder = None) -> None:
    """Rebuild every read model from the log. No action is run."""
    from noema_app import wiring
    from noema_app.installation import reached

    with reached(data, load_settings()) as addresses, progress_bar() as progress:
        commits = asyncio.run(wiring.rebuild(addresses, partial(progress, "Folding the log")))
    say(f"Rebuilt every read model from {commits:,} commits.")


@app.define("noema provision ./credentials")
def provision(folder: Annotated[Path, typer.Argument(help="Where to write them.")]) -> None:
    """Write each service's credentials, and the NATS users with their permissions.

    NOEMA_NATS_URL names the server, and NOEMA_DATABASE_URL the database and its owner. Neither is
    contacted. Run it again after an upgrade: the passwords stay the same.
    """
    from noema_app import provisioning

    settings = from_environment(Settings)
    if not (settings.nats_url and settings.database_url):
        raise NoemaError("set NOEMA_NATS_URL and NOEMA_DATABASE_URL to the servers' addresses")
    readers = provisioning.provision(
        folder.expanduser(), settings.nats_url_of("admin"), settings.database_url_of("admin")
    )
    say(f"{folder} has a folder for each of {', '.join(readers)}.")


def load_settings() -> Settings:
    from noema_core.hosting.logs import configure_logging

    settings = from_environment(Settings)
    configure_logging(settings.log_level)
    return settings
