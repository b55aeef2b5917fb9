"""The routes by which people are told."""

from typing import Annotated

import typer

from noema_app.connection import DataFolder, connect
from noema_app.terminal import say
from noema_cli.context import Commands
from noema_core.base.errors import NoemaError

app = Commands("notice", "Check the routes by which people are paged.")


@app.define("noema notice test", "noema notice test pager", name="test")
def send_test(
    route: Annotated[str, typer.Argument(help="A name in NOEMA_NOTICE_ROUTES.")] = "default",
    data: DataFolder = None,
) -> None:
    """Send one real message by a route. A pager will wake someone."""
    with connect(data) as client:
        sent = client.test_notice(route)
    if sent.error:
        raise NoemaError(f"the test was not delivered: {sent.error}")
    say(f"The {sent.route} route ({sent.kind}) took a test notice.")
