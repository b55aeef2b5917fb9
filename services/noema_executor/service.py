from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from typing import Any

from noema_core.api.models import ExecutorSetup
from noema_core.config.settings import from_environment
from noema_core.domain.definition.configuration import MetricQuery
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_core.hosting.service import Adapters, Connections, Service
from noema_core.runtime.loop import Loop
from noema_executor.decider import DECIDER
from noema_executor.evidence.charts import charts
from noema_executor.evidence.investigator import Investigator
from noema_executor.evidence.store import evidence_part, open_evidence
from noema_executor.notices.capability import notify_tools
from noema_executor.notices.sender import Sender
from noema_executor.notices.settings import NoticeSettings
from noema_executor.notices.transport import notice_client
from noema_executor.performer import Performer
from noema_executor.registration import Registration
from noema_executor.registry import open_registry
from noema_executor.settings import ExecutorSettings
from noema_executor.setup import setup


@asynccontextmanager
async def _adapters(connections: Connections, loop: Loop[Any]) -> AsyncIterator[Adapters]:
    def queries_of(mind: str) -> Sequence[MetricQuery]:
        # A mind stays in memory while an effect of its own runs.
        state = loop.model.states.get(mind)
        return state.configuration.metrics if state else ()

    async with (
        open_registry(from_environment(ExecutorSettings), queries_of) as registry,
        notice_client() as web,
        open_evidence(connections.database) as store,
    ):
        sender = Sender(web, from_environment(NoticeSettings))
        tools = [*registry.tools, *notify_tools(sender)]
        offered = tuple(tool.capability for tool in tools)
        investigator = Investigator(registry.readers, store, hide=registry.secrets.hide)
        yield Adapters(
            sender.beside(
                Performer(tools, investigator=investigator, prometheus=registry.prometheus)
            ),
            [Registration(connections, offered)],
            forget=store.erase,
            handlers=[
                queries.Evidence.handled_by(partial(evidence_part, store)),
                queries.Charts.handled_by(partial(charts, store)),
                queries.SendTestNotice.handled_by(lambda _, test: sender.test(test.route, test.id)),
            ],
        )


async def _setup(context: QueryContext, query: queries.Setup) -> ExecutorSetup:
    return setup()


SERVICE = Service(
    DECIDER,
    handlers=[queries.Setup.handled_by(_setup)],
    adapters=_adapters,
    sql=[files("noema_executor") / "sql"],
)
