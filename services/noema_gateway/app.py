from functools import cached_property
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI

from noema_core.base.values import Json
from noema_gateway.console.guard import no_such_page
from noema_gateway.http.openapi import described
from noema_gateway.http.problems import answer_with_problems

# The modules that have a `router`, in the order of the OpenAPI document. They are in `routes`,
# unless they name their package. `records` would take `stream` for an event's id, so it follows.
_ROUTES = """
    health status tokens minds pausing templates
    inputs ingest otlp knowing goals console.routes
    commitments inbox incidents on_call notices pagerduty outages postmortems investigations
    previews proposals authority backtests checks policies grants
    snapshots forks comparisons exports replays redactions
    event_stream records mcp slack.route
"""


_MODULES = [
    import_module(f"noema_gateway.{name}" if "." in name else f"noema_gateway.routes.{name}")
    for name in _ROUTES.split()
]


class _Api(FastAPI):
    @cached_property
    def _document(self) -> Json:
        return described(super().openapi(), self.routes)

    def openapi(self) -> Json:
        return self._document


def make_app() -> FastAPI:
    # The stock documentation pages load their scripts from other hosts.
    app = _Api(title="Noema", version=version("noema"), docs_url=None, redoc_url=None)
    answer_with_problems(app)
    app.add_exception_handler(404, no_such_page)
    for module in _MODULES:
        app.include_router(module.router)
    return app
