"""Ways into a running install: for a browser, and for a program."""

from typing import Literal

from noema_app.connection import DataFolder, connect, read_connection
from noema_app.terminal import say
from noema_cli.context import Commands

app = Commands()


@app.define("noema console")
def console(data: DataFolder = None) -> None:
    """Print a link that signs one browser in to the console, with your token's rights."""
    with connect(data) as client:
        say(client.sign_in_link().url)


@app.define("noema connection url", "noema connection nats_url --data /srv/noema")
def connection(
    field: Literal["url", "token", "nats_url", "database_url"], data: DataFolder = None
) -> None:
    """Print what a program needs to reach `noema up`.

    That is the API's url, the administrator's token, a nats_url that may read the feed, or the
    owner's database_url.
    """
    say(getattr(read_connection(data, or_else="or pass --data"), field))
