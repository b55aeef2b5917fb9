"""Ways into a running install: for a browser, and for a program."""

from typing import Literal

import typer

from noema_cli.connection import DataFolder, connect, read_connection
from noema_cli.help import examples
from noema_cli.output import say
from noema_core.client import Client

app = typer.Typer()


@app.command(epilog=examples("noema console"))
def console(data: DataFolder = None) -> None:
    """Print a link that signs one browser in to the console, with your token's rights."""
    with connect(data) as client:
        say(client.sign_in_link().url)


@app.command(epilog=examples("noema connection url", "noema connection nats_url --data /srv/noema"))
def connection(
    field: Literal["url", "token", "nats_url", "database_url"], data: DataFolder = None
) -> None:
    """Print what a program needs to reach `noema up`.

    That is the API's url, the administrator's token, a nats_url that may read the feed, or the
    owner's database_url.
    """
    say(getattr(read_connection(data, or_else="or pass --data"), field))


def announce(running: str, url: str, token: str) -> None:
    """The link is made first, since whoever waits for these words may then stop a service."""
    with Client(url, token) as client:
        link = client.sign_in_link().url
    say(running)
    say(f"The console: {link}")
    say("That link works once, and not for long. `noema console` prints another.")
